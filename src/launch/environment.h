/* Puts the runtime into a new program's environment, and takes it out again once it is there.
 * Nothing here allocates, since it also runs in vfork children. */
#pragma once

#include "launch/session.h"

#define PRELOAD_PREFIX "LD_PRELOAD="

/* The last entry that starts with `prefix`, which is the one that the loader heeds; or NULL. */
char **environment_find(char *const *environment, const char *prefix);

/* The bytes that environment_inject needs. */
size_t environment_room(char *const *environment, const struct session *session);
/* Builds, in `room`, a copy that preloads the runtime ahead of the user's own libraries. */
char **environment_inject(char *const *environment, const struct session *session, void *room);

/* Undoes the injection in place, and returns where the environment now starts. The initial array keeps its
 * end, since some programs find the auxiliary vector behind it. Any other keeps its start, which setenv
 * passes to realloc. */
char **environment_conceal(char **environment, bool is_initial, const struct session *session);
