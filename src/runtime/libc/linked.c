#include "runtime/libc/linked.h"

struct linked linked;

void linked_adopt(const struct patch_set *set, uintptr_t bias)
{
    linked.primary = set->primary ? set->primary : linked.primary;
    linked.secondary = set->secondary ? set->secondary : linked.secondary;
    linked.heap_is_among_roots |= set->secondary == PATCHED_UNKNOWN || set->primary == PATCHED_MUSL;
    for (const struct patch_part *part = patch_set_parts(set); part < patch_set_parts(set) + set->part_count;
         part++) {
        uintptr_t offset = part->kind == PART_STORAGE ? 0 : bias;
        list_push(&linked.parts[part->kind], &(struct range){ part->start + offset, part->end + offset },
                  sizeof(struct range));
    }
    for (enum part_kind kind = 0; set->part_count && kind < PART_KINDS; kind++) {
        list_sort(&linked.parts[kind], sizeof(struct range));
        struct range *ranges = linked.parts[kind].items;
        /* Each now reaches as far as any before it, which makes them searchable. */
        for (size_t i = 1; i < linked.parts[kind].count; i++)
            ranges[i].end = greater(ranges[i].end, ranges[i - 1].end);
    }
}

bool linked_has_part(enum part_kind kind, uintptr_t address)
{
    size_t rank = list_rank(&linked.parts[kind], sizeof(struct range), address);
    return rank && range_has(((const struct range *)linked.parts[kind].items)[rank - 1], address);
}

bool linked_is_systems(uintptr_t address)
{
    return linked_has_part(PART_CODE, address) || linked_has_part(PART_LOADER, address);
}

const char *linked_name(enum patched_allocator kind)
{
    static const char names[][12] = {
        [PATCHED_NOTHING] = "none",      [PATCHED_GLIBC] = "glibc",       [PATCHED_MUSL] = "musl",
        [PATCHED_JEMALLOC] = "jemalloc", [PATCHED_TCMALLOC] = "tcmalloc", [PATCHED_MIMALLOC] = "mimalloc",
        [PATCHED_UNKNOWN] = "its own",
    };
    return names[kind];
}
