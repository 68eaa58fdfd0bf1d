#include "supervisor/inject/parcel.h"

#include "base/scoped.h"

enum { PAGE = 4096 };

struct parcel {
    struct text contents;
    uint64_t address;
};

/* Returns its address. At least one zero byte follows. */
static uint64_t add(struct parcel *parcel, const void *bytes, size_t size)
{
    static const char zeros[sizeof(uint64_t)];
    uint64_t address = parcel->address + parcel->contents.length;
    text_add_bytes(&parcel->contents, size ? bytes : "", size);
    text_add_bytes(&parcel->contents, zeros, sizeof zeros - size % sizeof zeros);
    return address;
}

/* As argv, from texts that each end in NUL. */
static uint64_t add_list(struct parcel *parcel, const struct text *texts)
{
    uint64_t start = add(parcel, texts->bytes, texts->length);
    SCOPED(drop_vector) VECTOR(uint64_t) pointers = { 0 };
    for (size_t at = 0; at < texts->length; at += strlen(texts->bytes + at) + 1)
        VECTOR_PUSH(&pointers, start + at);
    return add(parcel, pointers.items, pointers.count * sizeof *pointers.items);
}

struct text parcel_pack(const struct host *host, const struct session *session, uint64_t address,
                        struct injection *injection)
{
    struct parcel parcel = { .address = address };
    SCOPED(drop_memory) char *entry = xmalloc(session_entry_size(session));
    session_write_entry(session, entry);
    injection->supervisor = session->address;
    injection->session_entry = add(&parcel, entry, strlen(entry));
    injection->arguments = add_list(&parcel, &host->arguments);
    injection->environment = add_list(&parcel, &host->environment);
    injection->auxiliary_vector = add(&parcel, host->auxiliary_vector.bytes, host->auxiliary_vector.length);
    SCOPED(drop_vector) VECTOR(struct injected_module) modules = { 0 };
    VECTOR_EACH (module, &host->modules)
        VECTOR_PUSH(&modules, (struct injected_module){
                                  add(&parcel, module->set, patch_set_size(module->set)), module->object });
    injection->modules = add(&parcel, modules.items, modules.count * sizeof *modules.items);
    injection->module_count = modules.count;
    return parcel.contents;
}

uint64_t parcel_size(const struct host *host, const struct session *session)
{
    SCOPED(drop_text) struct text contents = parcel_pack(host, session, 0, &(struct injection){ 0 });
    return (contents.length + PAGE - 1) / PAGE * PAGE;
}
