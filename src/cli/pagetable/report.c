#include "cli/pagetable/report.h"

#include "base/scoped.h"
#include "pagetable/syndrome.h"
#include "views/format/units.h"

#include <inttypes.h>

static const char *const severities[] = { [SEVERITY_ERROR] = "error", [SEVERITY_WARNING] = "warning" };

/* Always text, since JSON's numbers lose the low bits of an address. */
static void table_hex(struct table_view *table, uint64_t value)
{
    table_text(table, figure_of("0x%" PRIx64, value).text);
}

static void start_section(struct report *report, const char *title)
{
    if (report->format != FORMAT_TEXT)
        return;
    if (report->has_section)
        print_end(report->printer);
    report->has_section = true;
    if (title)
        print_line(report->printer, STYLE_STRONG, "%s:", title);
}

static struct table_view *start_table(const struct report *report, const char *const *columns)
{
    struct table_view *table = table_start(report->printer, report->format, NULL);
    for (; *columns; columns++)
        table_column(table, *columns);
    return table;
}

void report_fields(struct report *report, const char *title, const struct fields *fields)
{
    start_section(report, title);
    struct table_view *table =
        start_table(report, (const char *const[]){ "register", "field", "value", "meaning", NULL });
    VECTOR_EACH (field, fields) {
        table_text(table, field->owner);
        table_text(table, field->name.text);
        table_hex(table, field->value);
        table_text(table, field->meaning);
    }
    table_finish(table);
}

void report_syndrome(struct report *report, uint64_t esr)
{
    SCOPED(drop_fields) struct fields fields = { 0 };
    syndrome_fields(esr, &fields);
    report_fields(report, figure_of("Syndrome 0x%" PRIx64, esr).text, &fields);
    if (report->format == FORMAT_TEXT && syndrome_advice(esr))
        print_wrapped(report->printer, STYLE_PLAIN, "%s", syndrome_advice(esr));
}

static struct figure notes_of(struct attributes attributes)
{
    SCOPED(drop_text) struct text notes = { 0 };
    if (!memory_type_is_device(attributes.type))
        text_format(&notes, ", %s", shareability_names[attributes.shareability]);
    text_add(&notes, attributes.is_global ? "" : ", not global");
    text_add(&notes, attributes.lacks_access_flag ? ", access flag clear" : "");
    return figure_of("%s", notes.length ? notes.bytes + strlen(", ") : "");
}

static void add_attributes(struct table_view *table, const struct regime *regime,
                           struct attributes attributes)
{
    table_text(table, access_name(attributes.privileged).text);
    table_text(table, regime_has_el0(regime) ? access_name(attributes.unprivileged).text : NULL);
    table_text(table, memory_type_name(attributes.type).text);
}

void report_map(struct report *report, const struct regime *regime, const struct regions *regions)
{
    bool is_text = report->format == FORMAT_TEXT;
    start_section(report, "Map");
    if (is_text && !regions->count) {
        print_line(report->printer, STYLE_PLAIN, "Nothing is mapped.");
        return;
    }
    struct figure level = figure_of("el%d", regime->registers.exception_level);
    struct table_view *table = start_table(
        report,
        (const char *const[]){ "virtual", "last", "physical", "size", is_text ? level.text : "privileged",
                               is_text ? "el0" : "unprivileged", "memory", "notes", NULL });
    size_t shown = report->limit && report->limit < regions->count ? report->limit : regions->count;
    for (const struct region *region = regions->items; shown && region < regions->items + shown; region++) {
        table_hex(table, region->first);
        table_hex(table, region->first + region->size - 1);
        table_hex(table, region->physical);
        if (is_text)
            table_text(table, size_name(region->size).text);
        else
            table_size(table, region->size);
        add_attributes(table, regime, region->attributes);
        struct figure notes = notes_of(region->attributes);
        table_text(table, *notes.text ? notes.text : NULL);
    }
    table_finish(table);
    if (is_text && shown < regions->count)
        print_line(report->printer, STYLE_FAINT, "and %s; -n 0 shows all",
                   format_counted(regions->count - shown, "more region").text);
}

static void print_step(struct printer *printer, const struct walk *walk, const struct walk_step *step)
{
    const struct descriptor *descriptor = &step->descriptor;
    print(printer, STYLE_PLAIN, "  level %u  table 0x%" PRIx64 "  entry %-4zu  0x%016" PRIx64 "  ",
          step->level, step->table, step->index, descriptor->value);
    if (descriptor_is_leaf(descriptor))
        print(printer, STYLE_PLAIN, "%s ",
              size_name((uint64_t)1 << level_shift(walk->half, step->level)).text);
    print(printer, STYLE_PLAIN, "%s", descriptor_kind_names[descriptor->kind]);
    if (descriptor_is_leaf(descriptor) || descriptor->kind == DESCRIPTOR_TABLE)
        print(printer, STYLE_PLAIN, " at 0x%" PRIx64, descriptor->output);
    print_end(printer);
}

static void print_walk(struct report *report, const struct machine *machine, const struct walk *walk)
{
    struct printer *printer = report->printer;
    start_section(report,
                  figure_of("Walk of 0x%" PRIx64 ", from TTBR%u", walk->address, walk->half->number).text);
    for (size_t i = 0; i < walk->step_count; i++)
        print_step(printer, walk, &walk->steps[i]);
    print(printer, STYLE_PLAIN, "  ");
    if (walk->outcome != WALK_MAPPED) {
        SCOPED(drop_memory) char *cause = walk_failure(machine, walk);
        print_wrapped(printer, STYLE_BAD, "No translation: %s.", cause);
        return;
    }
    print(printer, STYLE_GOOD, "0x%" PRIx64 " -> 0x%" PRIx64, walk->address, walk->physical);
    print(printer, STYLE_PLAIN, ", EL%d %s", machine->regime.registers.exception_level,
          access_name(walk->attributes.privileged).text);
    if (regime_has_el0(&machine->regime))
        print(printer, STYLE_PLAIN, ", EL0 %s", access_name(walk->attributes.unprivileged).text);
    print_line(printer, STYLE_PLAIN, ", %s", memory_type_name(walk->attributes.type).text);
}

static void add_steps(struct table_view *table, const struct walk *walk)
{
    json_t *steps = json_array();
    for (const struct walk_step *step = walk->steps; step < walk->steps + walk->step_count; step++)
        json_array_append_new(steps, json_pack("{so so so so ss}", "level", json_figure(step->level), "table",
                                               json_sprintf("0x%" PRIx64, step->table), "index",
                                               json_figure(step->index), "descriptor",
                                               json_sprintf("0x%" PRIx64, step->descriptor.value), "kind",
                                               descriptor_kind_names[step->descriptor.kind]));
    table_list(table, steps);
}

static void add_walk(struct table_view *table, const struct machine *machine, const struct walk *walk)
{
    enum { RESULT_COLUMNS = 4 };
    table_hex(table, walk->address);
    table_text(table, walk_outcome_name(walk));
    table_integer(table, walk->level);
    if (walk->outcome == WALK_MAPPED) {
        table_hex(table, walk->physical);
        add_attributes(table, &machine->regime, walk->attributes);
    }
    for (int i = 0; walk->outcome != WALK_MAPPED && i < RESULT_COLUMNS; i++)
        table_text(table, NULL);
    add_steps(table, walk);
}

void report_walks(struct report *report, const struct machine *machine, const uint64_t *addresses,
                  size_t count)
{
    static const char *const columns[] = { "virtual",      "result", "level", "physical", "privileged",
                                           "unprivileged", "memory", "steps", NULL };
    struct table_view *table = report->format == FORMAT_TEXT ? NULL : start_table(report, columns);
    for (size_t i = 0; i < count; i++) {
        struct walk walk = walk_address(machine, addresses[i]);
        if (table)
            add_walk(table, machine, &walk);
        else
            print_walk(report, machine, &walk);
    }
    if (table)
        table_finish(table);
}

static void print_mistake(struct report *report, const struct mistake *mistake)
{
    struct printer *printer = report->printer;
    start_section(report, NULL);
    print(printer, mistake->severity == SEVERITY_ERROR ? STYLE_BAD : STYLE_WARNING,
          "%s: ", severities[mistake->severity]);
    print_continued(printer, STYLE_PLAIN, "%s%s", mistake->problem,
                    mistake->count > 1
                        ? figure_of(" (Likewise %s more.)", format_count(mistake->count - 1).text).text
                        : "");
    print(printer, STYLE_STRONG, "  Fix: ");
    print_wrapped(printer, STYLE_PLAIN, "%s", mistake->fix);
}

static void add_mistake(struct table_view *table, const struct mistake *mistake)
{
    table_text(table, severities[mistake->severity]);
    table_text(table, mistake->kind);
    table_count(table, mistake->count);
    table_text(table, mistake->problem);
    table_text(table, mistake->fix);
}

void report_mistakes(struct report *report, const struct mistakes *mistakes)
{
    static const char *const columns[] = { "severity", "kind", "count", "problem", "fix", NULL };
    struct table_view *table = report->format == FORMAT_TEXT ? NULL : start_table(report, columns);
    for (enum severity severity = SEVERITY_ERROR; severity <= SEVERITY_WARNING; severity++) {
        VECTOR_EACH (mistake, &mistakes->list) {
            if (mistake->severity == severity && table)
                add_mistake(table, mistake);
            else if (mistake->severity == severity)
                print_mistake(report, mistake);
        }
    }
    if (table) {
        table_finish(table);
    } else if (!mistakes->list.count) {
        start_section(report, NULL);
        print_line(report->printer, STYLE_GOOD, "No mistakes found.");
    }
}

void report_unchecked(struct report *report, bool knows_code, bool knows_devices)
{
    if (knows_code && knows_devices)
        return;
    start_section(report, NULL);
    print_line(report->printer, STYLE_FAINT, "Not checked: %s%s%s.", knows_code ? "" : "the code (give --pc)",
               knows_code || knows_devices ? "" : ", ",
               knows_devices ? "" : "peripherals (give --board or --device)");
}
