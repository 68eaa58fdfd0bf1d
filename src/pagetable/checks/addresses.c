#include "base/map.h"
#include "base/scoped.h"
#include "pagetable/checks/checks.h"
#include "pagetable/syndrome.h"

static const struct {
    const char *noun;
    const char *unmapped, *forbidden, *in_device, *not_in_ram; /* Kinds. */
} purposes[] = {
    [USE_ANY] = { "The address", "address-faults", NULL, NULL, NULL },
    [USE_WRITE] = { "The address", "address-faults", "address-read-only", NULL, NULL },
    [USE_STACK] = { "The stack at", "stack-unmapped", "stack-read-only", "stack-in-device",
                    "stack-not-in-ram" },
    [USE_VECTORS] = { "The vector table at", "vectors-unmapped", "vectors-not-executable",
                      "vectors-in-device", "vectors-not-in-ram" },
    [USE_CODE] = { "The code at", "code-unmapped", "code-not-executable", "code-in-device",
                   "code-not-in-ram" },
};

struct use {
    const struct machine *machine;
    struct walk walk;
    enum purpose purpose;
    struct figure subject;
    struct mistakes *mistakes;
};

static struct mistake *add(const struct use *use, enum severity severity, const char *kind)
{
    return mistake_add(use->mistakes, severity, kind, use->walk.address);
}

static void report_fault(const struct use *use)
{
    static const char *const fixes[] = {
        [WALK_OUT_OF_RANGE] = "Lower TCR.TnSZ until the range has this address, or correct the address.",
        [WALK_HALF_UNUSABLE] = "Set up that TTBR and its fields in TCR, or use an address in the other half.",
        [WALK_INVALID_ENTRY] =
            "Give that entry a valid descriptor, and make sure that this is the table that you filled.",
        [WALK_ADDRESS_SIZE_FAULT] = "Correct that address, or raise the physical size in TCR.",
        [WALK_ACCESS_FLAG_FAULT] = "Set AF (bit 10) in that entry.",
        [WALK_LEAVES_DUMP] = "Correct the pointer to that table, or dump more memory.",
    };
    SCOPED(drop_memory) char *cause = walk_failure(use->machine, &use->walk);
    enum walk_outcome outcome = use->walk.outcome;
    struct mistake *mistake =
        mistake_add(use->mistakes, SEVERITY_ERROR, purposes[use->purpose].unmapped, hash_text(0, cause));
    mistake_problem(mistake, "%s %s: %s.", use->subject.text,
                    outcome == WALK_LEAVES_DUMP         ? "cannot be translated"
                    : outcome == WALK_ACCESS_FLAG_FAULT ? "faults"
                                                        : "is not mapped",
                    cause);
    mistake_fix(mistake, "%s", fixes[outcome]);
}

static void check_permission(const struct use *use)
{
    const struct walk *walk = &use->walk;
    const char *kind = purposes[use->purpose].forbidden;
    if (use->purpose >= USE_VECTORS && !(walk->attributes.privileged & ACCESS_EXECUTE)) {
        struct mistake *mistake = add(use, SEVERITY_ERROR, kind);
        mistake_problem(mistake, "%s is not executable (permission fault, level %u): %s.", use->subject.text,
                        walk->level,
                        why_not_executable(&use->machine->regime,
                                           walk->steps[walk->step_count - 1].descriptor.value, walk->limits));
        mistake_fix(mistake, "Clear that bit%s.",
                    walk->attributes.privileged & ACCESS_WRITE
                        ? "; code is also best mapped read-only, with AP[2] (bit 7)"
                        : "");
    } else if (kind && use->purpose < USE_VECTORS && !(walk->attributes.privileged & ACCESS_WRITE)) {
        struct mistake *mistake = add(use, SEVERITY_ERROR, kind);
        mistake_problem(mistake, "%s is read-only (permission fault, level %u).", use->subject.text,
                        walk->level);
        mistake_fix(mistake,
                    "Clear AP[2] (bit 7) in its descriptor, and APTable[1] (bit 62) in the tables above.");
    }
}

static void check_memory(const struct use *use)
{
    const struct walk *walk = &use->walk;
    bool is_stack = use->purpose == USE_STACK;
    if (memory_type_is_device(walk->attributes.type)) {
        struct mistake *mistake =
            add(use, is_stack ? SEVERITY_WARNING : SEVERITY_ERROR, purposes[use->purpose].in_device);
        mistake_problem(mistake, "%s is in device memory: attribute %u of MAIR is %s. %s", use->subject.text,
                        walk->attributes.type_index, memory_type_name(walk->attributes.type).text,
                        is_stack ? "Every unaligned access there faults."
                                 : "The processor may refuse to fetch from it.");
        mistake_fix(mistake,
                    "Give it an AttrIndx (bits 4:2) whose byte of MAIR is normal memory, such as 0xff.");
    }
    if (!machine_may_have_ram(use->machine, walk->physical)) {
        struct mistake *mistake = add(use, SEVERITY_ERROR, purposes[use->purpose].not_in_ram);
        mistake_problem(mistake, "%s is mapped to 0x%" PRIx64 ", where there is no RAM.", use->subject.text,
                        walk->physical);
        mistake_fix(mistake, "Correct the address in its descriptor.");
    }
}

bool check_address(const struct machine *machine, uint64_t address, enum purpose purpose,
                   struct mistakes *mistakes)
{
    struct use use = { machine, walk_address(machine, address),
                       purpose == USE_STARTING_CODE ? USE_CODE : purpose, .mistakes = mistakes };
    use.subject = figure_of("%s 0x%" PRIx64, purposes[use.purpose].noun, address);
    size_t errors = mistakes_count(mistakes, SEVERITY_ERROR);
    if (use.walk.outcome != WALK_MAPPED)
        report_fault(&use);
    if (use.walk.outcome != WALK_MAPPED && use.walk.outcome != WALK_ACCESS_FLAG_FAULT)
        return false;
    /* Code in the upper half cannot be running with the MMU off. */
    if (purpose == USE_STARTING_CODE && !use.walk.half->number && use.walk.physical != address) {
        struct mistake *mistake = add(&use, SEVERITY_ERROR, "code-not-identity-mapped");
        mistake_problem(
            mistake,
            "%s is not identity-mapped: once the MMU is on, the next instruction comes from 0x%" PRIx64 ".",
            use.subject.text, use.walk.physical);
        mistake_fix(mistake, "Map the code that turns the MMU on to its own physical address.");
    }
    check_permission(&use);
    if (use.purpose >= USE_STACK)
        check_memory(&use);
    return use.walk.outcome == WALK_MAPPED && errors == mistakes_count(mistakes, SEVERITY_ERROR);
}

static void check_unprivileged(const struct machine *machine, uint64_t address, unsigned access,
                               struct mistakes *mistakes)
{
    struct walk walk = walk_address(machine, address);
    if (walk.attributes.unprivileged & access)
        return;
    struct mistake *mistake = mistake_add(mistakes, SEVERITY_ERROR, "closed-to-el0", address);
    mistake_problem(
        mistake, "EL0 may not %s 0x%" PRIx64 ": its permissions there are %s (permission fault, level %u).",
        access == ACCESS_READ    ? "read"
        : access == ACCESS_WRITE ? "write"
                                 : "execute",
        address, access_name(walk.attributes.unprivileged).text, walk.level);
    mistake_fix(mistake, "EL0 needs AP[1] (bit 6) set to read, AP[2] (bit 7) clear to write, and UXN (bit "
                         "54) clear to execute.");
}

void check_abort(const struct machine *machine, uint64_t esr, uint64_t address, struct mistakes *mistakes)
{
    struct abort abort = syndrome_abort(esr);
    if (!abort.access)
        return;
    bool is_from_el0 = abort.is_from_lower_level && regime_has_el0(&machine->regime);
    enum purpose purpose = is_from_el0 || abort.access == ACCESS_READ ? USE_ANY
                           : abort.access == ACCESS_WRITE             ? USE_WRITE
                                                                      : USE_CODE;
    SCOPED(drop_mistakes) struct mistakes found = { 0 };
    if (check_address(machine, address, purpose, &found) && is_from_el0)
        check_unprivileged(machine, address, abort.access, &found);
    bool is_explained = mistakes_count(&found, SEVERITY_ERROR);
    mistakes_merge(mistakes, &found);
    if (is_explained || !abort.is_mmu_fault)
        return;
    struct mistake *mistake = mistake_add(mistakes, SEVERITY_WARNING, "fault-not-in-tables", 0);
    mistake_problem(mistake,
                    "The syndrome is of an MMU fault at 0x%" PRIx64
                    ", but these tables allow that access. They may have changed since, or the processor saw "
                    "older ones, or PSTATE.PAN was set.",
                    address);
    mistake_fix(
        mistake,
        "After writing the tables, run DSB, TLBI, DSB and ISB; clean the cache if walks are not cacheable.");
}
