/* memloupe maps. */
#include "base/scoped.h"
#include "base/sort.h"
#include "views/format/frames.h"
#include "views/format/units.h"
#include "views/run/notices.h"
#include "views/run/scope.h"

enum { LEAST_UNTOUCHED = 64 << 10 };

struct account {
    VECTOR(struct region_record) regions;
    struct arena names;
};

static void drop_account(struct account *account)
{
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
static struct account read_account(struct view *view, uint32_t scan)
{
    struct recording *recording = view->code.recording;
    struct account account = { 0 };
    SCOPED(map_clear) struct map positions = { 0 };
    struct region_record region;
    SCOPED(drop_cursor) struct record_cursor *regions = RECORDING_READ(recording, &region, scan);
    while (cursor_next(regions)) {
        uint64_t place = view->format == FORMAT_TEXT && region.stack
                             ? line_key(own_code_frame(&view->code, region.stack))
                             : region.stack;
        uint64_t *position = map_slot(
            &positions, hash_text(hash_step(hash_step(region.kind, place), region.type), region.name));
        if (*position && *position <= account.regions.count) {
            struct region_record *sum = &account.regions.items[*position - 1];
            sum->size += region.size;
            sum->resident = (int64_t)((uint64_t)sum->resident + (uint64_t)region.resident);
            sum->count += region.count;
            sum->bytes += region.bytes;
        } else {
            region.name = arena_text(&account.names, region.name);
            VECTOR_PUSH(&account.regions, region);
            *position = account.regions.count;
        }
    }
    VECTOR_SORT(&account.regions, compare_regions);
    return account;
}

static void add_rows(struct view *view, struct table_view *table, const struct account *account, int pid)
{
    for (size_t i = 0; i < view_shown(view, account->regions.count); i++) {
        const struct region_record *region = &account->regions.items[i];
        table_integer(table, pid);
        table_text(table, region_kind_names[region->kind]);
        table_integer(table, region->resident);
        table_size(table, region->size);
        table_text(table, region->name);
        table_count(table, region->count);
        table_size(table, region->bytes);
        table_text(table, recording_type(view->code.recording, region->type)->name);
        table_stack(table, region->stack);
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
    for (size_t i = 0; i < account->regions.count; i++) {
        const struct region_record *region = &account->regions.items[i];
        if (region->kind != kind)
            continue;
        first = first ? first : region;
        count += region->stack || region->name || kind == REGION_STACK || kind == REGION_OTHER;
        sum.size += region->size;
        sum.resident = (int64_t)((uint64_t)sum.resident + (uint64_t)region->resident);
    }
    bool is_untouched = kind == REGION_UNTOUCHED || kind == REGION_UNTOUCHED_FREED;
    if (!first || (is_untouched && sum.size < LEAST_UNTOUCHED))
        return;
    print_amounts(view->printer, STYLE_STRONG, sum.resident, kind == REGION_MEMLOUPE ? 0 : sum.size);
    print_line(view->printer, STYLE_STRONG, "%s", headings[kind]);
    if (kind == REGION_OTHER && (uint64_t)sum.resident < LEAST_UNTOUCHED)
        return;
    for (size_t i = 0; i < view_shown(view, count); i++)
        print_detail(view, first + i);
    if (view_shown(view, count) < count)
        print_line(view->printer, STYLE_FAINT, "%27sand %s more", "", format_count(count - view->limit).text);
}

static bool is_narrowed(const struct view *view)
{
    return view->filter && filter_query_divides_processes(view->filter->query);
}

static void print_account(struct view *view, const struct process_record *process, size_t others)
{
    static const enum region_kind order[] = { REGION_LIVE,  REGION_BETWEEN,     REGION_PINNED,
                                              REGION_FREE,  REGION_MMAP,        REGION_BRK,
                                              REGION_STACK, REGION_FILE,        REGION_SHARED,
                                              REGION_OTHER, REGION_UNEXPLAINED, REGION_MEMLOUPE };
    struct recording *recording = view->code.recording;
    const struct scan_record *scan = recording_scan(recording, process->scan);
    SCOPED(drop_account) struct account account = read_account(view, scan->id);
    SCOPED(drop_memory) char *label = process_label(recording, process->id);
    print_line(view->printer, STYLE_STRONG, "%s, %s %s", label,
               scan->trigger == SCAN_AT_END ? "at its end, after" : "at", format_duration(scan->time).text);
    print_line(view->printer, STYLE_FAINT, "%11s %11s", "resident", "size");
    for (size_t i = 0; i < COUNT_OF(order); i++)
        print_kind(view, &account, order[i]);
    print_amounts(view->printer, STYLE_STRONG, (int64_t)scan->resident, 0);
    print_line(view->printer, STYLE_STRONG, "In all, by the kernel's count%s",
               is_narrowed(view) ? ", unfiltered" : "");
    print_end(view->printer);
    print_kind(view, &account, REGION_UNTOUCHED);
    print_kind(view, &account, REGION_UNTOUCHED_FREED);
    if (process->peak_resident > 2 * scan->resident)
        print_wrapped(view->printer, STYLE_PLAIN,
                      "Earlier, %s were resident. `memloupe ctl PID snapshot` records any other moment.",
                      format_size(process->peak_resident).text);
    if (others)
        print_line(view->printer, STYLE_PLAIN, "This is the largest of %s; --process chooses another.",
                   format_counted(others + 1, "process").text);
}

static bool has_regions(struct recording *recording, uint32_t scan)
{
    struct region_record region;
    SCOPED(drop_cursor) struct record_cursor *regions = RECORDING_READ(recording, &region, scan);
    return scan && cursor_next(regions);
}

static void print_table(struct view *view, const uint32_t *processes, size_t count)
{
    static const char *const columns[] = { "pid",   "kind",  "resident", "size", "name",
                                           "count", "bytes", "type",     "stack" };
    struct table_view *table = table_start(view->printer, view->format, &view->code);
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        table_column(table, columns[i]);
    for (size_t i = 0; i < count; i++) {
        const struct process_record *process = recording_process(view->code.recording, processes[i]);
        SCOPED(drop_account) struct account account = read_account(view, process->scan);
        add_rows(view, table, &account, process->pid);
    }
    table_finish(table);
}

struct error *view_maps(struct view *view)
{
    struct recording *recording = view->code.recording;
    SCOPED(drop_vector) VECTOR(uint32_t) explained = { 0 };
    uint32_t largest = 0;
    uint64_t most = 0;
    struct process_record process;
    SCOPED(drop_cursor) struct record_cursor *processes = RECORDING_READ(recording, &process, EVERY_OWNER);
    while (cursor_next(processes)) {
        if (!has_regions(recording, process.scan))
            continue;
        VECTOR_PUSH(&explained, process.id);
        if (recording_scan(recording, process.scan)->resident >= most) {
            most = recording_scan(recording, process.scan)->resident;
            largest = process.id;
        }
    }
    if (!largest && !view->filter)
        return error_new(
            "the recording has no account of resident memory: that is taken when a tracked process "
            "ends under `memloupe run`, and by `memloupe ctl PID snapshot`; but not with --sample, after "
            "SIGKILL or in an emulator");
    if (view->format != FORMAT_TEXT) {
        print_table(view, explained.items, explained.count);
        return NULL;
    }
    if (largest)
        print_account(view, recording_process(recording, largest), explained.count - 1);
    else
        print_line(view->printer, STYLE_PLAIN, "No row matches the filters.");
    if (is_narrowed(view))
        print_note(view->printer,
                   "Only mappings, pinned pages and untouched blocks are told apart by site. For "
                   "the live blocks that match, see `memloupe top --sort live`.");
    print_notices(view, largest, false);
    return NULL;
}
