/* A program that cannot preload the runtime is started through memloupe-inject. That has the runtime put into
 * its own process as it becomes the program, so the pid, the parent and /proc/self/exe are as they would be.
 * Nothing here allocates. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* The injector is an ordinary program, so the variables that steer a loader are hidden from its own. */
#define INJECTOR_HIDDEN "MEMLOUPE_HIDDEN_"

struct command_line {
    const char *path;
    char *const *arguments;
    char *const *environment;
};

/* The bytes that injector_wrap needs. */
size_t injector_room(struct command_line command, size_t injector_length);
/* The command that starts `command`, whose environment has the session. It lies in `room`. */
struct command_line injector_wrap(struct command_line command, const char *injector, size_t injector_length,
                                  void *room);
/* In the injector: undoes that, in place. False if it was not started so. */
bool injector_unwrap(char **arguments, char **environment, struct command_line *command);
