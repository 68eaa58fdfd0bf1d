/* Suppression files: Valgrind's entries and LeakSanitizer's `leak:` lines, in any mix. */
#pragma once

#include "base/arena.h"
#include "base/vector.h"
#include "recording/reader.h"

enum suppression_target {
    SUPPRESS_LEAK,
    SUPPRESS_BAD_FREE,
    SUPPRESS_BAD_SIZE,
    SUPPRESS_ACCESS,
    SUPPRESS_BAD_BUFFER,
    SUPPRESS_OVERLAP,
    SUPPRESS_BAD_POOL,
    SUPPRESS_BAD_CHECK,
    SUPPRESS_LEAK_AND_HELD, /* A `leak:` line. */
};

struct frame_pattern {
    enum { PATTERN_FUNCTION, PATTERN_OBJECT, PATTERN_SOURCE, PATTERN_ANY_FRAMES } type;
    const char *text;
    uint32_t line; /* Of a source pattern; 0 for any. */
};

/* Entries about what memloupe does not check are read, and left out. */
struct suppression {
    const char *name; /* The whole line, for `leak:`. */
    const char *path; /* NULL for a built-in entry. */
    unsigned line;
    enum suppression_target target;
    unsigned leak_kinds; /* A set of LEAK_BIT. */
    unsigned access_size;
    const char *argument; /* Of a system call: "read(buf)". */
    const struct frame_pattern *patterns;
    size_t pattern_count;
    bool used;
};

#define LEAK_BIT(kind) (1U << (kind))

enum {
    LEAKS_CERTAIN = LEAK_BIT(LEAK_DEFINITE) | LEAK_BIT(LEAK_INDIRECT),
    LEAKS_LOST = LEAKS_CERTAIN | LEAK_BIT(LEAK_POSSIBLE),
    LEAKS_SCANNED = LEAKS_LOST | LEAK_BIT(LEAK_REACHABLE),
    LEAKS_ALL = LEAKS_SCANNED | LEAK_BIT(LEAK_UNSCANNED),
    /* An indirectly lost block is not a fault of its own. */
    LEAKS_ERRORS = LEAK_BIT(LEAK_DEFINITE) | LEAK_BIT(LEAK_POSSIBLE),
};

/* Reads "all", "none", or kinds separated by commas. */
bool leak_kinds_parse(const char *text, unsigned *kinds);

/* A zeroed set is empty. */
struct suppressions {
    VECTOR(struct suppression *) entries;
    struct arena arena;
};

/* Adds a file's entries. An error names the path and the line. */
struct error *suppressions_parse(struct suppressions *set, const char *path, const char *text);
/* Adds the equivalent of Valgrind's own leak entries. */
void suppressions_add_defaults(struct suppressions *set);
void suppressions_clear(struct suppressions *set);

struct suppression_subject {
    enum suppression_target target; /* SUPPRESS_LEAK is matched by `leak:` lines too. */
    enum leak_kind kind;
    uint32_t stack;
    unsigned depth;       /* How many frames Valgrind's entries see; 0 for all. */
    uint64_t access_size; /* 0 matches any, for an access that Valgrind would have seen in other pieces. */
    const char *argument;
    /* For a write whose own stack is unknown. An entry that was made for it most likely names the function
     * that allocated or freed the block, so it may also start there. */
    bool may_start_at_caller;
};

/* The first entry that matches, which it marks as used; or NULL. */
struct suppression *suppressions_match(const struct suppressions *set, struct recording *recording,
                                       const struct suppression_subject *subject);
