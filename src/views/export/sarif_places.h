/* Frames, stacks and texts as SARIF's objects. */
#pragma once

#include "analysis/code/own_code.h"
#include "views/format/json.h"

struct sarif_places {
    struct own_code *code;
    const struct words *source_map;
    const char *folder; /* The repository's root, or NULL. */
};

json_t *sarif_message(const char *text);
json_t *sarif_location(const struct sarif_places *places, const struct stack_frame *frame);
/* Editors show a result's `stacks`, and GitHub shows only its `codeFlows`, so this adds a stack to both. */
void sarif_add_stack(const struct sarif_places *places, json_t *result, const char *title, uint32_t stack);
/* A run's `originalUriBaseIds`. */
json_t *sarif_roots(const struct sarif_places *places);
