/* What `place --emit` writes: a linker-script fragment, and a plan for the placement library. */
#pragma once

#include "views/heat/chosen.h"
#include "views/heat/heat.h"

/* Another build of one of the recording's modules, which the plan is to be for. */
struct other_build {
    uint32_t module;
    const char *name, *build_id;
    void *context;
    /* The caller frees the ranges. */
    size_t (*find_line)(void *context, const char *file, unsigned line, struct chosen_part **ranges);
    bool (*find_global)(void *context, const char *symbol, uint64_t *start);
};

/* Works with SCOPED(drop_emitted). */
struct emitted {
    struct text fragment, plan;
    struct text omissions; /* A line for each chosen object that neither can place. */
};

/* `other` may be NULL. */
struct emitted emit_placement(struct view *view, const struct advice *advice, uint64_t budget,
                              const struct other_build *other);
void drop_emitted(struct emitted *emitted);
