#include "base/scoped.h"
#include "cli/console.h"
#include "cli/options.h"
#include "cli/pagetable/register_file.h"
#include "cli/pagetable/report.h"
#include "pagetable/checks/checks.h"

enum { EXIT_MISTAKES = 1, DEFAULT_REGIONS = 40, STACK_SLOT = 16 };

struct inspection {
    struct pagetable_options given; /* With the file's registers. Its vectors are the options' own. */
    bool pc_is_running;
    struct dump dump;
    struct machine machine;
    struct regions regions;
    struct mistakes mistakes;
    VECTOR(uint64_t) walks;
};

static void drop_inspection(struct inspection *inspection)
{
    drop_dump(&inspection->dump);
    drop_mistakes(&inspection->mistakes);
    free(inspection->machine.devices.items);
    free(inspection->regions.items);
    free(inspection->walks.items);
}

/* A file's name may have an @ in it too. */
static struct error *add_dump(struct dump *dump, const char *argument)
{
    const char *at = strrchr(argument, '@');
    if (!at || access(argument, F_OK) == 0)
        return dump_add_file(dump, argument, NULL);
    SCOPED(drop_memory) char *path = xstrndup(argument, (size_t)(at - argument));
    struct given_number address = { 0 };
    struct error *error = parse_register(at + 1, &address);
    return error ? error_wrap(error, "--memory %s", argument) : dump_add_file(dump, path, &address.value);
}

static struct error *check_inputs(const struct pagetable_options *given)
{
    const struct {
        bool is_given;
        const char *name;
    } needed[] = { { given->dumps.count, "--memory" },
                   { given->tcr.is_given, "--tcr" },
                   { given->ttbr0.is_given, "--ttbr0" },
                   { given->mair.is_given, "--mair" },
                   { given->sctlr.is_given, "--sctlr" } };
    SCOPED(drop_text) struct text missing = { 0 };
    for (size_t i = 0; i < COUNT_OF(needed); i++)
        if (!needed[i].is_given)
            text_format(&missing, "%s%s", missing.length ? ", " : "", needed[i].name);
    if (missing.length)
        return error_new("pagetable needs %s; see `memloupe help pagetable`", missing.bytes);
    if (given->part == PART_WALK && !given->walks.count && !given->far.is_given && !given->pc.is_given)
        return error_new("--table walk needs an address: --walk, --far or --pc");
    return NULL;
}

static struct error *describe_machine(struct inspection *inspection)
{
    const struct pagetable_options *given = &inspection->given;
    struct machine *machine = &inspection->machine;
    struct error *error = check_inputs(given);
    for (size_t i = 0; i < given->dumps.count && !error; i++)
        error = add_dump(&inspection->dump, given->dumps.items[i]);
    if (error)
        return error;
    machine->dump = &inspection->dump;
    machine->board = given->board;
    VECTOR_EACH (device, &given->devices)
        VECTOR_PUSH(&machine->devices, *device);
    for (size_t i = 0; given->board && given->board->devices[i].name; i++)
        VECTOR_PUSH(&machine->devices, given->board->devices[i]);
    return regime_decode(&(struct mmu_registers){ .exception_level = given->level,
                                                  .tcr = given->tcr.value,
                                                  .ttbr = { given->ttbr0.value, given->ttbr1.value },
                                                  .mair = given->mair.value,
                                                  .sctlr = given->sctlr.value },
                         &machine->regime);
}

static void check_addresses(struct inspection *inspection)
{
    const struct pagetable_options *given = &inspection->given;
    const struct machine *machine = &inspection->machine;
    struct mistakes *mistakes = &inspection->mistakes;
    if (given->pc.is_given) {
        check_address(machine, given->pc.value, inspection->pc_is_running ? USE_CODE : USE_STARTING_CODE,
                      mistakes);
        if (!given->walks.count && !given->far.is_given)
            VECTOR_PUSH(&inspection->walks, given->pc.value);
    }
    if (given->far.is_given) {
        VECTOR_PUSH(&inspection->walks, given->far.value);
        if (given->esr.is_given)
            check_abort(machine, given->esr.value, given->far.value, mistakes);
        else
            check_address(machine, given->far.value, USE_ANY, mistakes);
    }
    if (given->sp.is_given)
        check_address(machine, given->sp.value - STACK_SLOT, USE_STACK, mistakes);
    if (given->vbar.is_given)
        check_address(machine, given->vbar.value, USE_VECTORS, mistakes);
    VECTOR_EACH (address, &given->walks) {
        VECTOR_PUSH(&inspection->walks, *address);
        check_address(machine, *address, USE_ANY, mistakes);
    }
}

static void print_parts(struct report *report, const struct inspection *inspection)
{
    const struct pagetable_options *given = &inspection->given;
    enum pagetable_part part = given->part || report->format == FORMAT_TEXT ? given->part : PART_FINDINGS;
    if (!part || part == PART_REGISTERS) {
        SCOPED(drop_fields) struct fields fields = { 0 };
        regime_fields(&inspection->machine.regime, &fields);
        report_fields(report, "Registers", &fields);
    }
    if (!part || part == PART_MAP)
        report_map(report, &inspection->machine.regime, &inspection->regions);
    if (!part && given->esr.is_given)
        report_syndrome(report, given->esr.value);
    if (!part || part == PART_WALK)
        report_walks(report, &inspection->machine, inspection->walks.items, inspection->walks.count);
    if (!part || part == PART_FINDINGS)
        report_mistakes(report, &inspection->mistakes);
    if (!part)
        report_unchecked(report, given->pc.is_given, inspection->machine.devices.count);
}

static bool wants_only_syndrome(const struct pagetable_options *given)
{
    return given->part == PART_SYNDROME || (given->esr.is_given && !given->part && !given->dumps.count &&
                                            !given->tcr.is_given && !given->walks.count);
}

int command_pagetable(const struct options *options)
{
    SCOPED(drop_printer) struct printer printer = console_printer(stdout);
    struct report report = { .printer = &printer,
                             .format = options->json  ? FORMAT_JSON
                                       : options->csv ? FORMAT_CSV
                                                      : FORMAT_TEXT };
    report.limit = options->limit >= 0            ? (size_t)options->limit
                   : report.format == FORMAT_TEXT ? DEFAULT_REGIONS
                                                  : 0;
    SCOPED(drop_inspection) struct inspection inspection = { .given = options->pagetable };
    struct pagetable_options *given = &inspection.given;
    given->level = given->level ? given->level : 1;
    struct error *error =
        given->registers ? register_file_read(given->registers, given, &inspection.pc_is_running) : NULL;
    if (!error && wants_only_syndrome(given)) {
        if (!given->esr.is_given)
            return console_fail(error_new("--table syndrome needs --esr"), EXIT_USAGE);
        report_syndrome(&report, given->esr.value);
        return console_finish(0);
    }
    if (error || (error = describe_machine(&inspection)))
        return console_fail(error, EXIT_USAGE);
    check_registers(&inspection.machine.regime, &inspection.mistakes);
    if ((error = survey_tables(&inspection.machine, &inspection.regions, &inspection.mistakes)))
        return console_fail(error, EXIT_USAGE);
    check_addresses(&inspection);
    print_parts(&report, &inspection);
    return console_finish(mistakes_count(&inspection.mistakes, SEVERITY_ERROR) ? EXIT_MISTAKES : 0);
}
