#include "views/profile/maps_account.h"

#include "base/scoped.h"
#include "base/sort.h"
#include "views/format/frames.h"

enum { LEAST_UNTOUCHED = 64 << 10, NEAR_SHARE = 32 };

const char maps_absence[] =
    "the recording has no account of resident memory: that is taken when a tracked process ends under "
    "`memloupe run`, and by `memloupe ctl PID snapshot`; but not with --sample, after SIGKILL or in an "
    "emulator";

const enum region_kind maps_kinds[] = { REGION_LIVE,      REGION_BETWEEN,        REGION_PINNED,
                                        REGION_FREE,      REGION_MMAP,           REGION_BRK,
                                        REGION_STACK,     REGION_FILE,           REGION_SHARED,
                                        REGION_OTHER,     REGION_UNEXPLAINED,    REGION_MEMLOUPE,
                                        REGION_UNTOUCHED, REGION_UNTOUCHED_FREED };

void drop_maps_account(struct maps_account *account)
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

/* One stack's regions are one row, whichever threads and phases they are from. */
static void add_region(struct view *view, struct maps_account *account, struct region_record region,
                       bool by_line)
{
    uint64_t place =
        by_line && region.stack ? line_key(own_code_frame(&view->code, region.stack)) : region.stack;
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

struct maps_account maps_account_read(struct view *view, struct maps_moment moment, bool by_line)
{
    struct recording *recording = view->code.recording;
    struct maps_account account = { 0 };
    struct peak_region_record record;
    SCOPED(drop_cursor)
    struct record_cursor *regions = moment.scan
                                        ? FILTERED_READ(recording, view->filter, &record.region, moment.scan)
                                        : FILTERED_READ(recording, view->filter, &record, moment.process);
    while (cursor_next(regions))
        add_region(view, &account, record.region, by_line);
    VECTOR_SORT(&account.regions, compare_regions);
    return account;
}

/* These two give a moment without a process if there is no account, or the filters leave nothing of it. */
static struct maps_moment last_moment(struct recording *recording, struct filter *filter,
                                      const struct process_record *process)
{
    const struct scan_record *scan = recording_scan(recording, process->scan);
    struct region_record region;
    SCOPED(drop_cursor) struct record_cursor *regions = FILTERED_READ(recording, filter, &region, scan->id);
    return scan->id && cursor_next(regions)
               ? (struct maps_moment){ process->id, scan->id, scan->time, scan->resident }
               : (struct maps_moment){ 0 };
}

static struct maps_moment highest_moment(struct recording *recording, struct filter *filter,
                                         const struct process_record *process)
{
    struct peak_region_record peak;
    SCOPED(drop_cursor) struct record_cursor *regions = FILTERED_READ(recording, filter, &peak, process->id);
    /* If the allocator kept all that was freed, the end is as high, but does not show what it was for. */
    if (process->id && cursor_next(regions) &&
        peak.total + peak.total / NEAR_SHARE > recording_scan(recording, process->scan)->resident)
        return (struct maps_moment){ process->id, 0, peak.time, peak.total };
    return last_moment(recording, filter, process);
}

uint64_t maps_peak_of(const struct process_record *process, struct maps_moment moment)
{
    return process->peak_resident > moment.resident ? process->peak_resident : moment.resident;
}

struct maps_moments maps_moments_find(struct view *view, bool at_peak)
{
    struct recording *recording = view->code.recording;
    struct maps_moments moments = { 0 };
    struct process_record process;
    SCOPED(drop_cursor)
    struct record_cursor *processes = FILTERED_READ(recording, view->filter, &process, EVERY_OWNER);
    while (cursor_next(processes)) {
        struct maps_moment moment =
            (at_peak ? highest_moment : last_moment)(recording, view->filter, &process);
        if (!moment.process)
            continue;
        VECTOR_PUSH(&moments, moment);
        moments.largest = moment.resident >= moments.largest.resident ? moment : moments.largest;
    }
    return moments;
}

struct figure format_maps_moment(struct recording *recording, struct maps_moment moment)
{
    enum scan_trigger trigger = recording_scan(recording, moment.scan)->trigger;
    if (trigger == SCAN_BY_INSPECTION)
        return figure_of("at its inspection");
    return figure_of("%s %.40s", moment.scan && trigger == SCAN_AT_END ? "at its end, after" : "at",
                     format_duration(moment.time).text);
}

bool maps_is_narrowed(const struct view *view)
{
    return view->filter && filter_query_divides_processes(view->filter->query);
}

void print_maps_nearness(struct view *view, struct maps_moment moment, bool at_peak)
{
    const struct process_record *process = recording_process(view->code.recording, moment.process);
    uint64_t peak = maps_peak_of(process, moment);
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

struct maps_section maps_section_of(const struct maps_account *account, enum region_kind kind)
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
    struct maps_section section = { 0 };
    size_t rows = 0;
    VECTOR_EACH (region, &account->regions) {
        if (region->kind != kind)
            continue;
        section.details = rows++ ? section.details : region;
        section.detail_count += region->stack || region->name || kind == REGION_STACK || kind == REGION_OTHER;
        section.size += region->size;
        section.resident = (int64_t)((uint64_t)section.resident + (uint64_t)region->resident);
    }
    bool is_untouched = kind == REGION_UNTOUCHED || kind == REGION_UNTOUCHED_FREED;
    section.heading = rows && (!is_untouched || section.size >= LEAST_UNTOUCHED) ? headings[kind] : NULL;
    section.size = kind == REGION_MEMLOUPE ? 0 : section.size;
    /* The first arena has no name, and is worth a row only beside others. */
    if (kind == REGION_FREE && section.detail_count)
        section.detail_count = rows;
    if ((kind == REGION_OTHER || kind == REGION_FREE) && (uint64_t)section.resident < LEAST_UNTOUCHED)
        section.detail_count = 0;
    return section;
}

void print_maps_detail(struct view *view, const struct region_record *region)
{
    struct printer *printer = view->printer;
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
