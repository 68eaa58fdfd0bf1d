/* A stack with the frames and names that Valgrind would give it. */
#pragma once

#include "recording/reader.h"

#define VALGRIND_BELOW_MAIN "(below main)"

enum { VALGRIND_DEFAULT_CALLERS = 12 };

struct valgrind_frame {
    const struct stack_frame *source;
    const char *symbol; /* For suppressions; NULL if there is none. */
    const char *aliases;
    const char *line;     /* What a generated suppression has for it, if not its symbol. */
    const char *function; /* For people. */
    bool below_main;      /* The C library's code that calls main. */
    bool replaced;        /* Under Valgrind, this would be its own allocation function. */
    bool may_be_array;    /* An operator new that new[] jumps to, leaving no frame. */
};

/* A vector. */
struct valgrind_stack {
    struct valgrind_frame *items;
    size_t count, capacity;
    size_t shown;                       /* Valgrind prints up to main, though it matches further. */
    const struct stack_frame *cut_mark; /* If the stack ends early. It is not among the items. */
};

/* Builds of Valgrind differ in the frames that they give some allocation functions. Form 0 is that of 3.19.
 */
enum { VALGRIND_STACK_FORMS = 3 };

/* How many frames, inlined ones apart, come before the one that Valgrind's stack would start with. */
unsigned valgrind_stack_start(struct recording *recording, uint32_t stack);

/* Fills a zeroed stack with at most `depth` frames, inlined ones apart; 0 is no limit.
 * False if the stack has no such form. */
bool valgrind_stack_make(struct valgrind_stack *out, struct recording *recording, uint32_t stack,
                         unsigned depth, size_t form);
