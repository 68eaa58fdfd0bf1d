#include "pagetable/checks/checks.h"

enum { USUAL_LEAST_SIZE_CODE = 16, USUAL_GREATEST_SIZE_CODE = 39, RESERVED_SHAREABILITY = 1 };

static void check_root(const struct regime *regime, const struct half *half, struct mistakes *mistakes)
{
    unsigned n = half->number;
    struct figure size = size_name(level_entries(half, half->first_level) * DESCRIPTOR_SIZE);
    if (half->stray_root_bits) {
        struct mistake *mistake = mistake_add(mistakes, SEVERITY_ERROR, "misaligned-ttbr", n);
        mistake_problem(
            mistake,
            "TTBR%u is misaligned: 0x%" PRIx64 " is not a multiple of its table's size, %s. The "
            "processor may drop the low bits, as this check does, and read the table at 0x%" PRIx64 ".",
            n, half->root + half->stray_root_bits, size.text, half->root);
        mistake_fix(mistake, "Align the table to %s, and put its plain address in TTBR%u, with no type bits.",
                    size.text, n);
    }
    if (half->root >> regime->physical_bits) {
        struct mistake *mistake = mistake_add(mistakes, SEVERITY_ERROR, "address-size", n + 1);
        mistake_problem(mistake,
                        "TTBR%u points to 0x%" PRIx64
                        ", outside memory: TCR allows %u bits of physical address.",
                        n, half->root, regime->physical_bits);
        mistake_fix(mistake, "Give TTBR%u the table's physical address, not its virtual one.", n);
    }
}

static void check_half(const struct regime *regime, const struct half *half, struct mistakes *mistakes)
{
    unsigned n = half->number;
    struct mistake *mistake;
    switch (half->state) {
    case HALF_DISABLED:
        return;
    case HALF_UNSET:
        mistake = mistake_add(mistakes, SEVERITY_WARNING, "ttbr1-unset", 0);
        mistake_problem(mistake,
                        "TTBR1 is unset, but enabled: TCR.EPD1 is clear. Any access to a high address, "
                        "even a speculative one, walks whatever lies at physical address 0.");
        mistake_fix(mistake, "Set TCR.EPD1 (bit 23), or point TTBR1 at a table and pass it with --ttbr1.");
        return;
    case HALF_BAD_GRANULE:
        mistake = mistake_add(mistakes, SEVERITY_ERROR, "reserved-granule", n);
        mistake_problem(mistake,
                        "TCR.TG%u has the reserved value %u, so the processor chooses a granule itself.", n,
                        half->granule_code);
        mistake_fix(
            mistake, "%s",
            n ? "Set TG1 (bits 31:30) to 2 for 4 KiB, 1 for 16 KiB or 3 for 64 KiB; TG0's codes differ."
              : "Set TG0 (bits 15:14) to 0 for 4 KiB, 2 for 16 KiB or 1 for 64 KiB.");
        return;
    default:
        break;
    }
    if (half->size_code < USUAL_LEAST_SIZE_CODE || half->size_code > USUAL_GREATEST_SIZE_CODE) {
        bool is_bad = half->state == HALF_BAD_SIZE;
        mistake = mistake_add(mistakes, is_bad ? SEVERITY_ERROR : SEVERITY_WARNING, "address-range", n);
        mistake_problem(mistake, "TCR.T%uSZ is %u, which asks for %u-bit addresses; %s.", n, half->size_code,
                        64 - half->size_code,
                        is_bad ? "no processor has those with this granule"
                               : "only processors with FEAT_LVA or FEAT_TTST have those");
        mistake_fix(mistake, "Set T%uSZ to 64 minus the number of address bits, from 16 to 39.", n);
    }
    if (half->shareability == RESERVED_SHAREABILITY) {
        mistake = mistake_add(mistakes, SEVERITY_ERROR, "reserved-shareability", n + 1);
        mistake_problem(mistake, "TCR.SH%u has the reserved value 1.", n);
        mistake_fix(mistake, "Use 3 for inner shareable, 2 for outer shareable, or 0.");
    }
    if (half->state == HALF_IN_USE)
        check_root(regime, half, mistakes);
}

void check_registers(const struct regime *regime, struct mistakes *mistakes)
{
    for (unsigned number = 0; number < HALVES; number++)
        check_half(regime, &regime->halves[number], mistakes);
    bool has_el0 = regime_has_el0(regime);
    uint64_t reserved = regime->registers.tcr &
                        (has_el0 ? bit_mask(6, 6) | bit_mask(35, 35) : bit_mask(7, 6) | bit_mask(19, 19));
    if (reserved) {
        struct mistake *mistake = mistake_add(mistakes, SEVERITY_WARNING, "reserved-tcr-bits", 0);
        mistake_problem(mistake, "TCR has the reserved bits 0x%" PRIx64 " set.", reserved);
        mistake_fix(mistake, "Clear them; a field may have been shifted to the wrong place.");
    }
    if (regime->physical_size_code == 7) {
        struct mistake *mistake = mistake_add(mistakes, SEVERITY_WARNING, "reserved-physical-size", 0);
        mistake_problem(mistake, "TCR.%s has the reserved value 7; it is taken as 48 bits.",
                        has_el0 ? "IPS" : "PS");
        mistake_fix(mistake, "Copy it from ID_AA64MMFR0_EL1.PARange.");
    }
    if (regime->halves[0].state == HALF_DISABLED && regime->halves[1].state != HALF_IN_USE) {
        struct mistake *mistake = mistake_add(mistakes, SEVERITY_ERROR, "nothing-enabled", 0);
        mistake_problem(mistake, "TCR.EPD0 disables TTBR0, and TTBR1 is not usable, so every access faults.");
        mistake_fix(mistake, "Clear TCR.EPD0 (bit 7).");
    }
    if (!regime->is_enabled) {
        struct mistake *mistake = mistake_add(mistakes, SEVERITY_WARNING, "mmu-off", 0);
        mistake_problem(mistake,
                        "SCTLR.M is clear, so the MMU is off. The tables are checked as if it were on.");
        mistake_fix(mistake, "Set SCTLR.M (bit 0) once the tables are right.");
    }
}
