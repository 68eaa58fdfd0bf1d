/* The text that says what a function does with memory: NAME:ROLE,ROLE... with one role for each argument, as
 * in "apr_palloc:pool,size". What the function does follows from the roles. */
#pragma once

#include "base/vector.h"
#include "ledger/patches.h"

struct error;

enum { HOOK_NAME_SIZE = 256, HOOK_LIMIT = 32 };

struct hook_spec {
    char name[HOOK_NAME_SIZE];
    char pool_variable[HOOK_NAME_SIZE]; /* Or empty. */
    struct hook_shape shape;
};

struct hook_specs {
    struct hook_spec *items;
    size_t count, capacity;
};

struct error *hook_spec_parse(const char *text, size_t length, struct hook_spec *spec);
/* The user's, with blanks between them. `text` may be NULL. The caller frees the items. */
struct error *hook_specs_parse(const char *text, struct hook_specs *specs);
