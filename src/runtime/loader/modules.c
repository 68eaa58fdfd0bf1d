#include "runtime/loader/modules.h"

#include "freestanding/kernel.h"
#include "freestanding/text.h"
#include "runtime/core/debug.h"
#include "runtime/core/ledger_writer.h"
#include "runtime/core/lock.h"
#include "runtime/core/pages.h"
#include "runtime/loader/linking.h"
#include "runtime/loader/namespaces.h"

#include <limits.h>
#include <sys/auxv.h>

enum { MODULE_LIMIT = 1 << 14 };

/* The start of glibc's struct dl_find_object, with room for the rest, since older headers lack it. */
struct found_object {
    unsigned long long flags;
    void *start, *end;
    const struct link_map *object;
    unsigned long long rest[16];
};

static struct module modules[MODULE_LIMIT];
static uint32_t module_count;

static struct range widest_gap(const struct link_map *object)
{
    const Elf64_Phdr *segments = NULL;
    struct range widest = { 0 };
    uintptr_t previous_end = 0;
    for (size_t i = 0, count = linking_segments(object, &segments); i < count; i++) {
        if (segments[i].p_type != PT_LOAD)
            continue;
        uintptr_t start = object->l_addr + segments[i].p_vaddr;
        if (previous_end && start > previous_end && start - previous_end > widest.end - widest.start)
            widest = (struct range){ previous_end, start };
        previous_end = start + segments[i].p_memsz;
    }
    return widest;
}

static bool contains(const struct link_map *object, uintptr_t address)
{
    return range_has(linking_extent(object), address) && !range_has(widest_gap(object), address);
}

/* For glibc before 2.35. A link_map is freed through our hook, which needs the lock that is held here. */
static const struct link_map *search_namespace(const struct link_map *first, uintptr_t address)
{
    const struct link_map *nearest = NULL;
    for (const struct link_map *object = first; object; object = object->l_next) {
        /* An object at the address that it was linked for has no bias to go by. */
        if (!object->l_addr && contains(object, address))
            return object;
        if (object->l_addr <= address && (!nearest || object->l_addr > nearest->l_addr))
            nearest = object;
    }
    return nearest && contains(nearest, address) ? nearest : NULL;
}

static const struct link_map *search_loaded_objects(uintptr_t address)
{
    const struct link_map *object = NULL;
    for (size_t i = 0; !object && i < namespace_count(); i++)
        object = search_namespace(namespace_first_object(i), address);
    return object;
}

static const struct link_map *object_at(uintptr_t address)
{
    static bool looked_up;
    static int (*find_object)(uintptr_t, struct found_object *);
    if (MEMLOUPE_INJECTED && linking_is_own(address))
        return linking_own_object();
    if (!looked_up && !MEMLOUPE_CHECKED)
        find_object = linking_next("_dl_find_object").address;
    looked_up = true;
    if (!find_object)
        return search_loaded_objects(address);
    struct found_object found;
    return find_object(address, &found) == 0 ? found.object : NULL;
}

static struct range find_build_id(uintptr_t notes, const Elf64_Phdr *segment)
{
    size_t unit = segment->p_align == 8 ? 8 : 4;
    for (uintptr_t end = notes + segment->p_memsz; notes + sizeof(Elf64_Nhdr) <= end;) {
        const Elf64_Nhdr *note = (const Elf64_Nhdr *)notes;
        uintptr_t content = align_up((uintptr_t)(note + 1) + note->n_namesz, unit);
        notes = align_up(content + note->n_descsz, unit);
        if (notes <= end && note->n_type == NT_GNU_BUILD_ID && note->n_namesz == 4 &&
            !memcmp(note + 1, "GNU", 4))
            return (struct range){ content, content + note->n_descsz };
    }
    return (struct range){ 0 };
}

/* The loader's name may be relative to a folder that the program has left, so the kernel is asked. */
static const char *find_path(const struct link_map *object, const Elf64_Phdr *first_load)
{
    static char path[PATH_MAX];
    char link[80];
    uintptr_t start = object->l_addr + first_load->p_vaddr;
    char *end = text_put_number(text_put(link, "/proc/self/map_files/"), align_down(start, page_size), 16);
    text_put_number(text_put(end, "-"), align_up(start + first_load->p_filesz, page_size), 16);
    if (kernel_read_link(link, path, sizeof path) > 0)
        return path;
    if (object == _r_debug.r_map)
        return kernel_read_link("/proc/self/exe", path, sizeof path) > 0 ? path : program_invocation_name;
    if (object->l_name[0] == '/' || !strchr(object->l_name, '/') ||
        syscall(SYS_getcwd, path, sizeof path - lesser(strlen(object->l_name) + 1, sizeof path)) <= 0)
        return object->l_name;
    text_put(text_put(path + strlen(path), "/"), object->l_name);
    return path;
}

static bool log_module(const struct module *module, const Elf64_Phdr *first_load, struct range build_id)
{
    const struct link_map *object = module->object;
    const char *path = find_path(object, first_load);
    struct ledger_module *record = ledger_begin(sizeof *record + strlen(path) + 1);
    if (!record)
        return false;
    record->id = module->id;
    record->bias = object->l_addr;
    record->role = object == _r_debug.r_map   ? MODULE_PROGRAM
                   : object->l_ld == _DYNAMIC ? MODULE_RUNTIME
                                              : MODULE_LIBRARY;
    if (build_id.start && build_id.end - build_id.start <= sizeof record->build_id) {
        record->build_id_size = (uint16_t)(build_id.end - build_id.start);
        memcpy(record->build_id, (const void *)build_id.start, record->build_id_size);
    }
    text_put(record->path, path);
    DEBUG_LOG("module %u is %s, at %#lx", module->id, path, object->l_addr);
    ledger_commit(record, RECORD_MODULE);
    return true;
}

static const struct module *add_module(const struct link_map *object)
{
    struct module module = {
        .object = object, .extent = linking_extent(object), .hole = widest_gap(object), .id = module_count + 1
    };
    const Elf64_Phdr *segments = NULL;
    const Elf64_Phdr *first_load = NULL;
    struct range build_id = { 0 };
    for (size_t i = linking_segments(object, &segments); i--;) {
        uintptr_t address = object->l_addr + segments[i].p_vaddr;
        if (segments[i].p_type == PT_LOAD)
            first_load = &segments[i];
        else if (segments[i].p_type == PT_GNU_EH_FRAME)
            module.unwind_table = (const uint8_t *)address;
        else if (segments[i].p_type == PT_NOTE && !build_id.start)
            build_id = find_build_id(address, &segments[i]);
    }
    for (uintptr_t at = build_id.start; at < build_id.end; at++)
        module.identity = hash_mix(module.identity, object->l_addr + *(const uint8_t *)at);

    /* A plugin that comes back to its old address keeps its id, so reloading it costs no memory. */
    for (uint32_t i = 0; module.identity && i < module_count; i++) {
        if (modules[i].identity == module.identity) {
            modules[i].object = object;
            return &modules[i];
        }
    }
    if (!first_load || module_count == MODULE_LIMIT || !log_module(&module, first_load, build_id))
        return NULL;
    modules[module_count] = module;
    return &modules[module_count++];
}

const struct module *module_known_at(uintptr_t address)
{
    for (uint32_t i = 0; i < module_count; i++)
        if (modules[i].object && range_has(modules[i].extent, address) &&
            !range_has(modules[i].hole, address))
            return &modules[i];
    return NULL;
}

struct search {
    uintptr_t address;
    const struct module *found;
};

static void find_module(void *argument)
{
    struct search *search = argument;
    search->found = module_known_at(search->address);
    if (search->found)
        return;
    const struct link_map *object = object_at(search->address);
    /* _dl_find_object may count a gap as part of the object around it. */
    if (object && range_has(widest_gap(object), search->address))
        object = search_loaded_objects(search->address);
    search->found = object ? add_module(object) : NULL;
}

const struct module *module_at(uintptr_t address)
{
    KEEP_ERRNO;
    struct search search = { .address = address };
    call_with_tables(find_module, &search);
    return search.found;
}

int module_open_file(const struct module *module)
{
    if (module->object == _r_debug.r_map && getauxval(AT_BASE))
        return kernel_open("/proc/self/exe", O_RDONLY);
    const Elf64_Phdr *segments = NULL;
    for (size_t i = 0; module->object && i < linking_segments(module->object, &segments); i++)
        if (segments[i].p_type == PT_LOAD)
            return kernel_open(find_path(module->object, &segments[i]), O_RDONLY | O_NONBLOCK);
    return -1;
}

struct unindexed_tables **module_unindexed_tables(const struct module *module)
{
    return &modules[module->id - 1].unindexed;
}

const struct module *module_by_id(uint32_t id)
{
    return id ? &modules[id - 1] : NULL;
}

uint32_t module_unloaded(uintptr_t freed_block)
{
    LOCK_TABLES;
    for (uint32_t i = 0; i < module_count; i++) {
        if ((uintptr_t)modules[i].object == freed_block) {
            modules[i].object = NULL;
            return modules[i].id;
        }
    }
    return 0;
}

void modules_reset(void)
{
    module_count = 0;
}
