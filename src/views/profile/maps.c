/* memloupe maps. */
#include "base/scoped.h"
#include "base/sort.h"
#include "views/format/frames.h"
#include "views/format/units.h"
#include "views/profile/maps_advice.h"
#include "views/run/notices.h"
#include "views/run/scope.h"

enum { LEAST_UNTOUCHED = 64 << 10, NEAR_SHARE = 32 };

/* When a process has an account. */
struct moment {
    uint32_t process;
    uint32_t scan; /* 0 for the peak. */
    uint64_t time, resident;
};

struct account {
    struct map positions;
    VECTOR(struct region_record) regions;
    struct arena names;
};

static void drop_account(struct account *account)
{
    map_clear(&account->positions);
    free(account->regions.items);
    arena_clear(&account->names);
}

static int compare_regions(const void *first, const void *second)
{
    const struct region_record *a = first;
    const struct region_record *b = second;
    int order = compare_numbers(a->kind, b->kind);
    order = order ? order : compare_numbers((uint64_t)b->resident, (uint64_t)a->resident);
    return order ? order : compare_numbers(b->size, a->size);
}

/* One stack's regions are one row, whichever threads and phases they are from; as text, one line's are. */
static void add_region(struct view *view, struct account *account, struct region_record region)
{
    uint64_t place = view->format == FORMAT_TEXT && region.stack
                         ? line_key(own_code_frame(&view->code, region.stack))
                         : region.stack;
    uint64_t *position = map_slot(
        &account->positions, hash_text(hash_step(hash_step(region.kind, place), region.type), region.name));
    if (*position && *position <= account->regions.count) {
        struct region_record *sum = &account->regions.items[*position - 1];
        sum->size += region.size;
        sum->resident = (int64_t)((uint64_t)sum->resident + (uint64_t)region.resident);
        sum->count += region.count;
        sum->bytes += region.bytes;
    } else {
        region.name = arena_text(&account->names, region.name);
        VECTOR_PUSH(&account->regions, region);
        *position = account->regions.count;
    }
}

static struct account read_account(struct view *view, struct moment moment)
{
    struct recording *recording = view->code.recording;
    struct account account = { 0 };
    struct peak_region_record record;
    SCOPED(drop_cursor)
    struct record_cursor *regions = moment.scan
                                        ? FILTERED_READ(recording, view->filter, &record.region, moment.scan)
                                        : FILTERED_READ(recording, view->filter, &record, moment.process);
    while (cursor_next(regions))
        add_region(view, &account, record.region);
    VECTOR_SORT(&account.regions, compare_regions);
    return account;
}

/* These two give a moment without a process if there is no account, or the filters leave nothing of it. */
static struct moment last_moment(struct recording *recording, struct filter *filter,
                                 const struct process_record *process)
{
    const struct scan_record *scan = recording_scan(recording, process->scan);
    struct region_record region;
    SCOPED(drop_cursor) struct record_cursor *regions = FILTERED_READ(recording, filter, &region, scan->id);
    return scan->id && cursor_next(regions)
               ? (struct moment){ process->id, scan->id, scan->time, scan->resident }
               : (struct moment){ 0 };
}

static struct moment highest_moment(struct recording *recording, struct filter *filter,
                                    const struct process_record *process)
{
    struct peak_region_record peak;
    SCOPED(drop_cursor) struct record_cursor *regions = FILTERED_READ(recording, filter, &peak, process->id);
    /* If the allocator kept all that was freed, the end is as high, but does not show what it was for. */
    if (process->id && cursor_next(regions) &&
        peak.total + peak.total / NEAR_SHARE > recording_scan(recording, process->scan)->resident)
        return (struct moment){ process->id, 0, peak.time, peak.total };
    return last_moment(recording, filter, process);
}

static uint64_t peak_of(const struct process_record *process, struct moment moment)
{
    return process->peak_resident > moment.resident ? process->peak_resident : moment.resident;
}

static void add_rows(struct view *view, struct table_view *table, const struct account *account,
                     struct moment moment)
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
        table_size(table, peak_of(process, moment));
    }
}

static void print_amounts(struct printer *printer, enum style style, int64_t resident, uint64_t size)
{
    SCOPED(drop_memory)
    char *amount = xasprintf("%s%s", resident < 0 ? "-" : "",
                             format_size(resident < 0 ? -(uint64_t)resident : (uint64_t)resident).text);
    print(printer, style, "%11s %11s  ", amount, size ? format_size(size).text : "");
}

static void print_detail(struct view *view, const struct region_record *region)
{
    struct printer *printer = view->printer;
    print_amounts(printer, STYLE_FAINT, region->resident, region->size);
    print(printer, STYLE_PLAIN, "  ");
    if (region->stack)
        print_frame_label(printer, view_place(view, region->stack));
    else
        print(printer, STYLE_PLAIN, "%s",
              region->name                   ? region->name
              : region->kind == REGION_FREE  ? "in the first arena"
              : region->kind == REGION_STACK ? "threads that have ended"
                                             : "anonymous");
    if (region->kind == REGION_MMAP || region->kind == REGION_BRK) {
        if (region->name)
            print(printer, STYLE_PLAIN, ": %s", region->name);
        if (region->count)
            print(printer, STYLE_FAINT, "; took %s in %s", format_size(region->bytes).text,
                  format_counted(region->count, "call").text);
    } else if (region->stack) {
        print(printer, STYLE_PLAIN, ": %s in %s%s%s", format_size(region->bytes).text,
              format_counted(region->count, "block").text, region->type ? " of " : "",
              region->type ? type_label(view->code.recording, region->type) : "");
    }
    print_end(printer);
}

static void print_kind(struct view *view, const struct account *account, enum region_kind kind)
{
    static const char *const headings[] = {
        [REGION_LIVE] = "Heap: live blocks",
        [REGION_BETWEEN] = "Heap: headers and gaps between live blocks",
        [REGION_PINNED] = "Heap: mostly empty pages that a few blocks pin",
        [REGION_FREE] = "Heap: free pages that the allocator keeps",
        [REGION_MMAP] = "The program's own mappings, not unmapped",
        [REGION_BRK] = "The program's own use of brk",
        [REGION_STACK] = "Stacks",
        [REGION_FILE] = "Code, globals and other files",
        [REGION_SHARED] = "Shared memory",
        [REGION_OTHER] = "Other mappings, such as libc's and the kernel's",
        [REGION_MEMLOUPE] = "memloupe's own, which a run without it does not have",
        [REGION_UNTOUCHED] = "Asked for and never touched, in live blocks",
        [REGION_UNTOUCHED_FREED] = "Asked for and never touched, in huge blocks that were freed",
        [REGION_UNEXPLAINED] = "Not explained: it changed while it was counted",
    };
    struct region_record sum = { 0 };
    const struct region_record *first = NULL;
    size_t count = 0;
    size_t rows = 0;
    for (size_t i = 0; i < account->regions.count; i++) {
        const struct region_record *region = &account->regions.items[i];
        if (region->kind != kind)
            continue;
        first = first ? first : region;
        rows++;
        count += region->stack || region->name || kind == REGION_STACK || kind == REGION_OTHER;
        sum.size += region->size;
        sum.resident = (int64_t)((uint64_t)sum.resident + (uint64_t)region->resident);
    }
    bool is_untouched = kind == REGION_UNTOUCHED || kind == REGION_UNTOUCHED_FREED;
    if (!first || (is_untouched && sum.size < LEAST_UNTOUCHED))
        return;
    print_amounts(view->printer, STYLE_STRONG, sum.resident, kind == REGION_MEMLOUPE ? 0 : sum.size);
    print_line(view->printer, STYLE_STRONG, "%s", headings[kind]);
    if ((kind == REGION_OTHER || kind == REGION_FREE) && (uint64_t)sum.resident < LEAST_UNTOUCHED)
        return;
    /* The first arena has no name, and is worth a row only beside others. */
    if (kind == REGION_FREE && count)
        count = rows;
    for (size_t i = 0; i < view_shown(view, count); i++)
        print_detail(view, first + i);
    if (view_shown(view, count) < count)
        print_line(view->printer, STYLE_FAINT, "%27sand %s more", "", format_count(count - view->limit).text);
}

static bool is_narrowed(const struct view *view)
{
    return view->filter && filter_query_divides_processes(view->filter->query);
}

/* The kernel keeps the true peak, so it is known how near to it an account came. */
static void print_nearness(struct view *view, struct moment moment, bool at_peak)
{
    const struct process_record *process = recording_process(view->code.recording, moment.process);
    uint64_t peak = peak_of(process, moment);
    uint64_t best = highest_moment(view->code.recording, view->filter, process).resident;
    if (at_peak)
        print_wrapped(view->printer, best < peak - peak / 10 ? STYLE_WARNING : STYLE_PLAIN,
                      "This is %s of the peak, which was %s%s.%s", format_share(best, peak).text,
                      process->scan ? "" : "at least ", format_size(peak).text,
                      best < peak - peak / 10
                          ? " No higher moment has an account; `memloupe ctl PID snapshot` "
                            "records one of your choice."
                          : "");
    else if (moment.resident < peak - peak / 4)
        print_wrapped(view->printer, STYLE_PLAIN, "Earlier, %s were resident. %s", format_size(peak).text,
                      best > moment.resident ? "--peak shows that time."
                                             : "`memloupe ctl PID snapshot` records any other moment.");
}

static void print_account(struct view *view, struct moment moment, bool at_peak, size_t others)
{
    static const enum region_kind order[] = { REGION_LIVE,  REGION_BETWEEN,     REGION_PINNED,
                                              REGION_FREE,  REGION_MMAP,        REGION_BRK,
                                              REGION_STACK, REGION_FILE,        REGION_SHARED,
                                              REGION_OTHER, REGION_UNEXPLAINED, REGION_MEMLOUPE };
    struct recording *recording = view->code.recording;
    SCOPED(drop_account) struct account account = read_account(view, moment);
    SCOPED(drop_memory) char *label = process_label(recording, moment.process);
    bool is_end = moment.scan && recording_scan(recording, moment.scan)->trigger == SCAN_AT_END;
    bool is_inspected = recording_scan(recording, moment.scan)->trigger == SCAN_BY_INSPECTION;
    print_line(view->printer, STYLE_STRONG, "%s, %s %s", label, is_end ? "at its end, after" : "at",
               is_inspected ? "its inspection" : format_duration(moment.time).text);
    print_line(view->printer, STYLE_FAINT, "%11s %11s", "resident", "size");
    for (size_t i = 0; i < COUNT_OF(order); i++)
        print_kind(view, &account, order[i]);
    print_amounts(view->printer, STYLE_STRONG, (int64_t)moment.resident, 0);
    print_line(view->printer, STYLE_STRONG, "In all, by the kernel's count%s",
               is_narrowed(view) ? ", unfiltered" : "");
    print_end(view->printer);
    print_kind(view, &account, REGION_UNTOUCHED);
    print_kind(view, &account, REGION_UNTOUCHED_FREED);
    print_nearness(view, moment, at_peak);
    if (!is_narrowed(view))
        print_maps_advice(view->printer, recording_process(recording, moment.process), account.regions.items,
                          account.regions.count);
    if (others)
        print_line(view->printer, STYLE_PLAIN,
                   "This is the largest of %s with an account; --process chooses another.",
                   format_counted(others + 1, "process").text);
}

static void print_table(struct view *view, const struct moment *moments, size_t count)
{
    static const char *const columns[] = { "pid",   "kind", "resident", "size", "name",         "count",
                                           "bytes", "type", "stack",    "time", "peak_resident" };
    struct table_view *table = table_start(view->printer, view->format, &view->code);
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        table_column(table, columns[i]);
    for (size_t i = 0; i < count; i++) {
        SCOPED(drop_account) struct account account = read_account(view, moments[i]);
        add_rows(view, table, &account, moments[i]);
    }
    table_finish(table);
}

struct error *view_maps(struct view *view, bool at_peak)
{
    struct recording *recording = view->code.recording;
    SCOPED(drop_vector) VECTOR(struct moment) explained = { 0 };
    struct moment largest = { 0 };
    struct process_record process;
    SCOPED(drop_cursor) struct record_cursor *processes = RECORDING_READ(recording, &process, EVERY_OWNER);
    while (cursor_next(processes)) {
        struct moment moment = (at_peak ? highest_moment : last_moment)(recording, view->filter, &process);
        if (!moment.process)
            continue;
        VECTOR_PUSH(&explained, moment);
        largest = moment.resident >= largest.resident ? moment : largest;
    }
    if (!largest.process && !view->filter)
        return error_new(
            "the recording has no account of resident memory: that is taken when a tracked process "
            "ends under `memloupe run`, and by `memloupe ctl PID snapshot`; but not with --sample, after "
            "SIGKILL or in an emulator");
    if (view->format != FORMAT_TEXT) {
        print_table(view, explained.items, explained.count);
        return NULL;
    }
    if (largest.process)
        print_account(view, largest, at_peak, explained.count - 1);
    else
        print_line(view->printer, STYLE_PLAIN, "No row matches the filters.");
    if (is_narrowed(view))
        print_note(view->printer,
                   "Only mappings, pinned pages and untouched blocks are told apart by site. For "
                   "the live blocks that match, see `memloupe top --sort live`.");
    print_notices(view, largest.process, false);
    return NULL;
}
