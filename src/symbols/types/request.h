/* How the functions that give a block are called. */
#pragma once

#include "symbols/types/facts.h"

enum request_kind { REQUEST_BYTES, REQUEST_OBJECT, REQUEST_ARRAY }; /* malloc, new and new[] */

/* How an allocation function is called. */
struct request {
    enum request_kind kind;
    uint8_t size_arguments; /* A bit for each; the size is their product. */
    struct handover handover;
    bool is_doubtful; /* The call was to some other function, which jumped on and may have moved the size. */
};

/* For a function that memloupe hooks. It has no size arguments if it gives no block. */
struct request request_of(const char *symbol);
/* The same for what a call names, by its symbol's hash: the C library's functions that allocate for their
 * caller, such as strdup. Their "size arguments" are those that decide the size. */
struct request request_of_helper(uint64_t symbol);
