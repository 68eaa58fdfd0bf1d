/* The calls by which a JIT gives the unwind tables of its code to libgcc. A program that starts without that
 * library must not seem to have them, so ours are then withdrawn until it comes. */
#include "runtime/core/linking.h"
#include "runtime/core/runtime.h"
#include "runtime/hooks/hooks.h"
#include "runtime/unwind/registered.h"

/* All take at most four pointers, the first of which is the table. */
typedef void *any_call(const void *table, void *b, void *c, void *d);

enum form { REGISTER, REGISTER_INFO, REGISTER_BASES, DEREGISTER, DEREGISTER_INFO, DEREGISTER_BASES, FORMS };

static const char *const names[FORMS] = {
    "__register_frame",   "__register_frame_info",   "__register_frame_info_bases",
    "__deregister_frame", "__deregister_frame_info", "__deregister_frame_info_bases",
};

static any_call *next[FORMS];
static void *hooks[FORMS];
static const struct link_map *library;

void hooks_start_generated_code(void)
{
    struct definition absent[FORMS];
    size_t absent_count = 0;
    library = linking_next(names[REGISTER]).object;
    if (MEMLOUPE_CHECKED)
        return;
    for (enum form form = 0; form < FORMS; form++) {
        struct definition own = linking_own(names[form]);
        hooks[form] = own.address;
        next[form] = (any_call *)linking_next(names[form]).address;
        if (!next[form])
            absent[absent_count++] = own;
    }
    linking_redirect(absent, NULL, absent_count);
}

void hooks_notice_unwinder(const struct link_map *object)
{
    if (MEMLOUPE_CHECKED || library || !linking_is_named(object, "libgcc_s."))
        return;
    struct definition definitions[FORMS];
    for (enum form form = 0; form < FORMS; form++) {
        definitions[form] = linking_in(object, names[form]);
        if (!definitions[form].address)
            return;
        next[form] = (any_call *)definitions[form].address;
    }
    library = object;
    linking_redirect(definitions, hooks, FORMS);
}

void hooks_forget_unwinder(uintptr_t object)
{
    if ((uintptr_t)library == object)
        library = NULL;
}

__attribute__((unused)) static void *pass_on(enum form form, const void *table, void *b, void *c, void *d)
{
    if (runtime_is_tracking() && table && next[form]) {
        /* LLVM's libunwind takes one function's entry where libgcc takes a whole table. */
        if (form < DEREGISTER)
            registered_add(table, !linking_is_named(library, "libgcc_s."));
        else
            registered_remove(table);
    }
    return next[form] ? next[form](table, b, c, d) : NULL;
}

#define FRAME_HOOK(symbol, form)                               \
    EXPORT any_call symbol;                                    \
    void *symbol(const void *table, void *b, void *c, void *d) \
    {                                                          \
        return pass_on(form, table, b, c, d);                  \
    }

/* The checked runtime has a private libgcc, which defines the same names. */
#if !MEMLOUPE_CHECKED
FRAME_HOOK(__register_frame, REGISTER)
FRAME_HOOK(__register_frame_info, REGISTER_INFO)
FRAME_HOOK(__register_frame_info_bases, REGISTER_BASES)
FRAME_HOOK(__deregister_frame, DEREGISTER)
FRAME_HOOK(__deregister_frame_info, DEREGISTER_INFO)
FRAME_HOOK(__deregister_frame_info_bases, DEREGISTER_BASES)
#endif
