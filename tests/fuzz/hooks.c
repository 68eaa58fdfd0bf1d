/* The text of --hook. What is accepted must be safe for the runtime to index its arguments by. */
#include <stdlib.h>

#include "base/error.h"
#include "base/scoped.h"
#include "ledger/functions.h"
#include "supervisor/patches/hook_spec.h"
#include "target.h"

static bool is_sound(const struct hook_spec *spec)
{
    const struct hook_shape *shape = &spec->shape;
    const uint8_t positions[] = { shape->size, shape->count, shape->block, shape->pool, shape->result };
    unsigned taken = 0;
    for (size_t i = 0; i < COUNT_OF(positions); i++) {
        if (positions[i] > 6 || (positions[i] && taken >> positions[i] & 1))
            return false;
        taken |= 1U << positions[i];
    }
    bool needs_size = shape->action == HOOK_ALLOCATES || shape->action == HOOK_RESIZES;
    return *spec->name && needs_size == ledger_function_is_hooked(shape->function) &&
           needs_size == (shape->size != 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    SCOPED(drop_memory) char *text = xasprintf("%.*s", (int)size, (const char *)data);
    SCOPED(drop_vector) struct hook_specs specs = { 0 };
    error_free(hook_specs_parse(text, &specs));
    VECTOR_EACH (spec, &specs)
        if (!is_sound(spec))
            abort();
    return 0;
}
