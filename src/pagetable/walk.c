#include "pagetable/walk.h"

#include <inttypes.h>

static bool is_in_range(const struct half *half, uint64_t address)
{
    uint64_t checked = bit_mask(half->ignores_top_byte ? 55 : 63, half->address_bits);
    return !((address ^ half->first_address) & checked);
}

static enum walk_outcome descend(const struct machine *machine, struct walk *walk)
{
    const struct half *half = walk->half;
    const struct regime *regime = &machine->regime;
    uint64_t table = half->root;
    if (table >> regime->physical_bits)
        return WALK_ADDRESS_SIZE_FAULT;
    for (walk->level = half->first_level;; walk->level++) {
        unsigned shift = level_shift(half, walk->level);
        size_t index = (walk->address >> shift) % level_entries(half, walk->level);
        uint64_t value;
        walk->physical = table;
        if (!machine_read(machine, table + index * DESCRIPTOR_SIZE, &value, 1))
            return WALK_LEAVES_DUMP;
        struct descriptor descriptor = descriptor_decode(half, walk->level, value);
        walk->steps[walk->step_count++] = (struct walk_step){ walk->level, table, index, descriptor };
        if (descriptor.kind != DESCRIPTOR_TABLE && !descriptor_is_leaf(&descriptor))
            return WALK_INVALID_ENTRY;
        if (descriptor.output >> regime->physical_bits)
            return WALK_ADDRESS_SIZE_FAULT;
        if (descriptor_is_leaf(&descriptor)) {
            walk->physical = descriptor.output | (walk->address & bit_mask(shift - 1, 0));
            walk->attributes = descriptor_attributes(regime, value, walk->limits);
            return walk->attributes.lacks_access_flag ? WALK_ACCESS_FLAG_FAULT : WALK_MAPPED;
        }
        walk->limits |= descriptor_limits(half, value);
        table = descriptor.output;
    }
}

struct walk walk_address(const struct machine *machine, uint64_t address)
{
    const struct regime *regime = &machine->regime;
    struct walk walk = { .address = address,
                         .half = &regime->halves[regime_has_el0(regime) && bit_is_set(address, 55)] };
    if (walk.half->state != HALF_IN_USE)
        walk.outcome = WALK_HALF_UNUSABLE;
    else if (!is_in_range(walk.half, address))
        walk.outcome = WALK_OUT_OF_RANGE;
    else
        walk.outcome = descend(machine, &walk);
    return walk;
}

const char *walk_outcome_name(const struct walk *walk)
{
    switch (walk->outcome) {
    case WALK_MAPPED:
        return "mapped";
    case WALK_ADDRESS_SIZE_FAULT:
        return "address size fault";
    case WALK_ACCESS_FLAG_FAULT:
        return "access flag fault";
    case WALK_LEAVES_DUMP:
        return "unknown";
    default:
        return walk->outcome == WALK_HALF_UNUSABLE && walk->half->state != HALF_DISABLED
                   ? "unknown"
                   : "translation fault";
    }
}

char *walk_failure(const struct machine *machine, const struct walk *walk)
{
    static const char *const states[] = { [HALF_DISABLED] = "is disabled by TCR.EPD",
                                          [HALF_UNSET] = "is not set",
                                          [HALF_BAD_GRANULE] = "has a reserved granule",
                                          [HALF_BAD_SIZE] = "has an impossible size" };
    const struct half *half = walk->half;
    const struct walk_step *last = &walk->steps[walk->step_count ? walk->step_count - 1 : 0];
    switch (walk->outcome) {
    case WALK_OUT_OF_RANGE:
        return xasprintf(
            "it is outside the %u-bit range that TCR.T%uSZ gives TTBR%u (translation fault, level 0)",
            half->address_bits, half->number, half->number);
    case WALK_HALF_UNUSABLE:
        return xasprintf("it belongs to TTBR%u, which %s", half->number, states[half->state]);
    case WALK_ADDRESS_SIZE_FAULT:
        return xasprintf("0x%" PRIx64
                         " is beyond the %u bits of physical address that TCR allows (address size "
                         "fault, level %u)",
                         walk->step_count ? last->descriptor.output : half->root,
                         machine->regime.physical_bits, walk->level);
    case WALK_LEAVES_DUMP:
        return xasprintf("its level %u table, at 0x%" PRIx64 ", is outside the dump", walk->level,
                         walk->physical);
    default:
        return xasprintf("entry %zu of the level %u table at 0x%" PRIx64 " %s (%s, level %u)", last->index,
                         last->level, last->table,
                         walk->outcome == WALK_ACCESS_FLAG_FAULT ? "has its access flag clear"
                         : last->descriptor.kind == DESCRIPTOR_INVALID
                             ? "is invalid"
                             : "is a block, which that level cannot have",
                         walk_outcome_name(walk), walk->level);
    }
}
