#include "runtime/libc/allocator.h"

#include "freestanding/kernel.h"
#include "freestanding/text.h"
#include "runtime/core/lock.h"
#include "runtime/libc/libc.h"
#include "runtime/libc/linked.h"
#include "runtime/loader/linking.h"
#include "runtime/loader/namespaces.h"

static const struct allocator_kind glibc = {
    .spacing = 32, .has_chunks = true, .frees_any_block = true, .is_fully_hooked = true
};

#define REPLACEMENT .spacing = 8, .calls_itself = true
#define KNOWN REPLACEMENT, .has_own_library = true, .frees_any_block = true

/* The last one matches any library. */
static const struct allocator_kind replacements[] = {
    { "libjemalloc", "MALLOC_CONF=", KNOWN, .is_fully_hooked = true },
    { "libtcmalloc", KNOWN },
    { "libmimalloc", KNOWN },
    { "", REPLACEMENT },
};

/* Optimisation may have copied an entry point into its callers, so none of these but libc's is fully hooked.
 */
static const struct allocator_kind patched_kinds[] = {
    [PATCHED_GLIBC] = { .spacing = 32,
                        .has_chunks = true,
                        .calls_itself = true,
                        .frees_any_block = true,
                        .is_fully_hooked = true },
    [PATCHED_MUSL] = { KNOWN, .is_fully_hooked = true },
    [PATCHED_JEMALLOC] = { NULL, "MALLOC_CONF=", KNOWN },
    [PATCHED_TCMALLOC] = { KNOWN },
    [PATCHED_MIMALLOC] = { KNOWN },
    [PATCHED_UNKNOWN] = { REPLACEMENT },
};

struct allocator allocator = { .kind = &glibc };

static struct list mappings;
static struct list program_breaks;
static struct range glibc_copies[NAMESPACE_LIMIT];
static size_t copies_end;

static void adopt_patched(void)
{
    allocator.kind = &patched_kinds[linked.primary];
    allocator.usable_size = linking_patched("malloc_usable_size").address;
    if (allocator.library == linking_program())
        allocator.extent = (struct range){ 0 };
    if (allocator.library == linking_program() || linked.primary == PATCHED_MUSL)
        allocator.own_library = NULL;
    /* libc's own would not go with its free. */
    if (!linking_patched("memalign").address)
        allocator.memalign = linking_patched("aligned_alloc").address;
}

void allocator_find(void)
{
    allocator.first_break = (uintptr_t)syscall(SYS_brk, 0);
    /* A static program may have none, or only one of its own. */
    if (MEMLOUPE_INJECTED && !linked.primary) {
        allocator.kind = &patched_kinds[PATCHED_UNKNOWN];
        return;
    }
    struct definition next = linking_next("malloc");
    allocator.malloc = next.address;
    allocator.free = linking_next("free").address;
    allocator.calloc = linking_next("calloc").address;
    allocator.realloc = linking_next("realloc").address;
    allocator.posix_memalign = linking_next("posix_memalign").address;
    allocator.aligned_alloc = linking_next("aligned_alloc").address;
    allocator.memalign = linking_next("memalign").address;
    allocator.valloc = linking_next("valloc").address;
    allocator.pvalloc = linking_next("pvalloc").address;
    allocator.usable_size = linking_in(next.object, "malloc_usable_size").address;
    allocator.library = next.object;
    /* The library that serves a placement plan passes on all but the planned blocks, which it spaces alike.
     */
    const struct link_map *libc = libc_object();
    if (linking_is_named(next.object, "libmemloupe-place")) {
        allocator.placement = linking_extent(next.object);
        do
            next.object = next.object->l_next;
        while (next.object != libc && !linking_in(next.object, "malloc").address);
    }
    allocator.extent = linking_extent(next.object);
    allocator.kind = next.object == libc ? &glibc : replacements;
    while (allocator.kind != &glibc && !linking_is_named(next.object, allocator.kind->library))
        allocator.kind++;
    allocator.own_library = allocator.kind->has_own_library ? next.object : NULL;
    if (linked.primary)
        adopt_patched();
    allocator.hidden_by_program = linking_earlier("malloc").address || linking_earlier("free").address;
    allocator.sees_every_block =
        allocator.kind->is_fully_hooked && !allocator.hidden_by_program && !linked.has_older_blocks;
    for (const struct link_map *object = linking_program(); object; object = object->l_next)
        if (linking_is_loader(linking_extent(object)))
            allocator.loader = linking_extent(object);
}

const char *allocator_name(void)
{
    if (linked.secondary || ((linked.primary || MEMLOUPE_INJECTED) && !allocator.own_library))
        return linked_name(linked.secondary ? linked.secondary : linked.primary);
    return allocator.kind == &glibc ? "glibc" : text_file_name(allocator.library->l_name);
}

bool allocator_has_code_at(uintptr_t address)
{
    return range_has(allocator.extent, address) || linked_has_part(PART_CODE, address);
}

void allocator_note_glibc_copy(size_t namespace, struct range extent)
{
    glibc_copies[namespace] = extent;
    copies_end = greater(copies_end, namespace + 1);
}

bool allocator_is_glibcs_data(uintptr_t address)
{
    for (size_t i = 0; i < copies_end; i++)
        if (range_has(glibc_copies[i], address))
            return true;
    return allocator.kind->has_chunks && range_has(allocator.extent, address);
}

static void add_range(struct list *list, struct range range)
{
    struct range *last = list->count ? (struct range *)list->items + list->count - 1 : NULL;
    if (last && (last->end == range.start || last->start == range.end))
        *last = (struct range){ lesser(last->start, range.start), greater(last->end, range.end) };
    else
        list_push(list, &range, sizeof range);
}

static void remove_range(struct list *list, struct range gone)
{
    for (size_t i = list->count; i--;) {
        struct range *ranges = list->items;
        struct range range = ranges[i];
        if (range.end <= gone.start || gone.end <= range.start)
            continue;
        ranges[i] = ranges[--list->count];
        struct range remains[] = { { range.start, gone.start }, { gone.end, range.end } };
        for (size_t side = 0; side < COUNT_OF(remains); side++)
            if (remains[side].start < remains[side].end)
                list_push(list, &remains[side], sizeof range);
    }
}

void allocator_note_mapping(struct range range, bool is_allocators)
{
    LOCK_TABLES;
    remove_range(&mappings, range);
    if (is_allocators)
        add_range(&mappings, range);
}

bool allocator_has_mapped(uintptr_t address)
{
    const struct range *ranges = mappings.items;
    for (size_t i = 0; i < mappings.count; i++)
        if (range_has(ranges[i], address))
            return true;
    return false;
}

const struct list *allocator_mappings(void)
{
    return &mappings;
}

void allocator_note_program_break(struct range range)
{
    LOCK_TABLES;
    if (range.start < range.end)
        add_range(&program_breaks, range);
    else
        remove_range(&program_breaks, (struct range){ range.end, range.start });
}

const struct list *allocator_program_breaks(void)
{
    return &program_breaks;
}
