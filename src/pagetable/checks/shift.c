/* Finds a table that was filled with `number << shift` for too small a shift. */
#include "base/scoped.h"
#include "base/text.h"
#include "pagetable/checks/checks.h"

enum { LOWEST_ADDRESS_BIT = 12, LOWEST_ATTRIBUTE_BIT = 2, FEWEST_PAGES = 16, FEWEST_FOR_EXACT_FIT = 3 };

struct leaves {
    size_t *items; /* Indices. */
    size_t count, capacity;
};

static uint64_t address_field(const struct translation_table *table, size_t index)
{
    return table->entries[index] & bit_mask(47, LOWEST_ADDRESS_BIT);
}

/* Below bit 12 the number is mixed with the attributes, so the fields agree only to within a page. */
static bool advances_by(const struct translation_table *table, const struct leaves *leaves, unsigned shift)
{
    size_t first = leaves->items[0];
    size_t agreeing = 0;
    bool moves = false;
    VECTOR_EACH (index, leaves) {
        uint64_t advance = address_field(table, *index) - address_field(table, first);
        uint64_t expected = (uint64_t)(*index - first) << shift;
        bool agrees =
            (advance > expected ? advance - expected : expected - advance) < 1 << LOWEST_ADDRESS_BIT;
        agreeing += agrees;
        moves |= agrees && advance;
    }
    /* A few entries may have been written by other code. */
    return moves && agreeing * 10 >= leaves->count * 9;
}

/* For so few entries that their numbers never reach the address field. */
static bool is_exactly_shifted(const struct translation_table *table, const struct leaves *leaves,
                               unsigned shift)
{
    uint64_t common = UINT64_MAX;
    VECTOR_EACH (index, leaves)
        common &= table->entries[*index];
    bool varies = false;
    VECTOR_EACH (index, leaves) {
        if (table->entries[*index] != (common | (uint64_t)*index << shift))
            return false;
        varies |= table->entries[*index] != common;
    }
    return varies && leaves->count >= FEWEST_FOR_EXACT_FIT;
}

static unsigned find_shift(const struct translation_table *table, const struct leaves *leaves)
{
    unsigned right = level_shift(table->half, table->level);
    if (leaves->count < (table->level == LAST_LEVEL ? FEWEST_PAGES : 2))
        return 0;
    for (unsigned shift = LOWEST_ATTRIBUTE_BIT; shift < right; shift++)
        if (is_exactly_shifted(table, leaves, shift))
            return shift;
    for (unsigned shift = right; shift-- > LOWEST_ATTRIBUTE_BIT;)
        if (advances_by(table, leaves, shift))
            return shift;
    return 0;
}

bool check_shift(const struct translation_table *table, struct mistakes *mistakes)
{
    SCOPED(drop_vector) struct leaves leaves = { 0 };
    for (size_t index = 0; index < table->count; index++) {
        struct descriptor descriptor = table_descriptor(table, index);
        if (descriptor_is_leaf(&descriptor))
            VECTOR_PUSH(&leaves, index);
    }
    unsigned shift = find_shift(table, &leaves);
    if (!shift)
        return false;
    unsigned right = level_shift(table->half, table->level);
    const char *noun = table->level == LAST_LEVEL ? "page" : "block";
    size_t example = leaves.items[leaves.count - 1];
    struct mistake *mistake = mistake_add(mistakes, SEVERITY_ERROR, "wrong-shift", shift << 8 | right);
    mistake_problem(
        mistake,
        "The level %u table at 0x%" PRIx64 " has its %s addresses shifted by %u rather than %u. They "
        "are misaligned and land in %s bits: entry %zu (0x%" PRIx64 ") maps 0x%" PRIx64 " to 0x%" PRIx64 ".",
        table->level, table->address, noun, shift, right,
        shift >= LOWEST_ADDRESS_BIT  ? "reserved"
        : right > LOWEST_ADDRESS_BIT ? "attribute and reserved"
                                     : "attribute",
        example, table->entries[example], table_virtual(table, example),
        table_descriptor(table, example).output);
    const struct half *half = table->half;
    SCOPED(drop_text) struct text alternative = { 0 };
    text_add(&alternative, "");
    if (table->level < LAST_LEVEL && shift == level_shift(half, table->level + 1))
        text_format(&alternative,
                    " If it was meant as a level %u table, the walk starts a level too early: raise "
                    "TCR.T%uSZ to %u.",
                    table->level + 1, half->number, 64 - level_shift(half, half->first_level));
    mistake_fix(mistake,
                "A descriptor holds the plain address of its %s %s: write (number << %u) | attributes.%s",
                size_name((uint64_t)1 << right).text, noun, right, alternative.bytes);
    return true;
}
