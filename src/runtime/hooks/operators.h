/* Every form of C++ new and delete.
 *
 * The C++ library's own forms only wrap malloc and free, so where all are the library's we call those
 * ourselves. Where the program has replaced any, every form is passed on, and we see the malloc that it ends
 * in.
 *
 * A C program must not seem to have these forms, so ours are withdrawn. If a plugin then brings libstdc++,
 * its symbols are pointed at them. */
#pragma once

#include "ledger/functions.h"
#include "runtime/core/support.h"

enum { OPERATOR_COUNT = FUNCTION_COUNT - FUNCTION_NEW };

enum service {
    SERVE_UNDECIDED,
    SERVE_BY_MALLOC,
    SERVE_BY_ALLOCATOR, /* It has its own forms, which do not call malloc. */
    SERVE_BY_PASSING_ON,
};

struct operator_form {
    enum service service;
    void *next;
    void *hook; /* Ours, which no lookup finds once it is withdrawn. */
};

INTERNAL struct operator_form operator_forms[OPERATOR_COUNT];
INTERNAL bool operators_wrap_malloc;
