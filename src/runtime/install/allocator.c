#include "runtime/libc/allocator.h"
#include "runtime/hooks/extensions.h"
#include "runtime/hooks/namespaces.h"
#include "runtime/install/install.h"
#include "runtime/libc/linked.h"
#include "runtime/loader/linking.h"
#include "runtime/loader/loads.h"
#include "runtime/modes/zones.h"

static const char standard_names[][20] = {
    "malloc",        "free",     "calloc", "realloc", "posix_memalign",
    "aligned_alloc", "memalign", "valloc", "pvalloc", "malloc_usable_size"
};

static void capture_libc(void)
{
    if (!allocator.kind->has_chunks || allocator.hidden_by_program)
        return;
    struct definition definitions[COUNT_OF(standard_names)];
    void *hooks[COUNT_OF(standard_names)];
    for (size_t i = 0; i < COUNT_OF(standard_names); i++) {
        definitions[i] = linking_next(standard_names[i]);
        hooks[i] = linking_own(standard_names[i]).address;
        if (definitions[i].object != allocator.library)
            return;
    }
    /* glibc's own would misread a block with zones. */
    linking_redirect(definitions, hooks, COUNT_OF(standard_names) - !zones_width);
}

static void capture_extensions(void)
{
    struct definition definitions[EXTENSION_LIMIT];
    void *hooks[EXTENSION_LIMIT];
    size_t count = 0;
    for (size_t i = 0; allocator.own_library && i < extension_count; i++) {
        const struct extension *extension = &extensions[i];
        definitions[count] = linking_in(allocator.own_library, extension->name);
        if (!definitions[count].address)
            continue;
        if (extension->real)
            *(void **)extension->real = definitions[count].address;
        hooks[count++] = extension->hook ? extension->hook : linking_own(extension->same_as).address;
    }
    linking_rebind(definitions, hooks, count);
    linking_redirect(definitions, hooks, count);
}

/* Whoever asks for the malloc after the executable's must get libc's, as without us. */
static void withdraw_patched(void)
{
    for (size_t i = 0; i < COUNT_OF(standard_names); i++) {
        struct definition own = linking_own(standard_names[i]);
        linking_redirect(&own, NULL, linking_patched(standard_names[i]).address != NULL);
    }
}

void install_allocator(void)
{
    if (linked.primary) {
        withdraw_patched();
        return;
    }
    capture_libc();
    capture_extensions();
}

/* Nothing is preloaded into a new namespace. */
static void capture_copy_of_libc(const struct load *load)
{
    if (!load->namespace || !linking_is_named(load->object, "libc.so."))
        return;
    struct definition definitions[ENTRIES];
    for (enum entry entry = 0; entry < ENTRIES; entry++) {
        definitions[entry] = linking_in(load->object, ledger_function_symbol(namespace_functions[entry]));
        if (!definitions[entry].address)
            return;
        namespace_allocators[load->namespace][entry] = (namespace_call *)definitions[entry].address;
    }
    allocator_note_glibc_copy(load->namespace, linking_extent(load->object));
    linking_redirect(definitions, namespace_hooks[load->namespace], ENTRIES);
}

void install_namespaces(void)
{
    loads_add_listener((struct load_listener){ .loaded = capture_copy_of_libc });
}
