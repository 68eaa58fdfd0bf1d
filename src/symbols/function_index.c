#include "symbols/function_index.h"

#include "base/scoped.h"
#include "symbols/demangle.h"
#include "symbols/types/entries.h"
#include "symbols/types/spelling.h"

enum { MOST_SEARCHED_ENTRIES = 500000 };

static uint64_t key_of(const char *name, size_t unit)
{
    return hash_text(unit, name);
}

static void add_name(struct function_index *index, uint64_t key)
{
    uint64_t *known = map_slot(&index->by_name, key);
    *known = *known ? *known : index->functions.count;
}

static void index_scope(struct function_index *index, Dwarf_Die scope, size_t unit, unsigned depth)
{
    EACH_CHILD (entry, scope) {
        index->entries_seen++;
        int tag = entry_tag(entry);
        if (tag == DW_TAG_namespace && depth < LONGEST_TYPE_CHAIN)
            index_scope(index, entry, unit, depth + 1);
        if (tag != DW_TAG_subprogram || entry_has(entry, DW_AT_declaration))
            continue;
        const char *symbol = entry_text(entry, DW_AT_linkage_name);
        const char *name = symbol ? symbol : entry_name(entry);
        VECTOR_PUSH(&index->functions, (struct debug_function){ entry, unit });
        add_name(index, key_of(name, unit));
        add_name(index, key_of(name, SIZE_MAX));
    }
}

static void index_unit(struct function_index *index, struct debug_info *info, size_t unit)
{
    if (!(*map_slot(&index->indexed_units, unit))++)
        index_scope(index, debug_info_unit(info, unit), unit, 0);
}

struct debug_function function_index_find(struct function_index *index, struct debug_info *info,
                                          const char *symbol, size_t near)
{
    SCOPED(drop_memory) char *name = xstrndup(symbol, strcspn(symbol, ".@"));
    /* GCC describes a static C++ function by its plain name alone. */
    SCOPED(drop_memory) char *readable = readable_name(symbol);
    readable[spelling_span(readable, "(")] = '\0';
    index_unit(index, info, near);
    uint64_t found = map_get(&index->by_name, key_of(name, near));
    found = found ? found : map_get(&index->by_name, key_of(spelling_last_part(readable), near));
    while (!found && !(found = map_get(&index->by_name, key_of(name, SIZE_MAX))) &&
           index->next_unit < debug_info_unit_count(info) && !function_index_is_partial(index))
        index_unit(index, info, index->next_unit++);
    return found ? index->functions.items[found - 1] : (struct debug_function){ 0 };
}

bool function_index_is_partial(const struct function_index *index)
{
    return index->entries_seen > MOST_SEARCHED_ENTRIES;
}

void function_index_clear(struct function_index *index)
{
    free(index->functions.items);
    map_clear(&index->by_name);
    map_clear(&index->indexed_units);
}
