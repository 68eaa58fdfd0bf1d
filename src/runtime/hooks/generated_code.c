#include "runtime/hooks/generated_code.h"

#include "runtime/core/state.h"
#include "runtime/unwind/registered.h"

/* All take at most four pointers, the first of which is the table. */
typedef void *any_call(const void *table, void *b, void *c, void *d);

static void *pass_on(enum registration_form form, const void *table, void *b, void *c, void *d)
{
    bool is_tracking = runtime_is_tracking();
    any_call *next = (any_call *)unwinder.next[form];
    if (is_tracking && table && next && form < DEREGISTER)
        registered_add(table, unwinder.takes_one_entry);
    else if (is_tracking && table && next)
        registered_remove(table);
    return next ? next(table, b, c, d) : NULL;
}

#define FRAME_HOOK(symbol, form)                               \
    EXPORT any_call symbol;                                    \
    void *symbol(const void *table, void *b, void *c, void *d) \
    {                                                          \
        return pass_on(form, table, b, c, d);                  \
    }

FRAME_HOOK(__register_frame, REGISTER)
FRAME_HOOK(__register_frame_info, REGISTER_INFO)
FRAME_HOOK(__register_frame_info_bases, REGISTER_BASES)
FRAME_HOOK(__deregister_frame, DEREGISTER)
FRAME_HOOK(__deregister_frame_info, DEREGISTER_INFO)
FRAME_HOOK(__deregister_frame_info_bases, DEREGISTER_BASES)
