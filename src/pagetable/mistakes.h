/* What is wrong, and how to mend it. A mistake that is repeated is told once, and counted. */
#pragma once

#include "base/error.h"
#include "base/vector.h"

#include <stdbool.h>
#include <stdint.h>

/* An error is a fault or a malformed entry. */
enum severity { SEVERITY_ERROR, SEVERITY_WARNING };

struct mistake {
    enum severity severity;
    const char *kind; /* For scripts: "access-flag". */
    uint64_t variant;
    uint64_t count;
    char *problem, *fix;
};

/* A zeroed one is empty. Works with SCOPED(drop_mistakes). */
struct mistakes {
    VECTOR(struct mistake) list;
};

/* Counts one. If it is the first of its kind and variant, returns it for the caller to describe; else NULL.
 */
struct mistake *mistake_add(struct mistakes *mistakes, enum severity severity, const char *kind,
                            uint64_t variant);
/* These accept NULL. */
PRINTF_LIKE(2) void mistake_problem(struct mistake *mistake, const char *format, ...);
PRINTF_LIKE(2) void mistake_fix(struct mistake *mistake, const char *format, ...);

/* Moves over those that are new. */
void mistakes_merge(struct mistakes *mistakes, struct mistakes *more);
size_t mistakes_count(const struct mistakes *mistakes, enum severity severity);
void drop_mistakes(struct mistakes *mistakes);
