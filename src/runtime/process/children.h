/* Carries the runtime into the programs that this one starts. Safe in a vfork child, and on a tiny stack. */
#pragma once

#include "launch/inspect.h"
#include "runtime/unwind/walker.h"

struct child {
    /* What the hook was called with. child_plan may put the injector in the place of the next two. */
    struct call call;
    const char *name;
    char *const *arguments;
    char *const *environment; /* child_plan leaves the one to start it with. */
    const int *folder;        /* A descriptor that the name is relative to, or NULL. */
    bool search;              /* The name is looked up in PATH. */
    /* libc starts the shell of system and popen by itself, with an environment that we cannot reach. So
     * child_plan changes the command, to have that shell replace itself with one that has the runtime. */
    const char *command;

    char *path; /* NULL if the supervisor need not hear of it. A loan, which also holds the environment. */
    char *wrapped_command;
    uint64_t time;
    enum obstacle obstacle;
    bool followed;
};

void child_plan(struct child *child);
void child_release(struct child *child);

/* Tells the supervisor whom to expect, or why not to. `pid` is 0 if it is not known. */
void child_announce(const struct child *child, int pid);
void child_withdraw(const struct child *child, int pid);
/* `pid` is a copy of this process, and `time` a moment before it was made. */
void child_announce_fork(int pid, uint64_t time);
