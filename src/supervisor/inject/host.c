#include "supervisor/inject/host.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <link.h>

#include "base/error.h"
#include "base/files.h"
#include "base/scoped.h"
#include "supervisor/inject/remote.h"
#include "supervisor/patches/patch_set.h"

enum { MOST_OBJECTS = 1 << 16, MOST_DYNAMIC_ENTRIES = 4096, STACK_FIELD = 28 };

struct text host_read_file(int tid, const char *name)
{
    enum { PART = 64 << 10 };
    SCOPED(drop_memory) char *path = xasprintf("/proc/%d/%s", tid, name);
    SCOPED(close_descriptor) int file = open(path, O_RDONLY | O_CLOEXEC);
    struct text text = { 0 };
    static char part[PART];
    for (ssize_t size; file >= 0 && (size = file_read_fully(file, part, sizeof part)) > 0;)
        text_add_bytes(&text, part, (size_t)size);
    return text;
}

uint64_t host_auxiliary_value(const struct text *vector, uint64_t type)
{
    for (size_t at = 0; at + sizeof(Elf64_auxv_t) <= vector->length; at += sizeof(Elf64_auxv_t)) {
        Elf64_auxv_t pair;
        memcpy(&pair, vector->bytes + at, sizeof pair);
        if (pair.a_type == type)
            return pair.a_un.a_val;
    }
    return 0;
}

static const char *skip_fields(const char *at, int count)
{
    while (count--) {
        at += strcspn(at, " \n");
        at += strspn(at, " ");
    }
    return at;
}

void drop_host(struct host *host)
{
    drop_proc_mappings(&host->mappings);
    VECTOR_EACH (module, &host->modules)
        free(module->set);
    free(host->modules.items);
    drop_text(&host->auxiliary_vector);
    drop_text(&host->arguments);
    drop_text(&host->environment);
}

struct error *host_plan_static(int file, const struct hook_specs *hooks, struct patch_set **set)
{
    *set = patch_set_make(&(struct patch_request){ .file = file,
                                                   .hooks = hooks,
                                                   .is_program = true,
                                                   .is_static = true,
                                                   .is_injected = true,
                                                   .may_be_malloc = true,
                                                   .wants_operators = true });
    if ((*set)->lacks_symbols)
        return error_new("it is stripped, and no debug file was found that says where its malloc is");
    if (!(*set)->libc)
        return error_new("it has neither glibc nor musl in it, and so no malloc to track");
    if ((*set)->defines_malloc && !(*set)->primary && !(*set)->secondary)
        return error_new("%.*s", (int)strcspn((*set)->refusals, "\n"), (*set)->refusals);
    return NULL;
}

/* The kernel leaves the rest of a segment's last page unused. */
static void find_room_for_code(struct host *host, const struct patch_set *set, uint64_t bias)
{
    enum { PAGE = 4096 };
    uint64_t end = set->code_end + bias;
    if (!host->facts.spare_code && set->code_end && -end % PAGE >= REMOTE_CODE_SIZE)
        host->facts.spare_code = end;
}

/* The vDSO is padded to whole pages. */
static void find_room_in_vdso(const struct tracee *tracee, struct host *host)
{
    static const uint8_t zeros[2 * REMOTE_CODE_SIZE];
    uint8_t last[sizeof zeros];
    VECTOR_EACH (mapping, &host->mappings)
        if (strcmp(mapping->name, "[vdso]") == 0 &&
            tracee_read(tracee, mapping->end - sizeof last, last, sizeof last) &&
            memcmp(last, zeros, REMOTE_CODE_SIZE) == 0)
            host->facts.spare_code = mapping->end - REMOTE_CODE_SIZE;
}

/* What the modules so far, in the loader's order, have settled. */
struct lookup {
    bool has_malloc, has_libc, has_new;
    bool has_own_malloc; /* In front of the one that is hooked, so that new has to go through it. */
};

static void add_module(struct host *host, struct lookup *lookup, struct host_module module)
{
    const struct patch_set *set = module.set;
    host->facts.is_musl |= set->libc == PATCHED_MUSL;
    host->facts.has_several_news |= lookup->has_new && set->defines_new && !set->primary;
    lookup->has_own_malloc |= set->defines_malloc && !set->primary && !lookup->has_malloc;
    lookup->has_malloc |= set->primary != PATCHED_NOTHING;
    lookup->has_libc |= set->libc != PATCHED_NOTHING;
    lookup->has_new |= set->defines_new;
    if (set->entry_count)
        find_room_for_code(host, set, module.bias);
    if (set->entry_count || *set->refusals || set->hooks_found)
        VECTOR_PUSH(&host->modules, module);
    else
        free(module.set);
}

/* The first way needs privileges, and the second that the file is still there. */
static int open_mapped(const struct tracee *tracee, const struct proc_mapping *mapping)
{
    SCOPED(drop_memory)
    char *link = xasprintf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tracee->living_tid, mapping->start,
                           mapping->end);
    SCOPED(drop_memory) char *path = xasprintf("/proc/%d/root%s", tracee->living_tid, mapping->name);
    int file = open(link, O_RDONLY | O_CLOEXEC);
    return file >= 0 ? file : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

static struct error *read_library(const struct tracee *tracee, const struct hook_specs *hooks,
                                  struct host *host, struct lookup *lookup, uint64_t address,
                                  const struct link_map *object)
{
    VECTOR_EACH (mapping, &host->mappings) {
        if ((uintptr_t)object->l_ld - mapping->start >= mapping->end - mapping->start ||
            *mapping->name != '/')
            continue;
        const char *name = text_file_name(mapping->name);
        SCOPED(close_descriptor) int file = open_mapped(tracee, mapping);
        if (file < 0 && (strstr(name, "malloc") || text_starts_with(name, "libc.so") || strstr(name, "musl")))
            return error_errno(errno, "only root can read its %s", mapping->name);
        /* The debugging tcmalloc aborts if a block of new comes from malloc. */
        struct patch_request request = { .file = file,
                                         .hooks = hooks,
                                         .is_injected = true,
                                         .has_libc = lookup->has_libc,
                                         .may_be_malloc = !lookup->has_malloc,
                                         .wants_operators = !lookup->has_new && !lookup->has_own_malloc &&
                                                            !strstr(name, "_debug") };
        if (file >= 0)
            add_module(host, lookup,
                       (struct host_module){ patch_set_make(&request), address, object->l_addr });
    }
    return NULL;
}

static struct error *read_libraries(const struct tracee *tracee, const struct hook_specs *hooks,
                                    struct host *host, struct lookup *lookup)
{
    struct error *error = NULL;
    struct link_map object;
    size_t count = 0;
    for (uint64_t at = host->facts.first_object; !error && at && count < MOST_OBJECTS;
         at = (uintptr_t)object.l_next) {
        if (!tracee_read(tracee, at, &object, sizeof object))
            return error_errno(EAGAIN, "it is unloading a library");
        if (count++)
            error = read_library(tracee, hooks, host, lookup, at, &object);
    }
    if (!error && !lookup->has_libc)
        return error_new("its C library is neither glibc nor musl");
    VECTOR_EACH (module, &host->modules)
        if (!error && !lookup->has_malloc && module->set->defines_malloc && *module->set->refusals)
            return error_new("%.*s", (int)strcspn(module->set->refusals, "\n"), module->set->refusals);
    return error;
}

/* The loader leaves the address of its list in the executable's dynamic section. */
static struct error *find_loaders_list(const struct tracee *tracee, struct host *host)
{
    uint64_t segments = host_auxiliary_value(&host->auxiliary_vector, AT_PHDR);
    Elf64_Phdr segment = { 0 };
    for (uint64_t i = host_auxiliary_value(&host->auxiliary_vector, AT_PHNUM);
         i-- && segment.p_type != PT_DYNAMIC;)
        tracee_read(tracee, segments + i * sizeof segment, &segment, sizeof segment);
    Elf64_Dyn entry = { .d_tag = DT_NEEDED };
    for (size_t i = 0;
         segment.p_type == PT_DYNAMIC && entry.d_tag && entry.d_tag != DT_DEBUG && i < MOST_DYNAMIC_ENTRIES;
         i++)
        tracee_read(tracee, host->facts.program_bias + segment.p_vaddr + i * sizeof entry, &entry,
                    sizeof entry);
    if (entry.d_tag != DT_DEBUG)
        return error_new("its executable does not say where the loader's list is");
    struct r_debug list;
    if (!entry.d_un.d_ptr || !tracee_read(tracee, entry.d_un.d_ptr, &list, sizeof list) || !list.r_map ||
        list.r_state != RT_CONSISTENT)
        return error_errno(EAGAIN, "it is loading libraries");
    host->facts.first_object = (uintptr_t)list.r_map;
    host->facts.loader = list.r_brk;
    return NULL;
}

static struct error *read_modules(const struct tracee *tracee, const struct hook_specs *hooks,
                                  struct patch_set *given, struct host *host)
{
    SCOPED(drop_memory) struct patch_set *set = given;
    SCOPED(drop_memory) char *path = xasprintf("/proc/%d/exe", tracee->living_tid);
    SCOPED(close_descriptor) int file = open(path, O_RDONLY | O_CLOEXEC);
    Elf64_Ehdr header;
    if (file < 0 || file_read_fully(file, &header, sizeof header) != sizeof header)
        return error_errno(errno, "its executable cannot be read");
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != EM_X86_64)
        return error_new("it is a 32-bit program");
    host->facts.program_bias = host_auxiliary_value(&host->auxiliary_vector, AT_ENTRY) - header.e_entry;
    bool is_static = !host_auxiliary_value(&host->auxiliary_vector, AT_BASE);
    struct error *error = !is_static ? find_loaders_list(tracee, host)
                          : set      ? NULL
                                     : host_plan_static(file, hooks, &set);
    if (error)
        return error;
    if (!is_static)
        set = patch_set_make(&(struct patch_request){ .file = file,
                                                      .hooks = hooks,
                                                      .is_program = true,
                                                      .is_injected = true,
                                                      .may_be_malloc = true,
                                                      .wants_operators = true });
    struct lookup lookup = { 0 };
    add_module(host, &lookup,
               (struct host_module){ TAKE(set), host->facts.first_object, host->facts.program_bias });
    return is_static ? NULL : read_libraries(tracee, hooks, host, &lookup);
}

static bool has_nonzero(int tid, const char *name)
{
    SCOPED(drop_memory) char *text = tracee_status(tid, name);
    return text && strtoull(text, NULL, 10);
}

struct error *host_read(const struct tracee *tracee, const struct hook_specs *hooks,
                        struct patch_set *programs_set, struct host *host)
{
    int tid = tracee->living_tid;
    *host = (struct host){ .mappings = proc_read_mappings(tracee->living_tid, "maps"),
                           .auxiliary_vector = host_read_file(tid, "auxv"),
                           .arguments = host_read_file(tid, "cmdline"),
                           .environment = host_read_file(tid, "environ"),
                           .facts = { .has_filter = has_nonzero(tid, "Seccomp"),
                                      .locks_memory = has_nonzero(tid, "VmLck") } };
    /* The second field is the program's name, which may have anything in it. */
    SCOPED(drop_text) struct text status = host_read_file(tid, "stat");
    const char *after_name = strrchr(text_string(&status), ')');
    host->facts.initial_stack = after_name ? strtoull(skip_fields(after_name, STACK_FIELD - 2), NULL, 10) : 0;
    struct error *error = read_modules(tracee, hooks, programs_set, host);
    /* musl's loader is its libc, whose blocks are the program's to free. */
    if (host->facts.is_musl)
        host->facts.loader = 0;
    if (!error && !host->facts.spare_code)
        find_room_in_vdso(tracee, host);
    return error || host->facts.spare_code ? error : error_new("its code has no room for a few instructions");
}
