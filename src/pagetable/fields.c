#include "pagetable/fields.h"

#include "base/text.h"

#include <inttypes.h>

enum { MEMORY_TYPES = 8 };

void fields_add(struct fields *fields, const char *owner, const char *name, uint64_t value,
                const char *format, ...)
{
    VECTOR_PUSH(fields,
                (struct register_field){ owner, figure_of("%s", name), value, FORMAT_ARGUMENTS(format) });
}

void drop_fields(struct fields *fields)
{
    VECTOR_EACH (field, fields)
        free(field->meaning);
    free(fields->items);
}

static void add_half(const struct half *half, struct fields *fields)
{
    static const char *const caches[] = { "non-cacheable", "write-back", "write-through",
                                          "write-back, no write-allocate" };
    unsigned n = half->number;
    if (half->state == HALF_DISABLED || half->state == HALF_UNSET) {
        fields_add(fields, "TCR", figure_of("EPD%u", n).text, half->state == HALF_DISABLED, "TTBR%u is %s", n,
                   half->state == HALF_DISABLED ? "disabled" : "enabled");
        return;
    }
    uint64_t span = UINT64_MAX >> half->size_code;
    fields_add(fields, "TCR", figure_of("T%uSZ", n).text, half->size_code,
               "%u-bit addresses, 0x%" PRIx64 "-0x%" PRIx64, 64 - half->size_code, n ? ~span : 0,
               n ? UINT64_MAX : span);
    fields_add(fields, "TCR", figure_of("TG%u", n).text, half->granule_code, "%s granule",
               half->granule_shift ? size_name((uint64_t)1 << half->granule_shift).text : "reserved");
    fields_add(fields, "TCR", figure_of("IRGN%u", n).text, half->inner_cache, "walks are inner %s",
               caches[half->inner_cache]);
    fields_add(fields, "TCR", figure_of("ORGN%u", n).text, half->outer_cache, "walks are outer %s",
               caches[half->outer_cache]);
    fields_add(fields, "TCR", figure_of("SH%u", n).text, half->shareability, "walks are %s",
               shareability_names[half->shareability]);
    if (half->ignores_top_byte)
        fields_add(fields, "TCR", figure_of("TBI%u", n).text, 1, "the top byte of an address is ignored");
    if (half->ignores_table_limits)
        fields_add(fields, "TCR", figure_of("HPD%u", n).text, 1,
                   "table descriptors do not limit permissions");
}

static void add_root(const struct regime *regime, const struct half *half, struct fields *fields)
{
    const char *owner = half->number ? "TTBR1" : "TTBR0";
    uint64_t ttbr = regime->registers.ttbr[half->number];
    if (half->state == HALF_IN_USE)
        fields_add(fields, owner, "BADDR", half->root + half->stray_root_bits,
                   "a level %u table of %zu entries, %s each", half->first_level,
                   level_entries(half, half->first_level),
                   size_name((uint64_t)1 << level_shift(half, half->first_level)).text);
    else if (half->state != HALF_DISABLED)
        fields_add(fields, owner, "BADDR", ttbr & bit_mask(47, 1), "%s",
                   half->state == HALF_UNSET ? "unset" : "not usable with this TCR");
    if (half->state == HALF_IN_USE && ttbr >> 48)
        fields_add(fields, owner, "ASID", ttbr >> 48, "the address space's number");
}

static void add_memory_types(uint64_t mair, struct fields *fields)
{
    for (unsigned index = 0; index < MEMORY_TYPES; index++, mair >>= 8) {
        bool is_rest = !mair && index < MEMORY_TYPES - 1;
        fields_add(fields, "MAIR", figure_of("Attr%u%s", index, is_rest ? "-7" : "").text, mair & 0xff, "%s",
                   memory_type_name(mair & 0xff).text);
        if (is_rest)
            return;
    }
}

static void add_controls(uint64_t sctlr, struct fields *fields)
{
    static const struct {
        unsigned bit;
        const char *name, *when_set, *when_clear;
    } controls[] = {
        { 0, "M", "the MMU is on", "the MMU is off" },
        { 1, "A", "unaligned accesses fault", NULL },
        { 2, "C", "the data cache is on", "the data cache is off" },
        { 12, "I", "the instruction cache is on", "the instruction cache is off" },
        { 19, "WXN", "writable memory is never executable", NULL },
        { 25, "EE", "tables are big-endian", NULL },
    };
    for (size_t i = 0; i < COUNT_OF(controls); i++) {
        bool is_set = bit_is_set(sctlr, controls[i].bit);
        if (is_set || controls[i].when_clear)
            fields_add(fields, "SCTLR", controls[i].name, is_set, "%s",
                       is_set ? controls[i].when_set : controls[i].when_clear);
    }
}

void regime_fields(const struct regime *regime, struct fields *fields)
{
    unsigned halves = regime_has_el0(regime) ? HALVES : 1;
    for (unsigned number = 0; number < halves; number++)
        add_half(&regime->halves[number], fields);
    fields_add(fields, "TCR", regime_has_el0(regime) ? "IPS" : "PS", regime->physical_size_code,
               "%u-bit physical addresses", regime->physical_bits);
    if (regime->sets_access_flag)
        fields_add(fields, "TCR", "HA", 1, "the hardware sets access flags, if it has FEAT_HAFDBS");
    if (regime->sets_dirty_state)
        fields_add(fields, "TCR", "HD", 1, "the hardware makes entries with DBM writable");
    for (unsigned number = 0; number < halves; number++)
        add_root(regime, &regime->halves[number], fields);
    add_memory_types(regime->registers.mair, fields);
    add_controls(regime->registers.sctlr, fields);
}
