#include "pagetable/checks/checks.h"

struct entry {
    const struct machine *machine;
    const struct translation_table *table;
    size_t index;
    struct descriptor descriptor;
    struct mistakes *mistakes;
};

/* Naming is slow, and there can be millions of entries with one mistake. */
#define DESCRIBE(entry, mistake, format, ...)                                                            \
    do {                                                                                                 \
        if (mistake)                                                                                     \
            mistake_problem(mistake, "%s" format, table_entry_name((entry)->table, (entry)->index).text, \
                            __VA_ARGS__);                                                                \
    } while (0)

static uint64_t virtual_of(const struct entry *entry)
{
    return table_virtual(entry->table, entry->index);
}

static void check_misplaced_block(const struct entry *entry)
{
    unsigned level = entry->table->level;
    struct mistake *mistake = mistake_add(entry->mistakes, SEVERITY_ERROR, "reserved-type", level);
    DESCRIBE(entry, mistake,
             " has the type bits 0b01 of a block, which are reserved at that level, so 0x%" PRIx64 " faults.",
             virtual_of(entry));
    mistake_fix(
        mistake, "%s",
        level == LAST_LEVEL
            ? "A page has both low bits set: use 0b11. If the table was meant for blocks, lower TCR.TnSZ."
            : "Point it to a table, with 0b11. If the table was meant for a later level, raise TCR.TnSZ.");
}

static void check_output(const struct entry *entry, bool shift_is_wrong)
{
    const struct descriptor *descriptor = &entry->descriptor;
    const struct half *half = entry->table->half;
    const char *noun = descriptor_kind_names[descriptor->kind];
    if (descriptor->stray_bits && !shift_is_wrong) {
        unsigned shift = descriptor->kind == DESCRIPTOR_TABLE ? half->granule_shift
                                                              : level_shift(half, entry->table->level);
        struct mistake *mistake =
            mistake_add(entry->mistakes, SEVERITY_ERROR, "misaligned", descriptor->kind);
        DESCRIBE(entry, mistake, " has a misaligned %s address: its reserved bits 0x%" PRIx64 " are set.",
                 noun, descriptor->stray_bits);
        mistake_fix(mistake, "Such a %s must start at a multiple of 0x%" PRIx64 ": bits %u:12 must be clear.",
                    noun, (uint64_t)1 << shift, shift - 1);
    }
    if (descriptor->reserved_bits) {
        struct mistake *mistake = mistake_add(entry->mistakes, SEVERITY_ERROR, "reserved-bits", 0);
        DESCRIBE(entry, mistake, " has the reserved bits 0x%" PRIx64 " set.", descriptor->reserved_bits);
        mistake_fix(
            mistake,
            "Clear them. A virtual address, or a sign-extended one, may have gone in for a physical one.");
    }
    unsigned bits = entry->machine->regime.physical_bits;
    if (descriptor->output >> bits) {
        struct mistake *mistake = mistake_add(entry->mistakes, SEVERITY_ERROR, "address-size", 0);
        DESCRIBE(entry, mistake,
                 " puts its %s at 0x%" PRIx64 ", outside memory: TCR allows %u bits of physical address.",
                 noun, descriptor->output, bits);
        mistake_fix(mistake,
                    "Correct the address, or raise the physical size in TCR (IPS, or PS above EL1).");
    }
}

static void check_memory_type(const struct entry *entry, struct attributes attributes)
{
    bool is_device = memory_type_is_device(attributes.type);
    if (memory_type_is_reserved(attributes.type)) {
        struct mistake *mistake =
            mistake_add(entry->mistakes, SEVERITY_ERROR, "reserved-memory-type", attributes.type_index);
        DESCRIBE(entry, mistake, " uses attribute %u of MAIR, whose value 0x%02x is reserved.",
                 attributes.type_index, attributes.type);
        mistake_fix(mistake,
                    "Use 0xff for normal memory, 0x44 for uncached memory, and 0x00 or 0x04 for devices.");
    }
    if (is_device && ((attributes.privileged | attributes.unprivileged) & ACCESS_EXECUTE)) {
        struct mistake *mistake = mistake_add(entry->mistakes, SEVERITY_WARNING, "executable-device", 0);
        DESCRIBE(entry, mistake,
                 " makes the device memory at 0x%" PRIx64
                 " executable, so the processor may fetch from it speculatively.",
                 virtual_of(entry));
        mistake_fix(mistake, "Set %s for device memory.",
                    regime_has_el0(&entry->machine->regime) ? "PXN and UXN (bits 53 and 54)" : "XN (bit 54)");
    }
    uint64_t first = entry->descriptor.output;
    uint64_t last = first | bit_mask(level_shift(entry->table->half, entry->table->level) - 1, 0);
    const struct physical_range *device = is_device ? NULL : machine_device_in(entry->machine, first, last);
    if (device) {
        struct mistake *mistake =
            mistake_add(entry->mistakes, SEVERITY_WARNING, "peripheral-as-normal", device->first);
        DESCRIBE(
            entry, mistake,
            " maps %s, at 0x%" PRIx64
            ", as normal memory. Accesses to them may be cached, merged, reordered or made speculatively.",
            device->name, first > device->first ? first : device->first);
        mistake_fix(mistake,
                    "Map 0x%" PRIx64 "-0x%" PRIx64
                    " with an AttrIndx (bits 4:2) whose byte of MAIR is a device type, 0x00 or 0x04.",
                    device->first, device->last);
    }
}

static void check_flags(const struct entry *entry, struct attributes attributes)
{
    if (attributes.lacks_access_flag) {
        struct mistake *mistake = mistake_add(entry->mistakes, SEVERITY_ERROR, "access-flag", 0);
        DESCRIBE(entry, mistake, " has its access flag clear, so the first access to 0x%" PRIx64 " faults.",
                 virtual_of(entry));
        mistake_fix(mistake, "Set AF (bit 10) in every block and page descriptor.");
    }
    if (attributes.shareability == 1 && !memory_type_is_device(attributes.type)) {
        struct mistake *mistake = mistake_add(entry->mistakes, SEVERITY_ERROR, "reserved-shareability", 0);
        DESCRIBE(entry, mistake, " has the reserved value %u in SH (bits 9:8).", attributes.shareability);
        mistake_fix(mistake, "Use 3 for inner shareable, 2 for outer shareable, or 0.");
    }
}

static size_t contiguous_run(const struct translation_table *table)
{
    unsigned granule = table->half->granule_shift;
    return granule == 12 ? 16 : granule == 14 && table->level == LAST_LEVEL ? 128 : 32;
}

/* Invalid entries in the run do no harm by themselves: the hardware never caches them. */
static void check_contiguous(const struct entry *entry)
{
    const struct translation_table *table = entry->table;
    size_t run = contiguous_run(table);
    unsigned shift = level_shift(table->half, table->level);
    size_t start = entry->index - entry->index % run;
    uint64_t first = entry->descriptor.value - ((uint64_t)(entry->index - start) << shift);
    /* The hardware itself may change the access flag and the dirty state; the top bits are software's. */
    uint64_t compared = bit_mask(54, 0) & ~bit_mask(BIT_ACCESS_FLAG, BIT_ACCESS_FLAG) &
                        ~(entry->machine->regime.sets_dirty_state ? bit_mask(7, 7) : 0);
    bool is_sound = (entry->descriptor.output >> shift) % run == entry->index % run && run <= table->count;
    for (size_t i = 0; is_sound && i < run; i++)
        is_sound = !bit_is_set(table->entries[start + i], 0) ||
                   !((table->entries[start + i] ^ (first + ((uint64_t)i << shift))) & compared);
    if (is_sound)
        return;
    struct mistake *mistake = mistake_add(entry->mistakes, SEVERITY_ERROR, "contiguous", 0);
    DESCRIBE(entry, mistake,
             " has the contiguous bit set, but is not one of %zu aligned, consecutive entries with the same "
             "attributes.",
             run);
    mistake_fix(mistake, "Clear bit 52, or make the whole run agree.");
}

void check_entries(const struct machine *machine, const struct translation_table *table,
                   struct mistakes *mistakes)
{
    /* That one mistake scrambles the low bits, and its echoes would bury it. */
    bool shift_is_wrong = check_shift(table, mistakes);
    for (size_t index = 0; index < table->count; index++) {
        struct entry entry = { machine, table, index, table_descriptor(table, index), mistakes };
        if (entry.descriptor.kind == DESCRIPTOR_MISPLACED_BLOCK)
            check_misplaced_block(&entry);
        check_output(&entry, shift_is_wrong && descriptor_is_leaf(&entry.descriptor));
        if (!descriptor_is_leaf(&entry.descriptor) || shift_is_wrong)
            continue;
        struct attributes attributes =
            descriptor_attributes(&machine->regime, entry.descriptor.value, table->limits);
        check_flags(&entry, attributes);
        check_memory_type(&entry, attributes);
        if (bit_is_set(entry.descriptor.value, BIT_CONTIGUOUS))
            check_contiguous(&entry);
    }
}
