#include "runtime/hooks/generated_code.h"
#include "runtime/install/install.h"
#include "runtime/loader/linking.h"
#include "runtime/loader/loads.h"

static const char *const names[REGISTRATION_FORMS] = {
    "__register_frame",   "__register_frame_info",   "__register_frame_info_bases",
    "__deregister_frame", "__deregister_frame_info", "__deregister_frame_info_bases",
};

struct unwinder unwinder;

static void *hooks[REGISTRATION_FORMS];
static const struct link_map *library;

static void notice_load(const struct load *load)
{
    if (library || load->namespace || !linking_is_named(load->object, "libgcc_s."))
        return;
    struct definition definitions[REGISTRATION_FORMS];
    for (size_t form = 0; form < REGISTRATION_FORMS; form++) {
        definitions[form] = linking_in(load->object, names[form]);
        unwinder.next[form] = definitions[form].address;
        if (!unwinder.next[form])
            return;
    }
    library = load->object;
    linking_redirect(definitions, hooks, REGISTRATION_FORMS);
}

static void notice_unload(uintptr_t object)
{
    if ((uintptr_t)library == object)
        library = NULL;
}

void install_unwinder(void)
{
    /* That build has a private libgcc, which defines the same names. */
    if (MEMLOUPE_CHECKED)
        return;
    struct definition absent[REGISTRATION_FORMS];
    size_t absent_count = 0;
    library = linking_next(names[REGISTER]).object;
    unwinder.takes_one_entry = library && !linking_is_named(library, "libgcc_s.");
    for (size_t form = 0; form < REGISTRATION_FORMS; form++) {
        struct definition own = linking_own(names[form]);
        hooks[form] = own.address;
        unwinder.next[form] = linking_next(names[form]).address;
        if (!unwinder.next[form])
            absent[absent_count++] = own;
    }
    linking_redirect(absent, NULL, absent_count);
    loads_add_listener((struct load_listener){ notice_load, notice_unload });
}
