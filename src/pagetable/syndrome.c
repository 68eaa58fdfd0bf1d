#include "pagetable/syndrome.h"

#include "pagetable/descriptor.h"
#include "pagetable/names.h"

enum {
    CLASS_UNKNOWN = 0x00,
    CLASS_FLOATING_POINT = 0x07,
    CLASS_ILLEGAL_STATE = 0x0e,
    CLASS_SVC = 0x15,
    CLASS_SMC = 0x17,
    CLASS_SYSTEM_REGISTER = 0x18,
    CLASS_LOWER_FETCH = 0x20,
    CLASS_FETCH = 0x21,
    CLASS_PC_ALIGNMENT = 0x22,
    CLASS_LOWER_DATA = 0x24,
    CLASS_DATA = 0x25,
    CLASS_SP_ALIGNMENT = 0x26,
    CLASS_SERROR = 0x2f,
    CLASS_BRK = 0x3c,
    CLASS_COUNT = 0x40,
};

static const char *const classes[CLASS_COUNT] = {
    [0x00] = "unknown reason, such as an undefined instruction",
    [0x01] = "trapped WFI or WFE",
    [0x03] = "trapped MCR or MRC to coprocessor 15",
    [0x04] = "trapped MCRR or MRRC to coprocessor 15",
    [0x05] = "trapped MCR or MRC to coprocessor 14",
    [0x06] = "trapped LDC or STC",
    [0x07] = "trapped floating-point or SIMD instruction",
    [0x08] = "trapped VMRS",
    [0x09] = "trapped pointer authentication instruction",
    [0x0c] = "trapped MRRC to coprocessor 14",
    [0x0d] = "branch to an instruction that is no branch target",
    [0x0e] = "illegal execution state",
    [0x11] = "SVC in AArch32",
    [0x12] = "HVC in AArch32",
    [0x13] = "SMC in AArch32",
    [0x15] = "SVC, a system call",
    [0x16] = "HVC, a hypervisor call",
    [0x17] = "SMC, a secure monitor call",
    [0x18] = "trapped MSR, MRS or system instruction",
    [0x19] = "trapped SVE instruction",
    [0x1a] = "trapped ERET",
    [0x1c] = "failed pointer authentication",
    [0x1d] = "trapped SME instruction",
    [0x1f] = "implementation-defined exception to EL3",
    [0x20] = "instruction abort (prefetch abort) from a lower exception level",
    [0x21] = "instruction abort (prefetch abort) at the same exception level",
    [0x22] = "misaligned program counter",
    [0x24] = "data abort from a lower exception level",
    [0x25] = "data abort at the same exception level",
    [0x26] = "misaligned stack pointer",
    [0x27] = "memory copy or set instruction",
    [0x28] = "floating-point exception in AArch32",
    [0x2c] = "floating-point exception",
    [0x2f] = "SError, an asynchronous abort",
    [0x30] = "breakpoint from a lower exception level",
    [0x31] = "breakpoint at the same exception level",
    [0x32] = "single step from a lower exception level",
    [0x33] = "single step at the same exception level",
    [0x34] = "watchpoint from a lower exception level",
    [0x35] = "watchpoint at the same exception level",
    [0x38] = "BKPT in AArch32",
    [0x3a] = "vector catch in AArch32",
    [0x3c] = "BRK instruction",
};

/* A status is `code`, plus the level if it `has_level`. */
static const struct status {
    unsigned code;
    bool has_level;
    const char *name;
    const char *advice;
} statuses[] = {
    { 0x00, true, "address size fault",
      "A TTBR or a descriptor holds a physical address that is larger than TCR allows." },
    { 0x04, true, "translation fault",
      "The entry for the address at that level is invalid. At level 0, the address may instead be outside "
      "the range that TCR.TnSZ sets, or its half may be disabled." },
    { 0x08, true, "access flag fault", "The block or page descriptor has AF (bit 10) clear." },
    { 0x0c, true, "permission fault",
      "The address is mapped, but AP, PXN or UXN forbids this access. A fetch also fails from memory that "
      "EL0 can write, from writable memory under SCTLR.WXN, and on many cores from device memory." },
    { 0x10, false, "synchronous external abort",
      "The address translated, but nothing answered at the physical address." },
    { 0x11, false, "tag check fault", "The pointer's tag differs from the memory's." },
    { 0x13, false, "external abort on a table walk, level -1", NULL },
    { 0x14, true, "external abort on a table walk",
      "The table of that level is at a physical address where there is no memory." },
    { 0x18, false, "parity or ECC error", NULL },
    { 0x1b, false, "parity or ECC error on a table walk, level -1", NULL },
    { 0x1c, true, "parity or ECC error on a table walk", NULL },
    { 0x21, false, "alignment fault",
      "Device memory allows no unaligned access, and with the MMU off all data is device memory. SCTLR.A "
      "asks for the same check everywhere; -mstrict-align keeps the compiler from making such accesses." },
    { 0x24, true, "granule protection fault on a table walk", NULL },
    { 0x28, false, "granule protection fault", NULL },
    { 0x29, false, "address size fault, level -1", NULL },
    { 0x2b, false, "translation fault, level -1", NULL },
    { 0x30, false, "TLB conflict",
      "A live entry was changed without first making it invalid and flushing the TLB, or a contiguous bit is "
      "wrong." },
    { 0x31, false, "unsupported atomic update of a descriptor", NULL },
    { 0x34, false, "implementation-defined lockdown fault", NULL },
    { 0x35, false, "unsupported exclusive or atomic access",
      "Exclusive and atomic instructions need normal cacheable memory, and so the MMU and the data cache "
      "on." },
};

static unsigned class_of(uint64_t esr)
{
    return bit_field(esr, 31, 26);
}

static bool is_data_abort(uint64_t esr)
{
    return class_of(esr) == CLASS_DATA || class_of(esr) == CLASS_LOWER_DATA;
}

static bool is_abort(uint64_t esr)
{
    return is_data_abort(esr) || class_of(esr) == CLASS_FETCH || class_of(esr) == CLASS_LOWER_FETCH;
}

static const struct status *status_of(uint64_t esr)
{
    unsigned code = bit_field(esr, 5, 0);
    for (const struct status *status = statuses; status < statuses + COUNT_OF(statuses); status++)
        if (status->code == (status->has_level ? code & ~3U : code))
            return status;
    return NULL;
}

struct abort syndrome_abort(uint64_t esr)
{
    if (!is_abort(esr) || bit_is_set(esr, 10))
        return (struct abort){ 0 };
    /* Cache maintenance is reported as a write, whatever it needs. */
    bool writes = bit_is_set(esr, 6) && !bit_is_set(esr, 8);
    return (struct abort){ .access = !is_data_abort(esr) ? ACCESS_EXECUTE
                                     : writes            ? ACCESS_WRITE
                                                         : ACCESS_READ,
                           .is_from_lower_level = class_of(esr) % 2 == 0,
                           .is_mmu_fault = bit_field(esr, 5, 0) < 0x10 };
}

static void add_abort_fields(uint64_t esr, struct fields *fields)
{
    const struct status *status = status_of(esr);
    unsigned code = bit_field(esr, 5, 0);
    fields_add(fields, "ESR", is_data_abort(esr) ? "DFSC" : "IFSC", code, "%s%s",
               status ? status->name : "a reserved status",
               status && status->has_level ? figure_of(", level %u", code % 4).text : "");
    if (is_data_abort(esr))
        fields_add(fields, "ESR", "WnR", bit_is_set(esr, 6), "caused by %s",
                   bit_is_set(esr, 8)   ? "cache maintenance or an address translation instruction"
                   : bit_is_set(esr, 6) ? "a write"
                                        : "a read");
    if (is_data_abort(esr) && bit_is_set(esr, 24))
        fields_add(fields, "ESR", "ISV", 1, "an access of %u bytes, with register %u",
                   1U << bit_field(esr, 23, 22), bit_field(esr, 20, 16));
    if (bit_is_set(esr, 7))
        fields_add(fields, "ESR", "S1PTW", 1, "a stage 2 fault while a stage 1 table was read");
    fields_add(fields, "ESR", "FnV", bit_is_set(esr, 10), "FAR %s the address",
               bit_is_set(esr, 10) ? "does not hold" : "holds");
}

void syndrome_fields(uint64_t esr, struct fields *fields)
{
    unsigned class = class_of(esr);
    fields_add(fields, "ESR", "EC", class, "%s",
               classes[class] ? classes[class] : "a class that memloupe does not know");
    if (is_abort(esr))
        add_abort_fields(esr, fields);
    else if ((class >= CLASS_SVC && class <= CLASS_SMC) || class == CLASS_BRK)
        fields_add(fields, "ESR", "imm16", bit_field(esr, 15, 0), "the instruction's operand");
    else if (class == CLASS_SYSTEM_REGISTER)
        fields_add(fields, "ESR", "ISS", bit_field(esr, 24, 0), "a %s S%u_%u_C%u_C%u_%u, with register %u",
                   bit_is_set(esr, 0) ? "read of" : "write to", bit_field(esr, 21, 20),
                   bit_field(esr, 16, 14), bit_field(esr, 13, 10), bit_field(esr, 4, 1),
                   bit_field(esr, 19, 17), bit_field(esr, 9, 5));
    else if (bit_field(esr, 24, 0))
        fields_add(fields, "ESR", "ISS", bit_field(esr, 24, 0), "details that depend on the class");
}

const char *syndrome_advice(uint64_t esr)
{
    static const char *const advice[CLASS_COUNT] = {
        [CLASS_UNKNOWN] =
            "Just after the MMU is turned on, this means that the code's address maps to other memory.",
        [CLASS_FLOATING_POINT] = "Set CPACR_EL1.FPEN (bits 21:20) to 3, or compile with -mgeneral-regs-only.",
        [CLASS_ILLEGAL_STATE] = "An ERET had an SPSR that names a level or a state which cannot be entered.",
        [CLASS_PC_ALIGNMENT] = "A branch went to an address that is not a multiple of 4; FAR holds it.",
        [CLASS_SP_ALIGNMENT] = "The stack pointer must be a multiple of 16 when it is used.",
        [CLASS_SERROR] =
            "An earlier access, often a write to an address where nothing answers, failed on the bus.",
    };
    const struct status *status = status_of(esr);
    return !is_abort(esr) ? advice[class_of(esr)] : status ? status->advice : NULL;
}
