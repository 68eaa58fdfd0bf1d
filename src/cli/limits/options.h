/* The options of `run` that set limits, and their parsers. */
#pragma once

#include "supervisor/limits/limits.h"

#include <stdbool.h>

struct error;
struct options;

enum { EXIT_LIMIT_HIT = 124 };

struct limit_options {
    struct limits limits;
    bool is_grace_chosen;
    bool no_heap;
    const char *result;
};

/* Refuses options that contradict each other. */
struct error *limit_options_check(const struct options *options);
bool limit_options_need_usage(const struct limit_options *options);
/* With the defaults filled in. */
struct limits limit_options_resolve(const struct limit_options *options);

/* uint64_t, above 0. */
struct error *parse_time_limit(const char *text, void *field);
struct error *parse_size_limit(const char *text, void *field);
/* struct limit_options. */
struct error *parse_grace(const char *text, void *field);
