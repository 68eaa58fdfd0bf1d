#include "pagetable/descriptor.h"

enum {
    BIT_UNPRIVILEGED = 6,
    BIT_READ_ONLY = 7,
    BIT_NOT_GLOBAL = 11,
    BIT_DIRTY_MODIFIER = 51,
    BIT_PXN = 53,
    BIT_XN = 54,
    BIT_TABLE_PXN = 59,
    BIT_TABLE_XN = 60,
    BIT_TABLE_PRIVILEGED = 61,
    BIT_TABLE_READ_ONLY = 62,
};

const char *const descriptor_kind_names[] = { "invalid", "table", "block", "page", "reserved" };

static enum descriptor_kind kind_of(const struct half *half, unsigned level, uint64_t value)
{
    if (!bit_is_set(value, 0))
        return DESCRIPTOR_INVALID;
    if (bit_is_set(value, 1))
        return level == LAST_LEVEL ? DESCRIPTOR_PAGE : DESCRIPTOR_TABLE;
    bool has_blocks = level == 2 || (level == 1 && (half->granule_shift == 12 || half->has_52_bit_outputs));
    return has_blocks ? DESCRIPTOR_BLOCK : DESCRIPTOR_MISPLACED_BLOCK;
}

struct descriptor descriptor_decode(const struct half *half, unsigned level, uint64_t value)
{
    struct descriptor descriptor = { .value = value, .kind = kind_of(half, level, value) };
    if (descriptor.kind == DESCRIPTOR_INVALID || descriptor.kind == DESCRIPTOR_MISPLACED_BLOCK)
        return descriptor;
    bool is_table = descriptor.kind == DESCRIPTOR_TABLE;
    unsigned shift = is_table ? half->granule_shift : level_shift(half, level);
    descriptor.output = value & bit_mask(47, shift);
    if (half->has_52_bit_outputs)
        descriptor.output |= (uint64_t)bit_field(value, 15, 12) << 48;
    descriptor.stray_bits = value & bit_mask(shift - 1, half->has_52_bit_outputs ? 16 : 12);
    descriptor.reserved_bits = value & bit_mask(is_table ? 50 : 49, 48);
    return descriptor;
}

uint64_t descriptor_limits(const struct half *half, uint64_t value)
{
    return half->ignores_table_limits ? 0 : value & bit_mask(BIT_TABLE_READ_ONLY, BIT_TABLE_PXN);
}

static bool is_writable(const struct regime *regime, uint64_t value, uint64_t limits)
{
    bool is_merely_clean = regime->sets_dirty_state && bit_is_set(value, BIT_DIRTY_MODIFIER);
    return (!bit_is_set(value, BIT_READ_ONLY) || is_merely_clean) && !bit_is_set(limits, BIT_TABLE_READ_ONLY);
}

static bool is_open_to_el0(const struct regime *regime, uint64_t value, uint64_t limits)
{
    return regime_has_el0(regime) && bit_is_set(value, BIT_UNPRIVILEGED) &&
           !bit_is_set(limits, BIT_TABLE_PRIVILEGED);
}

const char *why_not_executable(const struct regime *regime, uint64_t value, uint64_t limits)
{
    bool has_el0 = regime_has_el0(regime);
    if (bit_is_set(value, has_el0 ? BIT_PXN : BIT_XN))
        return has_el0 ? "its descriptor has PXN (bit 53) set" : "its descriptor has XN (bit 54) set";
    if (bit_is_set(limits, has_el0 ? BIT_TABLE_PXN : BIT_TABLE_XN))
        return has_el0 ? "a table descriptor above it has PXNTable (bit 59) set"
                       : "a table descriptor above it has XNTable (bit 60) set";
    if (!is_writable(regime, value, limits))
        return NULL;
    if (is_open_to_el0(regime, value, limits))
        return "AP[1] (bit 6) lets EL0 write it, and EL1 never executes such memory";
    return regime->writable_never_executes ? "it is writable while SCTLR.WXN (bit 19) is set" : NULL;
}

struct attributes descriptor_attributes(const struct regime *regime, uint64_t value, uint64_t limits)
{
    unsigned index = bit_field(value, 4, 2);
    unsigned data = ACCESS_READ | (is_writable(regime, value, limits) ? ACCESS_WRITE : 0);
    unsigned unprivileged = is_open_to_el0(regime, value, limits) ? data : 0;
    if (regime_has_el0(regime) && !bit_is_set(value, BIT_XN) && !bit_is_set(limits, BIT_TABLE_XN) &&
        !(regime->writable_never_executes && (unprivileged & ACCESS_WRITE)))
        unprivileged |= ACCESS_EXECUTE;
    return (struct attributes){
        .privileged = (uint8_t)(data | (why_not_executable(regime, value, limits) ? 0 : ACCESS_EXECUTE)),
        .unprivileged = (uint8_t)unprivileged,
        .type_index = (uint8_t)index,
        .type = (uint8_t)(regime->registers.mair >> 8 * index),
        .shareability = (uint8_t)bit_field(value, 9, 8),
        .is_global = !regime_has_el0(regime) || !bit_is_set(value, BIT_NOT_GLOBAL),
        .lacks_access_flag = !bit_is_set(value, BIT_ACCESS_FLAG) && !regime->sets_access_flag,
    };
}

bool memory_type_is_reserved(unsigned type)
{
    /* Bit 0 of a device type, and these three normal ones, belong to FEAT_XS and FEAT_MTE2. */
    if (memory_type_is_device(type))
        return type & 2;
    return !(type & 0xf) && type != 0x40 && type != 0xa0 && type != 0xf0;
}
