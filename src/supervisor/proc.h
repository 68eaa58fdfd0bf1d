/* What /proc says about another process. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct ledger_header;

struct number_list {
    int *items;
    size_t count, capacity;
};

struct proc_mapping {
    uint64_t start, end, file_offset;
    bool is_writable, is_executable, is_shared;
    char *name;                            /* Empty for anonymous memory. */
    uint64_t resident, anonymous, swapped; /* Bytes, from smaps. Private huge pages count in the first two. */
};

/* Works with SCOPED(drop_proc_mappings). */
struct proc_mappings {
    struct proc_mapping *items;
    size_t count, capacity;
};

/* `file_name` is "maps", or the slower "smaps". The list is empty if it cannot be read. */
struct proc_mappings proc_read_mappings(int tid, const char *file_name);
void drop_proc_mappings(struct proc_mappings *mappings);

/* `process` is a pid or "self". The list is empty if it cannot be read; the caller frees it. */
struct number_list proc_list_descriptors(const char *process);
/* In bytes; 0 if it is not known. */
uint64_t proc_resident(int pid);
/* False once all its threads have ended, reaped or not. */
bool proc_is_alive(int pid);
/* A descriptor that is readable once it has ended, or -1: before Linux 5.3, or if it is gone already. */
int proc_open_exit_descriptor(int pid);
/* Whether it is stopped by a signal, and not by a debugger. */
bool proc_is_stopped(int pid);
/* Whether the runtime's handler is in place, so that the signal will not kill the process. */
bool proc_handles_control_signal(int pid, const struct ledger_header *ledger);
/* For that thread, or for its whole process. */
bool proc_has_control_signal_pending(int tid);
/* To the next of its threads in turn, unless that has one pending. A signal to the whole process could wake
 * one thread and be taken by another, and then no handler would hide the first one's EINTR. For the mark,
 * see launch/wait_mark.h. */
void proc_send_control_signal(int pid, bool with_mark);
/* The address of the supervisor that records it. Returns 0, ENOENT if there is none, or another errno. */
int proc_find_supervisor(int pid, uint64_t *address);
bool proc_is_memloupe(int pid);
/* In nanoseconds since its fork; UINT64_MAX if it is not known. */
uint64_t proc_age(int pid);

/* For a descriptor that we can do without. Closes it and returns -1 if half of ours are in use, since a
 * ledger that arrives when none is free is lost. */
int proc_keep_if_spare(int descriptor);

/* The kernel adds " (deleted)" to the name of a file that has been unlinked. */
void strip_deleted(char *path);
