/* A patch set while it is being put together. Entries are proposed in groups, which stand or fall as one: an
 * allocator whose free cannot be hooked must not have its malloc hooked either. */
#pragma once

#include "base/error.h"
#include "base/text.h"
#include "ledger/patches.h"
#include "supervisor/patches/code_file.h"
#include "supervisor/patches/trampoline.h"

enum draft_group { GROUP_PRIMARY, GROUP_SECONDARY, GROUP_OPERATORS, GROUP_ALONE };

struct proposal {
    struct patch_entry entry;
    struct code_symbol function;
    enum draft_group group;
    bool is_refused;
};

struct draft {
    const struct code_file *file;
    struct patch_set *head; /* Without entries. Owned. */
    VECTOR(struct proposal) proposals;
    VECTOR(struct patch_part) parts;
    VECTOR(struct code_symbol) copies; /* That the compiler has made of functions which the user names. */
    struct map targets;                /* Whose transfers are wanted. */
    struct transfers transfers;
    struct text refusals;
};

/* Does nothing without a function. Of proposals for one address the first counts. */
void draft_propose(struct draft *draft, const struct code_symbol *function, const char *name,
                   enum draft_group group, enum patch_use use, struct hook_shape shape);
/* The same for each function of a list with blanks between its names, to the runtime's hook of that name. */
void draft_propose_named(struct draft *draft, const char *names, enum draft_group group, enum patch_use use);
bool draft_has_function_at(const struct draft *draft, uint64_t address);
/* Adds each symbol that fits the patterns: functions as `code_kind`, and variables as data. */
void draft_add_parts(struct draft *draft, const char *patterns, enum part_kind code_kind);
PRINTF_LIKE(2) void draft_refuse(struct draft *draft, const char *format, ...);

/* Makes the trampolines, fills in `transfers`, and marks what has to be refused. */
void draft_check(struct draft *draft);
/* The caller frees the result. */
struct patch_set *draft_finish(const struct draft *draft);
void drop_draft(struct draft *draft);
