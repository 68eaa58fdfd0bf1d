#include "pagetable/checks/pointers.h"

#include "base/scoped.h"
#include "base/text.h"

enum { MOST_NAMED_TABLES = 4 };

bool check_loop(const struct translation_table *table, struct mistakes *mistakes)
{
    const struct translation_table *above = table->parent;
    while (above && above->address != table->address)
        above = above->parent;
    struct mistake *mistake = above && mistakes ? mistake_add(mistakes, SEVERITY_ERROR, "loop", 0) : NULL;
    if (mistake) {
        mistake_problem(mistake,
                        "%s makes a loop: it points back to the level %u table at 0x%" PRIx64
                        ". The map leaves out what lies behind it.",
                        table_pointer_name(table).text, above->level, above->address);
        mistake_fix(mistake,
                    "Point it to a level %u table of its own. If this is a recursive mapping on purpose, "
                    "--walk follows it.",
                    table->level);
    }
    return above;
}

static uint64_t pointer_value(const struct translation_table *table)
{
    return table->parent ? table->parent->entries[table->parent_index] : 0;
}

static size_t first_valid_entry(const struct translation_table *table)
{
    size_t index = 0;
    while (index < table->count && !bit_is_set(table->entries[index], 0))
        index++;
    return index;
}

static bool is_zeroed(const struct translation_table *table)
{
    for (size_t index = 0; index < table->count; index++)
        if (table->entries[index])
            return false;
    return true;
}

static char *advice(const struct translation_table *table, const struct neighbours *neighbours)
{
    struct text text = { 0 };
    uint64_t pointer = pointer_value(table);
    if (bit_is_set(pointer, BIT_ACCESS_FLAG))
        text_add(&text, " If the entry was meant as a block, its low bits must be 0b01, not 0b11.");
    size_t named = table->parent ? 0 : neighbours->tables.count;
    for (size_t i = 0; i < named && i < MOST_NAMED_TABLES; i++)
        text_format(&text, "%s0x%" PRIx64, i ? ", " : " The dump has what look like tables at ",
                    neighbours->tables.items[i]);
    text_add(&text, named > MOST_NAMED_TABLES ? " and more." : named ? "." : "");
    return text_take(&text);
}

static void report_outside(const struct machine *machine, const struct translation_table *table,
                           const char *hint, struct mistakes *mistakes)
{
    bool may_be_ram = machine_may_have_ram(machine, table->address);
    struct mistake *mistake = mistake_add(mistakes, SEVERITY_ERROR, "table-outside-memory", may_be_ram);
    if (!mistake)
        return;
    SCOPED(drop_memory) char *extent = dump_extent(machine->dump);
    mistake_problem(mistake, "%s points to a level %u table at 0x%" PRIx64 ", outside memory: %s%s.",
                    table_pointer_name(table).text, table->level, table->address,
                    may_be_ram ? "the dump has only " : "there is no RAM there", may_be_ram ? extent : "");
    mistake_fix(mistake, "Give it the table's physical address.%s%s",
                may_be_ram ? " If it has that, the dump is truncated or its @ADDRESS is wrong." : "", hint);
}

static void report_empty(const struct machine *machine, const struct translation_table *table,
                         const char *hint, struct mistakes *mistakes)
{
    /* A kernel in the upper half points TTBR0 at zeros between its programs. */
    bool is_needed = !table->parent && !table->half->number && machine->regime.halves[1].state != HALF_IN_USE;
    struct mistake *mistake = mistake_add(mistakes, is_needed ? SEVERITY_ERROR : SEVERITY_WARNING,
                                          "empty-table", table->parent ? 0 : table->half->number + 1);
    if (!mistake)
        return;
    mistake_problem(
        mistake,
        "%s points to an empty level %u table at 0x%" PRIx64 ": %s, so all the %s from 0x%" PRIx64 " fault.",
        table_pointer_name(table).text, table->level, table->address,
        is_zeroed(table) ? "it is all zeros" : "no entry has its valid bit (bit 0) set",
        size_name(table->count << level_shift(table->half, table->level)).text, table->first_virtual);
    mistake_fix(mistake, "Unless that is meant, point it to the table that you filled.%s", hint);
}

static void report_scaled(const struct translation_table *table, const char *target,
                          struct scaled_offset found, struct mistakes *mistakes)
{
    struct mistake *mistake =
        mistake_add(mistakes, SEVERITY_ERROR, "scaled-offset", table->parent ? 0 : table->half->number + 1);
    if (!mistake)
        return;
    bool is_too_far = table->address > found.table;
    uint64_t index = ((is_too_far ? found.table : table->address) - found.base) / DESCRIPTOR_SIZE;
    mistake_problem(mistake,
                    "%s points to 0x%" PRIx64 ", %s. That is 0x%" PRIx64 " + %" PRIu64
                    " * %d, and there is a table at 0x%" PRIx64 " + %" PRIu64 " * %d = 0x%" PRIx64
                    ": %s offset seems to be multiplied by 64 rather than 8.",
                    table_pointer_name(table).text, table->address, target, found.base, index,
                    is_too_far ? 64 : 8, found.base, index, is_too_far ? 8 : 64, found.table,
                    is_too_far ? "the pointer's" : "that table's");
    mistake_fix(mistake,
                "A descriptor takes 8 bytes, not 64, and C scales an index into an array of them by itself. "
                "Point it to 0x%" PRIx64 ", where this check went on.",
                found.table);
}

/* The hardware ignores these bits, and many kernels put attributes there. So they are taken for part of the
 * address only if the entries begin just where they would then begin. */
static void check_low_bits(const struct translation_table *table, size_t first_valid,
                           struct mistakes *mistakes)
{
    uint64_t offset = pointer_value(table) & bit_mask(11, 3);
    if (!offset || offset != first_valid * DESCRIPTOR_SIZE)
        return;
    struct mistake *mistake = mistake_add(mistakes, SEVERITY_ERROR, "misaligned", 0);
    mistake_problem(mistake,
                    "%s points to a misaligned table at 0x%" PRIx64
                    ". The processor ignores the low bits, and takes its first entry for entry %zu.",
                    table_pointer_name(table).text, table->address + offset, first_valid);
    mistake_fix(mistake, "Align the table to %s.", size_name((uint64_t)1 << table->half->granule_shift).text);
}

uint64_t check_pointer(const struct machine *machine, const struct translation_table *table, size_t present,
                       struct neighbours *neighbours, struct mistakes *mistakes)
{
    size_t first_valid = first_valid_entry(table);
    bool is_inside = present && machine_may_have_ram(machine, table->address);
    bool has_entries = is_inside && first_valid < table->count;
    if (has_entries)
        check_low_bits(table, first_valid, mistakes);
    if (has_entries && looks_like_table(table->entries, table->count))
        return table->address;
    neighbours_search(neighbours, machine, table->half);
    struct scaled_offset found;
    if (neighbours_explain(neighbours, table->address, !table->parent, &found)) {
        report_scaled(table,
                      has_entries ? "which does not look like a table"
                      : present   ? "an empty table"
                                  : "outside the memory in the dump",
                      found, mistakes);
        return found.table;
    }
    if (has_entries)
        return table->address;
    SCOPED(drop_memory) char *hint = advice(table, neighbours);
    if (is_inside)
        report_empty(machine, table, hint, mistakes);
    else
        report_outside(machine, table, hint, mistakes);
    return table->address;
}
