#include "pagetable/survey.h"

#include "base/map.h"
#include "base/scoped.h"
#include "pagetable/checks/pointers.h"

/* Tables may be shared, so four of them can map 2^36 pages. Past this many entries, repeats are left out. */
enum { MOST_REPEATED_ENTRIES = 1 << 19 };

struct survey {
    const struct machine *machine;
    struct regions *regions;
    struct mistakes *mistakes;
    struct neighbours neighbours;
    struct map visited; /* By address, level and way of reaching it. */
    struct map checked; /* By address. */
    uint64_t repeated_entries;
};

static bool same_attributes(struct attributes a, struct attributes b)
{
    return a.privileged == b.privileged && a.unprivileged == b.unprivileged && a.type == b.type &&
           a.shareability == b.shareability && a.is_global == b.is_global &&
           a.lacks_access_flag == b.lacks_access_flag;
}

static struct error *add_region(struct regions *regions, struct region region)
{
    struct region *last = regions->count ? &regions->items[regions->count - 1] : NULL;
    if (last && last->first + last->size == region.first && last->physical + last->size == region.physical &&
        same_attributes(last->attributes, region.attributes))
        last->size += region.size;
    else if (regions->count == MOST_REGIONS)
        return error_new(
            "the tables map more than %d separate regions, which is the limit; check the registers",
            MOST_REGIONS);
    else
        VECTOR_PUSH(regions, region);
    return NULL;
}

static struct error *visit(struct survey *survey, struct translation_table table, bool is_checked);

static struct error *visit_entry(struct survey *survey, const struct translation_table *table, size_t index,
                                 bool is_checked)
{
    const struct regime *regime = &survey->machine->regime;
    struct descriptor descriptor = table_descriptor(table, index);
    if (descriptor.output >> regime->physical_bits)
        return NULL;
    if (descriptor.kind == DESCRIPTOR_TABLE)
        return visit(survey,
                     (struct translation_table){ .half = table->half,
                                                 .level = table->level + 1,
                                                 .address = descriptor.output,
                                                 .first_virtual = table_virtual(table, index),
                                                 .limits = table->limits |
                                                           descriptor_limits(table->half, descriptor.value),
                                                 .parent = table,
                                                 .parent_index = index,
                                                 .is_unreached = table->is_unreached },
                     is_checked);
    if (!descriptor_is_leaf(&descriptor) || table->is_unreached)
        return NULL;
    return add_region(survey->regions,
                      (struct region){ table_virtual(table, index), descriptor.output,
                                       (uint64_t)1 << level_shift(table->half, table->level),
                                       descriptor_attributes(regime, descriptor.value, table->limits) });
}

static struct error *truncated(const struct survey *survey, const struct translation_table *table,
                               size_t present)
{
    return error_new("the dump %s is truncated: it ends inside the level %u table at 0x%" PRIx64
                     ", after %zu of its %zu entries; dump more memory",
                     dump_segment_at(survey->machine->dump, table->address)->path, table->level,
                     table->address, present, table->count);
}

static bool may_repeat(struct survey *survey, const struct translation_table *table)
{
    survey->repeated_entries += table->count;
    if (survey->repeated_entries <= MOST_REPEATED_ENTRIES)
        return true;
    struct mistake *mistake = mistake_add(survey->mistakes, SEVERITY_WARNING, "map-incomplete", 0);
    mistake_problem(mistake,
                    "So many entries share the same tables that the map leaves repeats out, from 0x%" PRIx64
                    " on. Each table was still checked.",
                    table->first_virtual);
    mistake_fix(mistake, "If the sharing is meant, use --walk for addresses there.");
    return false;
}

/* With `is_checked`, an earlier visit has reported what is wrong with the pointer to it. */
static struct error *visit(struct survey *survey, struct translation_table table, bool is_checked)
{
    table.count = level_entries(table.half, table.level);
    if (check_loop(&table, is_checked ? NULL : survey->mistakes))
        return NULL;
    uint64_t key = table.address << 3 | table.level << 1 | table.is_unreached;
    bool is_repeat = (*map_slot(&survey->visited, key))++;
    if (is_repeat && (table.is_unreached || !may_repeat(survey, &table)))
        return NULL;

    SCOPED(drop_memory) uint64_t *entries = xcalloc(table.count, sizeof *entries);
    table.entries = entries;
    size_t present = machine_read(survey->machine, table.address, entries, table.count);
    if (present < table.count && dump_segment_at(survey->machine->dump, table.address))
        return truncated(survey, &table, present);
    if (!is_repeat) {
        uint64_t meant =
            check_pointer(survey->machine, &table, present, &survey->neighbours, survey->mistakes);
        /* One mistake would otherwise hide all those behind it. */
        if (meant != table.address) {
            table.address = meant;
            table.is_unreached = true;
            return visit(survey, table, true);
        }
        *map_slot(&survey->checked, table.address) = true;
        check_entries(survey->machine, &table, survey->mistakes);
    }
    struct error *error = NULL;
    for (size_t index = 0; index < present && !error; index++)
        error = visit_entry(survey, &table, index, is_repeat);
    return error;
}

/* When nothing is mapped, the tables that were filled lie where no pointer leads. Any with blocks is taken
 * for level 2, the only one that has them with every granule. */
static void check_lost_tables(const struct survey *survey, const struct half *half)
{
    struct translation_table table = { .half = half,
                                       .level = LAST_LEVEL - 1,
                                       .count = (size_t)1 << (half->granule_shift - 3) };
    SCOPED(drop_memory) uint64_t *entries = xcalloc(table.count, sizeof *entries);
    table.entries = entries;
    VECTOR_EACH (address, &survey->neighbours.tables) {
        table.address = *address;
        if (!map_get(&survey->checked, *address) &&
            machine_read(survey->machine, *address, entries, table.count) == table.count)
            check_shift(&table, survey->mistakes);
    }
}

struct error *survey_tables(const struct machine *machine, struct regions *regions, struct mistakes *mistakes)
{
    struct error *error = NULL;
    for (unsigned number = 0; number < HALVES && !error; number++) {
        const struct half *half = &machine->regime.halves[number];
        if (half->state != HALF_IN_USE || half->root >> machine->regime.physical_bits)
            continue;
        struct survey survey = { .machine = machine, .regions = regions, .mistakes = mistakes };
        error = visit(&survey,
                      (struct translation_table){ .half = half,
                                                  .level = half->first_level,
                                                  .address = half->root,
                                                  .first_virtual = half->first_address },
                      false);
        if (!error && !regions->count)
            check_lost_tables(&survey, half);
        map_clear(&survey.checked);
        drop_neighbours(&survey.neighbours);
        map_clear(&survey.visited);
    }
    if (!error && !regions->count && !mistakes_count(mistakes, SEVERITY_ERROR)) {
        struct mistake *mistake = mistake_add(mistakes, SEVERITY_ERROR, "nothing-mapped", 0);
        mistake_problem(mistake, "The tables map nothing, so every access faults.");
        mistake_fix(
            mistake,
            "Make sure that the dump was taken after they were filled, and that its address is right.");
    }
    return error;
}
