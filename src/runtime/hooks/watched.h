/* The functions of libc whose arguments are compared with the bounds of blocks. The runtime exports none of
 * them, so a run without the checks pays nothing; install/watched.c points libc's own symbols at the hooks.
 * A hook reports what it finds and then calls the real function all the same. */
#pragma once

#include "runtime/modes/bounds.h"
#include "runtime/unwind/walker.h"

struct watched_function {
    const char *name; /* NULL after the last of a list. */
    void *hook;
    void *real; /* Where the address of libc's is to be stored. */
};

INTERNAL const struct watched_function watched_strings[], watched_transfers[];

/* clang-format off */
#define WATCHED_ROW(function) { #function, watched_##function, &real_##function }
/* clang-format on */

/* Begins the definition of a hook. */
#define WATCHED(result, name, ...)             \
    static result (*real_##name)(__VA_ARGS__); \
    static result watched_##name(__VA_ARGS__)

struct watched_call {
    struct call call;
    const char *function;
};

/* Whether a range that the function has been given is the program's business. */
bool watched_is_programs(void);

struct watched_range {
    enum ledger_bad_call_kind kind;
    uintptr_t start;
    size_t size;
    size_t unit;          /* What the function reads or writes at a time; 0 if that is the whole range. */
    const char *argument; /* Of a system call. */
    bool is_written;
};

/* Reports the range if it leaves its block. Returns the first bad byte, or 0. */
uintptr_t watched_check(const struct watched_call *call, const struct watched_range *range);
COLD void watched_report_overlap(const struct watched_call *call, const void *to, const void *from,
                                 size_t size);
