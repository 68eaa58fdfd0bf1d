/* Remembers a number for each code object, instruction and type that has been seen, by its address.
 *
 * Python reuses addresses, so the deallocators of code objects and of types are wrapped, and forget the
 * number. This is only a cache: any thread reads and writes it without a lock, and an entry may be pushed
 * out. */
#pragma once

#include "runtime/core/support.h"

enum { IDENTITY_SET_BITS = 15, IDENTITY_ADDRESS_SHIFT = 5, INSTRUCTION_REACH = 1 << 16 };

/* An entry has the upper bits of the address in its upper half. */
struct identity_set {
    _Atomic uint64_t entries[2];
};

struct identities {
    struct identity_set sets[1 << IDENTITY_SET_BITS];
    _Atomic uint64_t instructions[INSTRUCTION_REACH / 2];
};

INTERNAL struct identities *identities;

/* Once the interpreter is linked. False if there is no memory. */
bool identities_start(void);
/* For a forked child, whose ledger has none of the numbers. */
void identities_reset(void);

HOT_INLINE struct identity_set *identity_set_of(uintptr_t object)
{
    return &identities->sets[(object >> IDENTITY_ADDRESS_SHIFT) % (1 << IDENTITY_SET_BITS)];
}

/* With the set, the address is known but for bits 3 and 4, and so is enough to tell objects apart. Those bits
 * are in the tag too, since a word that merely lies near a type is not that type. */
HOT_INLINE uint64_t identity_tag(uintptr_t object)
{
    return (object >> (IDENTITY_ADDRESS_SHIFT + IDENTITY_SET_BITS)) << 2 | (object >> 3 & 3);
}

/* 0 if there is none. */
HOT_INLINE uint32_t identity_of(uintptr_t object)
{
    struct identity_set *set = identity_set_of(object);
    uint64_t entry = atomic_load_explicit(&set->entries[0], memory_order_acquire);
    if (unlikely(entry >> 32 != identity_tag(object)))
        entry = atomic_load_explicit(&set->entries[1], memory_order_acquire);
    return likely(entry >> 32 == identity_tag(object)) ? (uint32_t)entry : 0;
}

void identity_remember(uintptr_t object, uint32_t number);

/* The same for an instruction that lies inside its code object, as they do from 3.11. */
HOT_INLINE _Atomic uint64_t *instruction_entry(uintptr_t address)
{
    return &identities->instructions[address % INSTRUCTION_REACH / 2];
}

HOT_INLINE uint32_t identity_of_instruction(uintptr_t address)
{
    uint64_t entry = atomic_load_explicit(instruction_entry(address), memory_order_acquire);
    return likely(entry >> 32 == address / INSTRUCTION_REACH) ? (uint32_t)entry : 0;
}

void identity_remember_instruction(uintptr_t address, uint32_t number);
