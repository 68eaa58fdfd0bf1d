/* Carries the runtime into the programs that this one starts. Safe in a vfork child. */
#pragma once

#include "launch/inspect.h"
#include "runtime/core/support.h"

#include <alloca.h>

struct child {
    char path[PATH_MAX];
    char *const *environment;
    uint64_t time;
    enum obstacle obstacle;
    bool followed;
    bool preloaded;
    bool is_vendors;
};

/* `search` says whether the name is looked up in PATH. */
void child_plan(struct child *child, const char *name, bool search, char *const *arguments,
                char *const *environment);
size_t child_room(const struct child *child);
char *const *child_environment(const struct child *child, void *room);

/* The environment to start it with, which lasts until the calling function returns. */
#define CHILD_ENVIRONMENT(child)                \
    ({                                          \
        void *room = alloca(child_room(child)); \
        child_environment(child, room);         \
    })

/* Tells the supervisor whom to expect, or why not to. */
void child_announce(const struct child *child, int pid);
void child_withdraw(const struct child *child, int pid);
/* `pid` is what fork returned, and `time` a moment before it was called. */
void child_announce_fork(int pid, uint64_t time);

/* libc starts the shell of system and popen by itself, with an environment that we cannot reach. So that
 * shell is told to replace itself with one that has the runtime. Returns NULL if the command is to stay as it
 * is; otherwise give the result back with child_free_command. */
char *child_wrap_command(const char *command);
void child_free_command(char *wrapped);
