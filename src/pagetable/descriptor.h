/* One entry of a translation table. */
#pragma once

#include "pagetable/regime.h"

enum descriptor_kind {
    DESCRIPTOR_INVALID,
    DESCRIPTOR_TABLE,
    DESCRIPTOR_BLOCK,
    DESCRIPTOR_PAGE,
    DESCRIPTOR_MISPLACED_BLOCK, /* At a level that has none, so it is invalid too. */
};

enum { BIT_ACCESS_FLAG = 10, BIT_CONTIGUOUS = 52 };

struct descriptor {
    uint64_t value;
    enum descriptor_kind kind;
    uint64_t output;        /* The next table, or the memory. */
    uint64_t stray_bits;    /* Of the address, below its alignment. */
    uint64_t reserved_bits; /* Above the address. */
};

enum access { ACCESS_READ = 1, ACCESS_WRITE = 2, ACCESS_EXECUTE = 4 };

/* Of a block or a page, with all that its tables and the registers take away. */
struct attributes {
    uint8_t privileged, unprivileged; /* Sets of enum access. */
    uint8_t type_index, type;         /* Into MAIR, and from there. */
    uint8_t shareability;
    bool is_global;
    bool lacks_access_flag; /* And the hardware will not set it. */
};

struct descriptor descriptor_decode(const struct half *half, unsigned level, uint64_t value);
/* What a table descriptor forbids in all that lies below it. Those of several levels add up with |. */
uint64_t descriptor_limits(const struct half *half, uint64_t value);
struct attributes descriptor_attributes(const struct regime *regime, uint64_t value, uint64_t limits);
/* Which bit makes it so, as a clause. */
const char *why_not_executable(const struct regime *regime, uint64_t value, uint64_t limits);

static inline bool descriptor_is_leaf(const struct descriptor *descriptor)
{
    return descriptor->kind == DESCRIPTOR_BLOCK || descriptor->kind == DESCRIPTOR_PAGE;
}

static inline bool memory_type_is_device(unsigned type)
{
    return type < 0x10;
}

bool memory_type_is_reserved(unsigned type);

extern const char *const descriptor_kind_names[];
