#include "pagetable/regime.h"

#include "base/error.h"

#include <endian.h>

enum { UPPER_FIELDS = 16, FIFTY_TWO_BITS = 6 };

static bool size_is_possible(const struct half *half)
{
    bool is_64k = half->granule_shift == 16;
    return half->size_code >= (is_64k ? 12U : 16U) && half->size_code <= (is_64k ? 47U : 48U);
}

static void find_root(struct half *half, const struct regime *regime)
{
    half->address_bits = 64 - half->size_code;
    half->first_address = half->number ? UINT64_MAX << half->address_bits : 0;
    for (half->first_level = LAST_LEVEL; half->first_level; half->first_level--)
        if (level_shift(half, half->first_level - 1) >= half->address_bits)
            break;
    half->has_52_bit_outputs = half->granule_shift == 16 && regime->physical_size_code == FIFTY_TWO_BITS;

    uint64_t ttbr = regime->registers.ttbr[half->number];
    uint64_t address = ttbr & bit_mask(47, 1);
    if (half->has_52_bit_outputs)
        address = (address & ~bit_mask(5, 2)) | (uint64_t)bit_field(ttbr, 5, 2) << 48;
    half->stray_root_bits = address % (level_entries(half, half->first_level) * DESCRIPTOR_SIZE);
    half->root = address - half->stray_root_bits;
}

static struct half decode_half(const struct regime *regime, unsigned number)
{
    /* The two fields spell the granules differently. */
    static const unsigned granule_shifts[HALVES][4] = { { 12, 16, 14, 0 }, { 0, 14, 12, 16 } };
    uint64_t tcr = regime->registers.tcr;
    uint64_t fields = tcr >> number * UPPER_FIELDS;
    bool has_el0 = regime_has_el0(regime);
    struct half half = { .number = number,
                         .granule_code = bit_field(fields, 15, 14),
                         .size_code = bit_field(fields, 5, 0),
                         .inner_cache = bit_field(fields, 9, 8),
                         .outer_cache = bit_field(fields, 11, 10),
                         .shareability = bit_field(fields, 13, 12),
                         .ignores_top_byte = bit_is_set(tcr, has_el0 ? 37 + number : 20),
                         .ignores_table_limits = bit_is_set(tcr, has_el0 ? 41 + number : 24) };
    half.granule_shift = granule_shifts[number][half.granule_code];
    if (has_el0 ? bit_is_set(fields, 7) : number)
        half.state = HALF_DISABLED;
    else if (number && !(regime->registers.ttbr[number] & bit_mask(47, 1)))
        half.state = HALF_UNSET;
    else if (!half.granule_shift)
        half.state = HALF_BAD_GRANULE;
    else if (!size_is_possible(&half))
        half.state = HALF_BAD_SIZE;
    else
        find_root(&half, regime);
    return half;
}

struct error *regime_decode(const struct mmu_registers *registers, struct regime *regime)
{
    static const unsigned physical_bits[] = { 32, 36, 40, 42, 44, 48, 52, 48 };
    *regime = (struct regime){ .registers = *registers,
                               .is_enabled = bit_is_set(registers->sctlr, 0),
                               .writable_never_executes = bit_is_set(registers->sctlr, 19),
                               .is_big_endian = bit_is_set(registers->sctlr, 25) };
    bool has_el0 = regime_has_el0(regime);
    if (bit_is_set(registers->tcr, has_el0 ? 59 : 32))
        return error_new(
            "TCR.DS (bit %d) selects the 52-bit table format of FEAT_LPA2, which is not supported%s",
            has_el0 ? 59 : 32, has_el0 ? "" : "; with HCR_EL2.E2H set, leave out --el");
    regime->physical_size_code =
        has_el0 ? bit_field(registers->tcr, 34, 32) : bit_field(registers->tcr, 18, 16);
    regime->physical_bits = physical_bits[regime->physical_size_code];
    regime->sets_access_flag = bit_is_set(registers->tcr, has_el0 ? 39 : 21);
    regime->sets_dirty_state = regime->sets_access_flag && bit_is_set(registers->tcr, has_el0 ? 40 : 22);
    for (unsigned number = 0; number < HALVES; number++)
        regime->halves[number] = decode_half(regime, number);
    return NULL;
}

size_t machine_read(const struct machine *machine, uint64_t address, uint64_t *descriptors, size_t count)
{
    count = dump_read(machine->dump, address, descriptors, count * DESCRIPTOR_SIZE) / DESCRIPTOR_SIZE;
    for (size_t i = 0; i < count; i++)
        descriptors[i] = machine->regime.is_big_endian ? be64toh(descriptors[i]) : le64toh(descriptors[i]);
    return count;
}

const struct physical_range *machine_device_in(const struct machine *machine, uint64_t first, uint64_t last)
{
    VECTOR_EACH (device, &machine->devices)
        if (first <= device->last && last >= device->first)
            return device;
    return NULL;
}

bool machine_may_have_ram(const struct machine *machine, uint64_t address)
{
    if (machine_device_in(machine, address, address))
        return false;
    if (!machine->board)
        return true;
    for (const struct physical_range *ram = machine->board->ram; ram->name; ram++)
        if (address >= ram->first && address <= ram->last)
            return true;
    return false;
}
