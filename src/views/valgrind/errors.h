/* The wording that the text log and the XML share. */
#pragma once

#include "analysis/valgrind/stack.h"
#include "views/valgrind/entries.h"
#include "views/valgrind/report.h"

#define ALLOCATOR_OBJECT "libmemloupe.so"

enum { PREAMBLE_LINES = 3 };
/* The last says what is not checked. */
const char *preamble_line(const struct valgrind_settings *settings, size_t number);

/* A line, and the stack under it, if any. */
struct error_part {
    char *text;
    uint32_t stack;
};

/* Works with SCOPED(drop_valgrind_error). */
struct valgrind_error {
    const char *kind;           /* As XML names it. */
    struct error_part parts[4]; /* The error itself, then what explains it. Unused ones have no text. */
    struct entry entry;         /* Only if suppressions are to be generated. */
};

struct valgrind_error describe_call(const struct valgrind_report *report, const struct bad_call_record *call);
struct valgrind_error describe_leak(const struct valgrind_report *report,
                                    const struct valgrind_verdict *verdict, size_t index);
void drop_valgrind_error(struct valgrind_error *error);

/* "Access not within mapped region", or NULL if the signal was no fault. */
const char *crash_event(const struct crash_record *crash);

bool leak_is_shown(const struct valgrind_settings *settings, const struct leak *leak);
/* The frames to print. */
struct valgrind_stack shown_frames(const struct valgrind_report *report, uint32_t stack);
/* NULL if it has no name. */
const char *shown_function(const struct valgrind_report *report, const struct valgrind_frame *frame);
/* Valgrind shows an address inside the call instruction. */
uint64_t shown_address(const struct valgrind_frame *frame);
/* "Command: ./server a\ b". The caller frees it. */
char *command_line(const struct process_record *process);
/* Valgrind numbers threads from 1, the main one. */
uint32_t thread_number(struct recording *recording, uint32_t thread);
