#include "views/run/usage.h"

#include "analysis/profile/overview.h"
#include "base/scoped.h"
#include "views/format/frames.h"
#include "views/format/json.h"
#include "views/format/units.h"

#include <inttypes.h>
#include <sys/wait.h>

enum {
    MILLISECOND = 1000 * 1000,
    /* Ticks are a sample, so a short run's differ by chance. */
    LEAST_DISAGREEMENT = 50 * MILLISECOND,
    DISAGREEMENT_PERCENT = 10,
    /* The kernel reports it in steps of 10 ms. */
    LEAST_THEFT = 20 * MILLISECOND,
    THEFT_PERCENT = 1,
    MAX_WARNINGS = 5,
};

struct warnings {
    struct {
        const char *kind;
        char *text;
    } items[MAX_WARNINGS];
    size_t count;
};

struct refusals {
    uint64_t count;
    uint32_t first_process;
};

struct usage_record usage_find(struct recording *recording)
{
    struct usage_record usage;
    SCOPED(drop_cursor) struct record_cursor *cursor = RECORDING_READ(recording, &usage, EVERY_OWNER);
    struct usage_record found = { 0 };
    while (!found.hit && cursor_next(cursor))
        if (!found.run || usage.hit)
            found = usage;
    return found;
}

const char *usage_phrase(const struct usage_record *usage)
{
    static const char *const phrases[][2] = {
        [HIT_CPU] = { "ended, but was over the CPU limit", "was stopped at the CPU limit" },
        [HIT_WALL] = { "ended, but was over the wall limit", "was stopped at the wall limit" },
        [HIT_MEMORY] = { "ended, but had been over the memory limit", "was stopped at the memory limit" },
    };
    return phrases[usage->hit][usage->was_stopped];
}

const char *usage_hit_phrase(struct recording *recording)
{
    struct usage_record usage = usage_find(recording);
    return usage_phrase(&usage);
}

/* Always to the millisecond: how far a limit was passed is the point. */
static struct figure format_seconds(uint64_t nanoseconds)
{
    return figure_of("%.3f s", (double)nanoseconds / 1e9);
}

static void print_amount(struct printer *printer, const char *name, struct figure (*format)(uint64_t),
                         uint64_t amount, uint64_t limit, bool is_hit)
{
    print(printer, STYLE_PLAIN, "  %-12s", name);
    print(printer, is_hit ? STYLE_BAD : STYLE_STRONG, "%s", format(amount).text);
    if (limit)
        print(printer, STYLE_PLAIN, " (limit %s)", format(limit).text);
}

static uint64_t amount_of(const struct usage_record *usage, enum limit_hit kind)
{
    return kind == HIT_CPU ? usage->cpu : kind == HIT_WALL ? usage->wall : usage->peak_memory;
}

/* Of the rank that used most, if there are several. */
static struct usage_record find_greatest(struct recording *recording, enum limit_hit kind)
{
    struct usage_record usage, greatest = { 0 };
    SCOPED(drop_cursor) struct record_cursor *cursor = RECORDING_READ(recording, &usage, EVERY_OWNER);
    while (cursor_next(cursor))
        if (!greatest.run || amount_of(&usage, kind) > amount_of(&greatest, kind))
            greatest = usage;
    return greatest;
}

static void end_amount(struct view *view, const struct usage_record *usage)
{
    if (usage->process)
        print(view->printer, STYLE_PLAIN, "; most in rank %u",
              recording_rank(view->code.recording, usage->process)->rank);
    print_end(view->printer);
}

void print_usage(struct view *view)
{
    struct usage_record usage = find_greatest(view->code.recording, HIT_CPU);
    struct printer *printer = view->printer;
    if (!usage.run)
        return;
    print_amount(printer, "CPU time", format_seconds, usage.cpu, usage.cpu_limit, usage.hit == HIT_CPU);
    print(printer, STYLE_PLAIN, "; %s by the kernel's ticks", format_seconds(usage.tick_cpu).text);
    if (usage.own_cpu >= MILLISECOND)
        print(printer, STYLE_FAINT, "; not counting %s of leak scans", format_seconds(usage.own_cpu).text);
    end_amount(view, &usage);

    usage = find_greatest(view->code.recording, HIT_WALL);
    print_amount(printer, "Wall time", format_seconds, usage.wall, usage.wall_limit, usage.hit == HIT_WALL);
    end_amount(view, &usage);

    usage = find_greatest(view->code.recording, HIT_MEMORY);
    print_amount(printer, "Peak memory", format_size, usage.peak_memory, usage.memory_limit,
                 usage.hit == HIT_MEMORY);
    print(printer, STYLE_PLAIN, " resident");
    if (usage.own_memory)
        print(printer, STYLE_FAINT, ", not counting %s of memloupe's tables",
              format_size(usage.own_memory).text);
    end_amount(view, &usage);
}

static struct refusals find_refusals(struct recording *recording)
{
    struct refusals refusals = { 0 };
    struct process_record process;
    SCOPED(drop_cursor) struct record_cursor *processes = RECORDING_READ(recording, &process, EVERY_OWNER);
    while (cursor_next(processes)) {
        if (process.refusals && !refusals.count)
            refusals.first_process = process.id;
        refusals.count += process.refusals;
    }
    return refusals;
}

void print_refusals(struct view *view)
{
    struct recording *recording = view->code.recording;
    uint64_t limit = usage_find(recording).heap_limit;
    if (!limit || !overview_find(recording).tracked)
        return;
    struct refusals refusals = find_refusals(recording);
    if (!refusals.count) {
        print_line(view->printer, STYLE_PLAIN, "The heap limit of %s made no allocation fail.",
                   format_size(limit).text);
        return;
    }
    const struct process_record *first = recording_process(recording, refusals.first_process);
    print(view->printer, STYLE_WARNING, "The heap limit of %s made %s fail: ", format_size(limit).text,
          format_counted(refusals.count, "call").text);
    print(view->printer, STYLE_PLAIN, "%s%s for ", refusals.count > 1 ? "first " : "",
          format_size(first->refused_size).text);
    print_frame_label(view->printer, view_place(view, first->refused_stack));
    print_end(view->printer);
}

PRINTF_LIKE(3) static void warn(struct warnings *warnings, const char *kind, const char *format, ...)
{
    /* Of several ranks, the first speaks for all. */
    for (size_t i = 0; i < warnings->count; i++)
        if (strcmp(warnings->items[i].kind, kind) == 0)
            return;
    warnings->items[warnings->count].kind = kind;
    warnings->items[warnings->count++].text = FORMAT_ARGUMENTS(format);
}

static bool has_untracked_process(struct recording *recording)
{
    struct process_record process;
    SCOPED(drop_cursor) struct record_cursor *processes = RECORDING_READ(recording, &process, EVERY_OWNER);
    while (cursor_next(processes))
        if (!process.tracked)
            return true;
    return false;
}

static void add_warnings(struct warnings *warnings, const struct usage_record *usage)
{
    uint64_t gap = usage->cpu > usage->tick_cpu ? usage->cpu - usage->tick_cpu : usage->tick_cpu - usage->cpu;
    if (gap >= LEAST_DISAGREEMENT && gap >= usage->cpu / 100 * DISAGREEMENT_PERCENT)
        warn(warnings, "clocks_disagree",
             "The clocks disagree: %s of CPU time by the precise one, %s by ticks. RLIMIT_CPU goes by ticks, "
             "so it would fire %s here. memloupe goes by the precise clock.",
             format_seconds(usage->cpu).text, format_seconds(usage->tick_cpu).text,
             usage->tick_cpu < usage->cpu ? "late" : "early");
    if (usage->stolen >= LEAST_THEFT && usage->stolen >= usage->wall / 100 * THEFT_PERCENT)
        warn(warnings, "stolen_time",
             "The host took %s from this virtual machine's processors during the run, so the times may be "
             "higher than on a quiet host.",
             format_seconds(usage->stolen).text);
    if (usage->discarded_cpu)
        warn(warnings, "unwaited_children",
             "The program ignores SIGCHLD, so the kernel kept no account of its children. Their CPU time was "
             "sampled, and may be too low.");
    if (usage->survivors)
        warn(warnings, "survivors",
             "%s could not be killed, having changed user or being stuck in the kernel.",
             format_counted(usage->survivors, "process").text);
}

static struct warnings find_warnings(struct recording *recording)
{
    struct warnings warnings = { 0 };
    struct usage_record usage;
    SCOPED(drop_cursor) struct record_cursor *cursor = RECORDING_READ(recording, &usage, EVERY_OWNER);
    while (cursor_next(cursor))
        add_warnings(&warnings, &usage);
    if (usage_find(recording).heap_limit && has_untracked_process(recording))
        warn(&warnings, "heap_limit_not_applied",
             "The heap limit did not apply where the heap was not tracked; --memory-limit works on any "
             "program.");
    return warnings;
}

static void drop_warnings(struct warnings *warnings)
{
    for (size_t i = 0; i < warnings->count; i++)
        free(warnings->items[i].text);
}

void print_usage_warnings(struct view *view)
{
    SCOPED(drop_warnings) struct warnings warnings = find_warnings(view->code.recording);
    for (size_t i = 0; i < warnings.count; i++) {
        print(view->printer, STYLE_WARNING, "Warning: ");
        print_wrapped(view->printer, STYLE_PLAIN, "%s", warnings.items[i].text);
    }
}

static void add_number(json_t *result, const char *name, uint64_t number, bool is_known)
{
    json_object_set_new(result, name, is_known ? json_figure(number) : json_null());
}

static void add_seconds(json_t *result, const char *name, uint64_t nanoseconds, bool is_known)
{
    uint64_t microseconds = (nanoseconds + 500) / 1000;
    json_object_set_new(result, name, is_known ? json_real((double)microseconds / 1e6) : json_null());
}

static const char *verdict_of(enum limit_hit hit, int wait_status)
{
    static const char *const hits[] = {
        [HIT_CPU] = "cpu-limit", [HIT_WALL] = "wall-limit", [HIT_MEMORY] = "memory-limit"
    };
    return hit ? hits[hit] : WIFSIGNALED(wait_status) ? "signal" : WEXITSTATUS(wait_status) ? "failed" : "ok";
}

char *usage_json(struct recording *recording, int wait_status)
{
    struct usage_record usage = usage_find(recording);
    json_t *result = json_pack("{si ss}", "version", 1, "verdict", verdict_of(usage.hit, wait_status));
    add_number(result, "exit_status", (uint64_t)WEXITSTATUS(wait_status), WIFEXITED(wait_status));
    add_number(result, "signal", (uint64_t)WTERMSIG(wait_status), WIFSIGNALED(wait_status));
    add_seconds(result, "cpu_time", usage.cpu, true);
    add_seconds(result, "tick_cpu_time", usage.tick_cpu, true);
    add_seconds(result, "wall_time", usage.wall, true);
    add_number(result, "peak_memory", usage.peak_memory, true);
    add_seconds(result, "cpu_limit", usage.cpu_limit, usage.cpu_limit);
    add_seconds(result, "wall_limit", usage.wall_limit, usage.wall_limit);
    add_number(result, "memory_limit", usage.memory_limit, usage.memory_limit);
    add_number(result, "heap_limit", usage.heap_limit, usage.heap_limit);
    add_number(result, "refused_allocations", find_refusals(recording).count, usage.heap_limit);
    add_seconds(result, "stolen_time", usage.stolen, true);
    add_seconds(result, "memloupe_cpu_time", usage.own_cpu, true);
    add_number(result, "memloupe_memory", usage.own_memory, true);
    json_object_set_new(result, "heap_tracked", json_boolean(overview_find(recording).tracked));
    json_t *list = json_array();
    SCOPED(drop_warnings) struct warnings warnings = find_warnings(recording);
    for (size_t i = 0; i < warnings.count; i++)
        json_array_append_new(list, json_pack("{ss so}", "kind", warnings.items[i].kind, "message",
                                              json_text(warnings.items[i].text)));
    json_object_set_new(result, "warnings", list);

    struct text json = { 0 };
    json_add(&json, result, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    text_add(&json, "\n");
    return text_take(&json);
}
