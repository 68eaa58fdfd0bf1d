/* memloupe maps. */
#include "base/scoped.h"
#include "views/format/frames.h"
#include "views/format/units.h"
#include "views/profile/maps_account.h"
#include "views/profile/maps_advice.h"
#include "views/run/notices.h"
#include "views/run/scope.h"

static void add_rows(struct view *view, struct table_view *table, const struct maps_account *account,
                     struct maps_moment moment)
{
    const struct process_record *process = recording_process(view->code.recording, moment.process);
    for (size_t i = 0; i < view_shown(view, account->regions.count); i++) {
        const struct region_record *region = &account->regions.items[i];
        table_integer(table, process->pid);
        table_text(table, region_kind_names[region->kind]);
        table_integer(table, region->resident);
        table_size(table, region->size);
        table_text(table, region->name);
        table_count(table, region->count);
        table_size(table, region->bytes);
        table_text(table, recording_type(view->code.recording, region->type)->name);
        table_stack(table, region->stack);
        table_count(table, moment.time);
        table_size(table, maps_peak_of(process, moment));
    }
}

static void print_amounts(struct printer *printer, enum style style, int64_t resident, uint64_t size)
{
    SCOPED(drop_memory)
    char *amount = xasprintf("%s%s", resident < 0 ? "-" : "",
                             format_size(resident < 0 ? -(uint64_t)resident : (uint64_t)resident).text);
    print(printer, style, "%11s %11s  ", amount, size ? format_size(size).text : "");
}

static void print_kind(struct view *view, const struct maps_account *account, enum region_kind kind)
{
    struct maps_section section = maps_section_of(account, kind);
    if (!section.heading)
        return;
    print_amounts(view->printer, STYLE_STRONG, section.resident, section.size);
    print_line(view->printer, STYLE_STRONG, "%s", section.heading);
    size_t count = section.detail_count;
    for (size_t i = 0; i < view_shown(view, count); i++) {
        print_amounts(view->printer, STYLE_FAINT, section.details[i].resident, section.details[i].size);
        print(view->printer, STYLE_PLAIN, "  ");
        print_maps_detail(view, &section.details[i]);
    }
    if (view_shown(view, count) < count)
        print_line(view->printer, STYLE_FAINT, "%27sand %s more", "", format_count(count - view->limit).text);
}

static void print_account(struct view *view, struct maps_moment moment, bool at_peak, size_t others)
{
    struct recording *recording = view->code.recording;
    SCOPED(drop_maps_account) struct maps_account account = maps_account_read(view, moment, true);
    SCOPED(drop_memory) char *label = process_label(recording, moment.process);
    print_line(view->printer, STYLE_STRONG, "%s, %s", label, format_maps_moment(recording, moment).text);
    print_line(view->printer, STYLE_FAINT, "%11s %11s", "resident", "size");
    for (size_t i = 0; i < MAPS_RESIDENT_KINDS; i++)
        print_kind(view, &account, maps_kinds[i]);
    print_amounts(view->printer, STYLE_STRONG, (int64_t)moment.resident, 0);
    print_line(view->printer, STYLE_STRONG, "In all, by the kernel's count%s",
               maps_is_narrowed(view) ? ", unfiltered" : "");
    print_end(view->printer);
    for (size_t i = MAPS_RESIDENT_KINDS; i < MAPS_KINDS; i++)
        print_kind(view, &account, maps_kinds[i]);
    print_maps_nearness(view, moment, at_peak);
    if (!maps_is_narrowed(view))
        print_maps_advice(view->printer, recording_process(recording, moment.process), account.regions.items,
                          account.regions.count);
    if (others)
        print_line(view->printer, STYLE_PLAIN,
                   "This is the largest of %s with an account; --process chooses another.",
                   format_counted(others + 1, "process").text);
}

static void print_table(struct view *view, const struct maps_moment *moments, size_t count)
{
    static const char *const columns[] = { "pid",   "kind", "resident", "size", "name",         "count",
                                           "bytes", "type", "stack",    "time", "peak_resident" };
    struct table_view *table = table_start(view->printer, view->format, &view->code);
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        table_column(table, columns[i]);
    for (size_t i = 0; i < count; i++) {
        SCOPED(drop_maps_account) struct maps_account account = maps_account_read(view, moments[i], false);
        add_rows(view, table, &account, moments[i]);
    }
    table_finish(table);
}

struct error *view_maps(struct view *view, bool at_peak)
{
    SCOPED(drop_vector) struct maps_moments explained = maps_moments_find(view, at_peak);
    struct maps_moment largest = explained.largest;
    if (!largest.process && !view->filter)
        return error_new("%s", maps_absence);
    if (view->format != FORMAT_TEXT) {
        print_table(view, explained.items, explained.count);
        return NULL;
    }
    if (largest.process)
        print_account(view, largest, at_peak, explained.count - 1);
    else
        print_line(view->printer, STYLE_PLAIN, "No row matches the filters.");
    if (maps_is_narrowed(view))
        print_note(view->printer,
                   "Only mappings, pinned pages and untouched blocks are told apart by site. For "
                   "the live blocks that match, see `memloupe top --sort live`.");
    print_notices(view, largest.process, false);
    return NULL;
}
