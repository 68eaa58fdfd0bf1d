/* Holds all threads of another process still, and reads and writes it meanwhile.
 *
 * No signal is sent, and no state is ever left that needs us: if memloupe is killed at any point, the kernel
 * lets the threads go on. A wait that the pause has interrupted is resumed. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/user.h>

#include "base/vector.h"

struct error;

struct tracee_thread {
    int tid;
    bool is_job_stopped; /* By SIGSTOP or its like, which it will still be afterwards. */
    struct user_regs_struct registers;
};

struct tracee {
    int pid;
    int living_tid; /* Whose folder in /proc describes the process: the first thread may have ended. */
    int memory;
    VECTOR(struct tracee_thread) threads; /* Empty unless it is paused. */
};

/* Gains access to its memory, without pausing it. If that is denied, the error says why, and what to do.
 * Close the tracee in either case. */
struct error *tracee_open(int pid, struct tracee *tracee);
/* Resumes it if need be. Works with SCOPED. */
void tracee_close(struct tracee *tracee);

/* Stops every thread, and fills in `threads`. error_number() is ESRCH if the process has ended. */
struct error *tracee_pause(struct tracee *tracee);
void tracee_resume(struct tracee *tracee);

/* All or nothing. Both work while it runs, and writing works on read-only pages too. Both fail once the
 * process has become another program. */
bool tracee_read(const struct tracee *tracee, uint64_t address, void *bytes, size_t size);
bool tracee_write(const struct tracee *tracee, uint64_t address, const void *bytes, size_t size);

bool tracee_get_registers(int tid, struct user_regs_struct *registers);
bool tracee_set_registers(int tid, const struct user_regs_struct *registers);

/* What follows "NAME:" in /proc/PID/status, which the caller frees; or NULL. */
char *tracee_status(int pid, const char *name);
/* The same as a number; 0 if it is missing. */
uint64_t tracee_status_number(int pid, const char *name, int base);
/* Why ptrace has failed with this errno, and the remedy. */
struct error *tracee_explain_refusal(int pid, int number);
