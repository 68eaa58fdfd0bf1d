/* Borrows one thread of a paused process, to make system calls and to run the runtime's entry point.
 *
 * memloupe may be killed at any moment, and the kernel then lets the thread go on from wherever it is. So all
 * that the thread needs to be itself again lies on its stack before it is changed, and whatever it is given
 * to run ends in a few instructions that restore it from there. */
#pragma once

#include "supervisor/tracee/tracee.h"

enum { REMOTE_CODE_SIZE = 48 };

struct remote {
    struct tracee *tracee;
    struct tracee_thread *thread; /* NULL unless one is borrowed. */
    uint64_t code;                /* Unused bytes of an executable page, for those instructions. */
    uint64_t frame, mask;
    uint8_t displaced[REMOTE_CODE_SIZE];
    bool code_is_in_use;
};

/* Whether this processor can do any of it. */
bool remote_is_supported(void);

struct error *remote_begin(struct remote *remote, struct tracee *tracee, uint64_t code);
/* Works with SCOPED, on a zeroed one too. */
void remote_end(struct remote *remote);

/* Returns the kernel's result: a negative errno on failure. */
long remote_system_call(struct remote *remote, long number, const uint64_t arguments[6]);
/* Runs code in the range until it has made the 32 bits at `signal` nonzero. */
struct error *remote_run(struct remote *remote, uint64_t entry, uint64_t start, uint64_t end,
                         uint64_t signal);

uint64_t thread_instruction(const struct tracee_thread *thread);
uint64_t thread_stack_pointer(const struct tracee_thread *thread);
void thread_move(struct tracee_thread *thread, uint64_t instruction);
/* Whether it waits in a system call that no allocator makes. */
bool thread_is_idle(const struct tracee_thread *thread);

/* For a tracee of ours that has stopped in exec: runs it until its libc can allocate, and no further. That is
 * when it has a thread pointer, or with `entry`, when its loader has come there. */
struct error *remote_run_to_start(struct tracee *tracee, uint64_t entry);
