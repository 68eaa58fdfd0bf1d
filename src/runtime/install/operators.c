#include "runtime/hooks/operators.h"
#include "runtime/core/state.h"
#include "runtime/install/install.h"
#include "runtime/libc/allocator.h"
#include "runtime/loader/linking.h"
#include "runtime/loader/loads.h"
#include "runtime/loader/unexported.h"

/* The program started without operators, and no library has brought any but libstdc++'s. */
static bool follows_plugins;
static const struct link_map *late_library;
/* The executable has forms of its own, which are patched. */
static bool has_patched;

static void adopt_library(const struct link_map *object)
{
    struct definition definitions[OPERATOR_COUNT];
    void *hooks[OPERATOR_COUNT];
    size_t count = 0;
    for (size_t i = 0; i < OPERATOR_COUNT; i++) {
        definitions[count] = linking_in(object, ledger_function_symbol(FUNCTION_NEW + i));
        hooks[count] = operator_forms[i].hook;
        operator_forms[i].next = definitions[count].address;
        count += operator_forms[i].next != NULL;
    }
    linking_redirect(definitions, hooks, count);
    late_library = object;
}

static bool brings_allocator(const struct link_map *object)
{
    bool brings = linking_in(object, "malloc").address || linking_in(object, "free").address;
    for (enum ledger_function function = FUNCTION_NEW; !brings && function < FUNCTION_COUNT; function++)
        brings = linking_in(object, ledger_function_symbol(function)).address;
    return brings;
}

static void notice_load(const struct load *load)
{
    const struct link_map *object = load->object;
    if (has_patched && brings_allocator(object))
        allocator.operators_are_mixed = true;
    if (!follows_plugins || load->namespace)
        return;
    if (!late_library && linking_is_named(object, "libstdc++.")) {
        /* A program with code for exceptions may have a static copy, whose calls we would not see. */
        follows_plugins = unexported_lacks_section(".gcc_except_table");
        if (follows_plugins)
            adopt_library(object);
    } else if (brings_allocator(object)) {
        /* libstdc++'s forms may be bound to these, and blocks may pass between the two. */
        follows_plugins = false;
        allocator.operators_are_mixed = late_library;
        for (size_t i = 0; late_library && i < OPERATOR_COUNT; i++)
            operator_forms[i].service = SERVE_BY_PASSING_ON;
    }
}

static void notice_unload(uintptr_t object)
{
    if ((uintptr_t)late_library == object)
        late_library = NULL;
}

void install_operators(void)
{
    struct definition absent[OPERATOR_COUNT];
    size_t absent_count = 0;
    bool replaced = allocator.hidden_by_program;
    for (enum ledger_function function = FUNCTION_NEW; function < FUNCTION_COUNT; function++) {
        const char *symbol = ledger_function_symbol(function);
        struct definition next = linking_next(symbol);
        struct operator_form *form = &operator_forms[function - FUNCTION_NEW];
        struct definition own = linking_own(symbol);
        form->hook = own.address;
        form->next = next.address;
        form->service = next.object == allocator.library && !linking_patched(symbol).address
                            ? SERVE_BY_ALLOCATOR
                            : SERVE_BY_PASSING_ON;
        bool is_patched = linking_patched(symbol).address;
        has_patched |= is_patched;
        bool is_standard = is_patched || linking_is_named(next.object, "libstdc++.") ||
                           linking_is_named(next.object, "libc++");
        replaced |= linking_earlier(symbol).address || (next.address && !is_standard);
        if (!next.address || is_patched)
            absent[absent_count++] = own;
    }
    for (struct operator_form *form = operator_forms; form < operator_forms + OPERATOR_COUNT; form++)
        if (!replaced || !form->next)
            form->service = SERVE_BY_MALLOC;
    operators_wrap_malloc = !replaced;
    /* A C++ plugin of a C program must find its own, or its library's, as it would without us. */
    linking_redirect(absent, NULL, absent_count);
    follows_plugins = !replaced && !has_patched && absent_count == OPERATOR_COUNT && !session.sample_interval;
    loads_add_listener((struct load_listener){ notice_load, notice_unload });
}
