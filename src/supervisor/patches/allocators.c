#include "supervisor/patches/allocators.h"

#include "base/assertion.h"
#include "base/error.h"
#include "base/scoped.h"
#include "ledger/functions.h"
#include "supervisor/patches/hook_spec.h"

/* Entry points of one kind: each of the names, with the roles of hook_spec.h. */
struct entry_points {
    const char *names, *roles;
    enum ledger_function function;
    enum hook_action action; /* If the roles do not tell. */
};

/* clang-format off */
static const struct entry_points standard[] = {
    { "malloc", "size", FUNCTION_MALLOC, 0 },
    { "free cfree free_sized free_aligned_sized", "block", FUNCTION_FREE, 0 },
    { "calloc", "count,size", FUNCTION_CALLOC, 0 },
    { "realloc", "block,size", FUNCTION_REALLOC, 0 },
    { "posix_memalign", "result,_,size", FUNCTION_POSIX_MEMALIGN, 0 },
    { "aligned_alloc", "_,size", FUNCTION_ALIGNED_ALLOC, 0 },
    { "memalign", "_,size", FUNCTION_MEMALIGN, 0 },
    { "valloc pvalloc", "size", FUNCTION_VALLOC, 0 },
    { 0 },
};

/* Those with "usize" are in the copy that Redis and Valkey have. */
static const struct entry_points jemalloc[] = {
    { "mallocx", "size", FUNCTION_MALLOCX, 0 },
    { "rallocx", "block,size", FUNCTION_RALLOCX, 0 },
    { "xallocx", "block,size", FUNCTION_XALLOCX, HOOK_RESIZES_IN_PLACE },
    { "dallocx", "block", FUNCTION_DALLOCX, 0 },
    { "sdallocx", "block", FUNCTION_SDALLOCX, 0 },
    { "nallocx sallocx", "size", 0, HOOK_MEASURES },
    { "malloc_with_usize", "size", FUNCTION_MALLOC, 0 },
    { "calloc_with_usize", "count,size", FUNCTION_CALLOC, 0 },
    { "realloc_with_usize", "block,size", FUNCTION_REALLOC, 0 },
    { "free_with_usize", "block", FUNCTION_FREE, 0 },
    { 0 },
};

static const struct entry_points tcmalloc[] = {
    { "malloc_skip_new_handler new newarray new_nothrow newarray_nothrow", "size", FUNCTION_MALLOC, 0 },
    { "new_aligned newarray_aligned new_aligned_nothrow newarray_aligned_nothrow", "size", FUNCTION_MEMALIGN, 0 },
    { "delete deletearray delete_nothrow deletearray_nothrow delete_sized deletearray_sized delete_aligned "
      "deletearray_aligned delete_aligned_nothrow deletearray_aligned_nothrow delete_sized_aligned "
      "deletearray_sized_aligned", "block", FUNCTION_FREE, 0 },
    { "nallocx malloc_size", "size", 0, HOOK_MEASURES },
    { 0 },
};

static const struct entry_points mimalloc[] = {
    { "malloc_small new new_nothrow", "size", FUNCTION_MALLOC, 0 },
    { "zalloc zalloc_small zalloc_aligned", "size", FUNCTION_CALLOC, 0 },
    { "mallocn new_n", "count,size", FUNCTION_MALLOC, 0 },
    { "calloc_aligned", "count,size", FUNCTION_CALLOC, 0 },
    { "malloc_aligned new_aligned new_aligned_nothrow", "size", FUNCTION_MEMALIGN, 0 },
    { "rezalloc realloc_aligned rezalloc_aligned new_realloc", "block,size", FUNCTION_REALLOC, 0 },
    { "reallocn reallocarray recalloc recalloc_aligned new_reallocn", "block,count,size", FUNCTION_REALLOC, 0 },
    { "free_size free_aligned free_size_aligned", "block", FUNCTION_FREE, 0 },
    { "usable_size good_size malloc_size malloc_good_size", "size", 0, HOOK_MEASURES },
    { 0 },
};

/* The functions of Redis and Valkey that link-time optimisation copies jemalloc's into. */
static const struct entry_points redis[] = {
    { "zmalloc ztrymalloc zmalloc_usable ztrymalloc_usable valkey_malloc", "size", FUNCTION_MALLOC, 0 },
    { "zcalloc ztrycalloc zcalloc_usable ztrycalloc_usable valkey_calloc", "size", FUNCTION_CALLOC, 0 },
    { "zcalloc_num", "count,size", FUNCTION_CALLOC, 0 },
    { "zmalloc_with_flags zmalloc_no_tcache", "size", FUNCTION_MALLOCX, 0 },
    { "zrealloc ztryrealloc zrealloc_usable ztryrealloc_usable zrealloc_with_flags valkey_realloc "
      "ztryrealloc_usable_internal.lto_priv.0", "block,size", FUNCTION_REALLOC, 0 },
    { "zfree zfree.part.0 zfree_usable zfree_with_size zfree_with_flags zfree_no_tcache valkey_free "
      "valkey_free.part.0", "block", FUNCTION_FREE, 0 },
    { 0 },
};

static const struct known_allocator {
    enum patched_allocator kind;
    const char *prefix;
    const char *markers; /* Any of these tells it. */
    const struct entry_points *extensions;
    const char *parts;
} known_allocators[] = {
#define JEMALLOC_PARTS "os_pages_* malloc_init_hard* base_block_alloc* pages_map* tsd_tls "
    { PATCHED_JEMALLOC, "", "mallocx", jemalloc, JEMALLOC_PARTS "je_*" },
    { PATCHED_JEMALLOC, "je_", "je_malloc je_mallocx", jemalloc, JEMALLOC_PARTS "je_*" },
    { PATCHED_JEMALLOC, "_rjem_", "_rjem_malloc _rjem_mallocx", jemalloc, JEMALLOC_PARTS "_rjem_*" },
    { PATCHED_TCMALLOC, "tc_", "tc_malloc", tcmalloc,
      "_ZN8tcmalloc* _ZNK8tcmalloc* _ZN*SysAllocator* _Z*TCMalloc_* _ZN*TCMalloc* _ZN*MallocExtension* "
      "_ZL10InitModulev _ZL16current_instance" },
    { PATCHED_MIMALLOC, "mi_", "mi_malloc mi_malloc_aligned", mimalloc, "mi_* _mi_* unix_mmap*" },
};
/* clang-format on */

#define GLIBC_PARTS                                                                                         \
    "_int_malloc* _int_free* _int_realloc* _int_memalign* _mid_memalign* tcache_* __malloc_arena_thread_* " \
    "malloc_check realloc_check __malloc_fork_* main_arena"
#define GLIBC_LOADER "_dl_allocate_tls* allocate_dtv* _dl_resize_dtv* _dl_init_paths _dl_init_static_paths"
#define MUSL_PARTS "__libc_realloc __libc_malloc __libc_malloc_impl __libc_free"

static bool has_any(const struct code_file *file, const char *names)
{
    for (size_t length; *(names += strspn(names, " ")); names += length) {
        length = strcspn(names, " ");
        SCOPED(drop_memory) char *name = xstrndup(names, length);
        if (code_file_function(file, name))
            return true;
    }
    return false;
}

static void propose_table(struct draft *draft, const char *prefix, const struct entry_points *table,
                          enum draft_group group, bool may_be_leaves)
{
    for (const struct entry_points *row = table; row->names; row++) {
        for (const char *at = row->names; *(at += strspn(at, " ")); at += strcspn(at, " ")) {
            SCOPED(drop_memory)
            char *text = xasprintf("%s%.*s:%s", prefix, (int)strcspn(at, " "), at, row->roles);
            struct hook_spec spec;
            struct error *error = hook_spec_parse(text, strlen(text), &spec);
            ASSERT(!error);
            spec.shape.function = row->function;
            spec.shape.action = row->action ? row->action : spec.shape.action;
            spec.shape.is_zeroing = row->function == FUNCTION_CALLOC;
            spec.shape.is_leaf = may_be_leaves || row->action == HOOK_MEASURES;
            spec.shape.is_secondary = group == GROUP_SECONDARY;
            draft_propose(draft, code_file_function(draft->file, spec.name), spec.name, group, PATCH_BY_SHAPE,
                          spec.shape);
        }
    }
}

static const struct known_allocator *find_known(const struct code_file *file)
{
    for (size_t i = 0; i < COUNT_OF(known_allocators); i++)
        if (has_any(file, known_allocators[i].markers))
            return &known_allocators[i];
    return NULL;
}

static bool has_text(const struct code_file *file, const char *text, size_t size)
{
    struct code_segment texts = code_file_section(file, ".rodata");
    return texts.size && memmem(texts.bytes, texts.size, text, size);
}

/* A stripped program exports its malloc, and only the messages tell whose that is. */
static const struct known_allocator *find_by_messages(const struct code_file *file)
{
    static const char *const messages[] = { [PATCHED_JEMALLOC] = "<jemalloc>: ",
                                            [PATCHED_TCMALLOC] = "TCMALLOC_SKIP_MMAP",
                                            [PATCHED_MIMALLOC] = "mimalloc: " };
    for (const struct known_allocator *known = known_allocators;
         known < known_allocators + COUNT_OF(known_allocators); known++)
        if (has_text(file, messages[known->kind], strlen(messages[known->kind])))
            return known;
    return NULL;
}

static bool is_same_function(const struct code_file *file, const char *first, const char *second)
{
    const struct code_symbol *one = code_file_function(file, first);
    const struct code_symbol *other = code_file_function(file, second);
    return one && other && one->address == other->address;
}

static bool is_malloc_of(const struct code_file *file, const struct known_allocator *known)
{
    SCOPED(drop_memory) char *own = xasprintf("%smalloc", known->prefix);
    return is_same_function(file, "malloc", own);
}

static enum patched_allocator libc_of_malloc(const struct code_file *file)
{
    if (is_same_function(file, "malloc", "__libc_malloc") &&
        has_any(file, "_int_malloc gnu_get_libc_version"))
        return PATCHED_GLIBC;
    /* Without free, musl links in another malloc, which packs blocks at any address. */
    bool is_musl = has_any(file, "__dls3") || is_same_function(file, "malloc", "default_malloc") ||
                   has_any(file, "__bin_chunk");
    return is_musl && has_any(file, "free") ? PATCHED_MUSL : PATCHED_NOTHING;
}

/* musl's malloc, realloc and free only jump to the functions that it calls for its own blocks. */
static void propose_behind_jump(struct draft *draft, const char *name)
{
    const struct code_symbol *function = code_file_function(draft->file, name);
    struct x86_instruction first;
    uint64_t start = function ? code_file_skip_landing(draft->file, function->address) : 0;
    if (!function || !code_file_decode(draft->file, start, &first) || first.flow != X86_JUMPS ||
        !first.is_direct)
        return;
    struct code_symbol inner = { function->name, x86_target(&first, start), 0, CODE_FUNCTION, false };
    draft_propose(draft, &inner, name, GROUP_PRIMARY, PATCH_BY_NAME, (struct hook_shape){ 0 });
}

static bool is_proposed(const struct draft *draft, const char *name)
{
    VECTOR_EACH (proposal, &draft->proposals)
        if (strcmp(proposal->entry.name, name) == 0)
            return true;
    return false;
}

static void propose_primary(struct draft *draft, enum patched_allocator kind)
{
    static const char *const names[] = {
        "malloc",        "free",     "realloc", "calloc",  "posix_memalign",
        "aligned_alloc", "memalign", "valloc",  "pvalloc", "malloc_usable_size"
    };
    enum { BEHIND_JUMPS = 3 };
    draft->head->primary = kind;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (kind == PATCHED_MUSL && i < BEHIND_JUMPS)
            propose_behind_jump(draft, names[i]);
        if (!is_proposed(draft, names[i]))
            draft_propose_named(draft, names[i], GROUP_PRIMARY, PATCH_BY_NAME);
    }
    if (kind == PATCHED_GLIBC) {
        draft_add_parts(draft, GLIBC_PARTS, PART_CODE);
        draft_add_parts(draft, GLIBC_LOADER, PART_LOADER);
    } else if (kind == PATCHED_MUSL) {
        draft_add_parts(draft, MUSL_PARTS, PART_CODE);
    }
}

/* Such a malloc is seen where it arrives, with all that we know of the allocator there. */
static bool forwards_to_next_malloc(const struct code_file *file)
{
    return code_file_imports(file, "__libc_malloc") ||
           ((code_file_imports(file, "dlsym") || code_file_imports(file, "dlvsym")) &&
            has_text(file, "malloc", sizeof "malloc"));
}

static const struct code_symbol *slow_way_of_jemalloc(const struct code_file *file)
{
    static const char *const names[] = { "je_malloc_default", "_rjem_je_malloc_default", "malloc_default" };
    const struct code_symbol *found = NULL;
    for (size_t i = 0; !found && i < COUNT_OF(names); i++)
        found = code_file_function(file, names[i]);
    return found;
}

/* Its own entry points come after the standard ones, some of which are the same functions. */
static void propose_known(struct draft *draft, const struct known_allocator *known, enum draft_group group)
{
    propose_table(draft, known->prefix, standard, group, false);
    propose_table(draft, known->prefix, known->extensions, group, false);
    draft_add_parts(draft, known->parts, PART_CODE);
    const struct code_symbol *slow_way = slow_way_of_jemalloc(draft->file);
    if (slow_way)
        *map_slot(&draft->targets, slow_way->address) = TRANSFERS_ALL;
    if (group != GROUP_SECONDARY)
        return;
    if (has_any(draft->file, "zmalloc_used_memory"))
        propose_table(draft, "", redis, group, false);
    SCOPED(drop_memory)
    char *name = xasprintf("%s%s", known->prefix,
                           known->kind == PATCHED_JEMALLOC   ? "malloc_usable_size"
                           : known->kind == PATCHED_TCMALLOC ? "malloc_size"
                                                             : "usable_size");
    draft_propose(draft, code_file_function(draft->file, name), SECONDARY_USABLE_SIZE, group, PATCH_NONE,
                  (struct hook_shape){ 0 });
}

void allocators_propose(struct draft *draft, const struct patch_request *request)
{
    const struct code_file *file = draft->file;
    const struct code_symbol *malloc = code_file_function(file, "malloc");
    const struct known_allocator *known = find_known(file);
    bool is_known_malloc = known && is_malloc_of(file, known);
    if (!known && malloc && request->is_program && file->is_stripped)
        is_known_malloc = (known = find_by_messages(file));
    if (known && request->is_program && file->is_stripped) {
        draft->head->is_stripped = true;
        draft_refuse(
            draft,
            "its allocator has entry points without symbols, since it is stripped; install its debug file");
    }
    enum patched_allocator kind = is_known_malloc        ? known->kind
                                  : libc_of_malloc(file) ? libc_of_malloc(file)
                                  : request->is_program  ? PATCHED_NOTHING
                                                         : PATCHED_UNKNOWN;
    if (malloc && kind && request->may_be_malloc && (malloc->is_exported || request->is_static))
        propose_primary(draft, kind);
    /* A throw must find its way past an injected hook, and only libgcc can be told how. */
    bool can_throw = !request->is_injected || !code_file_function(file, "unw_step");
    if (request->wants_operators && can_throw && (!malloc || draft->head->primary || !request->is_program))
        operators_propose(draft, request, is_known_malloc && draft->head->primary);
    if (is_known_malloc && draft->head->primary) {
        propose_known(draft, known, GROUP_PRIMARY);
        return;
    }
    if (known && request->is_program) {
        draft->head->secondary = known->kind;
        propose_known(draft, known, GROUP_SECONDARY);
    }
    if (malloc && request->is_program && !draft->head->primary && !forwards_to_next_malloc(file)) {
        draft->head->secondary = known ? known->kind : PATCHED_UNKNOWN;
        propose_table(draft, "", standard, GROUP_SECONDARY, true);
    }
}

void allocators_check_inlining(struct draft *draft)
{
    enum { MOST_NAMED = 3 };
    const struct code_symbol *slow_way = slow_way_of_jemalloc(draft->file);
    SCOPED(map_clear) struct map hosts = { 0 };
    VECTOR_EACH (transfer, &draft->transfers) {
        const struct code_symbol *host = slow_way && transfer->to == slow_way->address
                                             ? code_file_function_at(draft->file, transfer->from)
                                             : NULL;
        if (!host || draft_has_function_at(draft, host->address) || map_get(&hosts, host->address) ||
            name_is_among(host->name, "je_* _rjem_* _Z*fallback* _Z*handleOOM* *.cold malloc_default*"))
            continue;
        *map_slot(&hosts, host->address) = 1;
        if (hosts.count <= MOST_NAMED)
            draft_refuse(draft,
                         "jemalloc's malloc is inlined into %s, which is not hooked; name it with --hook",
                         host->name);
    }
}
