/* The options of `run` that set limits, and their parsers. */
#pragma once

#include "supervisor/limits/limits.h"

#include <stdbool.h>

struct error;

struct limit_options {
    struct limits limits;
    bool is_grace_chosen;
    bool no_heap;
    const char *result;
};

/* uint64_t, above 0. */
struct error *parse_time_limit(const char *text, void *field);
struct error *parse_size_limit(const char *text, void *field);
/* struct limit_options. */
struct error *parse_grace(const char *text, void *field);
