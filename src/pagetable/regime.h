/* A stage 1 translation regime: what its registers say about the shape of its tables. */
#pragma once

#include "pagetable/bits.h"
#include "pagetable/boards.h"
#include "pagetable/dump.h"

enum { LAST_LEVEL = 3, DESCRIPTOR_SIZE = 8, HALVES = 2 };

struct mmu_registers {
    int exception_level; /* 2 and 3 have one half, and no unprivileged access. */
    uint64_t tcr, ttbr[HALVES], mair, sctlr;
};

enum half_state {
    HALF_IN_USE,
    HALF_DISABLED,
    HALF_UNSET, /* Enabled, but TTBR1 is 0. */
    HALF_BAD_GRANULE,
    HALF_BAD_SIZE,
};

/* The addresses that go through TTBR0, or TTBR1. */
struct half {
    unsigned number;
    enum half_state state;
    unsigned granule_code, size_code; /* TGn and TnSZ. */
    unsigned granule_shift;           /* 0 if the code is reserved. */
    unsigned inner_cache, outer_cache, shareability;
    bool ignores_top_byte, ignores_table_limits;

    /* Only if it is in use. */
    unsigned address_bits;
    unsigned first_level;
    uint64_t first_address;
    uint64_t root;
    uint64_t stray_root_bits; /* Of TTBR, below the table's alignment. */
    bool has_52_bit_outputs;
};

struct regime {
    struct mmu_registers registers;
    struct half halves[HALVES];
    unsigned physical_size_code, physical_bits;
    bool sets_access_flag, sets_dirty_state;
    bool is_enabled, writable_never_executes, is_big_endian;
};

/* All that is known of the system. */
struct machine {
    struct regime regime;
    const struct dump *dump;
    const struct board *board; /* Or NULL. */
    VECTOR(struct physical_range) devices;
};

/* Fails for formats that are not supported. */
struct error *regime_decode(const struct mmu_registers *registers, struct regime *regime);

static inline bool regime_has_el0(const struct regime *regime)
{
    return regime->registers.exception_level == 1;
}

/* An entry at this level covers 2 to the power of this many bytes. */
static inline unsigned level_shift(const struct half *half, unsigned level)
{
    return half->granule_shift + (LAST_LEVEL - level) * (half->granule_shift - 3);
}

static inline size_t level_entries(const struct half *half, unsigned level)
{
    return (size_t)1 << (level == half->first_level ? half->address_bits - level_shift(half, level)
                                                    : half->granule_shift - 3);
}

/* Returns how many of the descriptors the dump has. */
size_t machine_read(const struct machine *machine, uint64_t address, uint64_t *descriptors, size_t count);
/* The first peripherals among these addresses, or NULL. */
const struct physical_range *machine_device_in(const struct machine *machine, uint64_t first, uint64_t last);
/* False only if the board is known, and cannot have memory there. */
bool machine_may_have_ram(const struct machine *machine, uint64_t address);
