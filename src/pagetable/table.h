/* A table that has been read, and how it was reached. */
#pragma once

#include "pagetable/descriptor.h"
#include "pagetable/names.h"

#include <inttypes.h>

struct translation_table {
    const struct half *half;
    unsigned level;
    uint64_t address;
    uint64_t first_virtual;
    uint64_t limits;
    const uint64_t *entries;
    size_t count;
    const struct translation_table *parent; /* NULL for the root. */
    size_t parent_index;
    bool is_unreached; /* The hardware goes elsewhere; this is where it was meant to go. */
};

static inline uint64_t table_virtual(const struct translation_table *table, size_t index)
{
    return table->first_virtual + ((uint64_t)index << level_shift(table->half, table->level));
}

static inline struct descriptor table_descriptor(const struct translation_table *table, size_t index)
{
    return descriptor_decode(table->half, table->level, table->entries[index]);
}

static inline struct figure table_entry_name(const struct translation_table *table, size_t index)
{
    return figure_of("Entry %zu of the level %u table at 0x%" PRIx64 " (0x%" PRIx64 ")", index, table->level,
                     table->address, table->entries[index]);
}

/* What points to it. */
static inline struct figure table_pointer_name(const struct translation_table *table)
{
    return table->parent ? table_entry_name(table->parent, table->parent_index)
                         : figure_of("TTBR%u", table->half->number);
}
