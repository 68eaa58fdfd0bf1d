#include "analysis/compare/owner_diff.h"

#include "base/scoped.h"
#include "base/sort.h"

uint64_t owner_change_distance(const struct owner_change *change)
{
    uint64_t old = change->retained[SIDE_OLD];
    uint64_t new = change->retained[SIDE_NEW];
    return old > new ? old - new : new - old;
}

static int compare_changes(const void *first, const void *second)
{
    const struct owner_change *a = first;
    const struct owner_change *b = second;
    int order = compare_numbers(owner_change_distance(b), owner_change_distance(a));
    order = order ? order : compare_numbers(b->owner->depth, a->owner->depth);
    return order ? order : strcmp(a->owner->path, b->owner->path);
}

owner_changes owner_changes_find(const struct owner_lists sides[SIDE_COUNT])
{
    owner_changes changes = { 0 };
    SCOPED(map_clear) struct map numbers = { 0 };
    SCOPED(drop_vector) VECTOR(size_t) above = { 0 }; /* For each change; from 1. */
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        VECTOR_EACH (list, &sides[side].lists) {
            SCOPED(drop_memory) size_t *of_row = xcalloc(list->rows.count + 1, sizeof *of_row);
            VECTOR_EACH (row, &list->rows) {
                uint64_t *number = map_slot(
                    &numbers, hash_text(hash_text(of_row[row->above], row->record.step), row->record.scope));
                *number = *number ? *number : changes.count + 1;
                of_row[row - list->rows.items + 1] = *number;
                *VECTOR_REACH(&above, *number - 1) = of_row[row->above];
                struct owner_change *change = VECTOR_REACH(&changes, *number - 1);
                change->owner = change->exists[side] ? change->owner : row;
                change->exists[side] = true;
                change->retained[side] += row->retained;
                change->blocks[side] += row->blocks;
            }
        }
    }
    for (size_t i = 0; i < changes.count; i++) {
        struct owner_change *outer = above.items[i] ? &changes.items[above.items[i] - 1] : NULL;
        const uint64_t *inner = changes.items[i].retained;
        if (outer &&
            outer->retained[SIDE_NEW] - outer->retained[SIDE_OLD] == inner[SIDE_NEW] - inner[SIDE_OLD])
            outer->is_explained = true;
    }
    VECTOR_SORT(&changes, compare_changes);
    return changes;
}
