/* The JSON trace format that Perfetto reads: GPU calls on the host and the device, marks, and memory. */
#include "analysis/profile/history.h"
#include "base/scoped.h"
#include "base/sort.h"
#include "views/export/export.h"
#include "views/format/frames.h"
#include "views/format/json.h"
#include "views/format/units.h"
#include "views/run/scope.h"

/* Above any thread id of Linux's. */
enum { FIRST_DEVICE_TRACK = 1 << 23 };

struct device_work {
    struct gpu_call_record call;
    uint64_t start;
    bool has_queue_delay;
};

struct trace {
    struct view *view;
    FILE *file;
    const char *separator;
    struct map places; /* From a stack to its label. */
    struct arena arena;
    int pid, last_track;
};

static void add_event(struct trace *trace, const char *phase, const char *name, int tid, uint64_t time,
                      json_t *event)
{
    json_object_set_new(event, "ph", json_string(phase));
    json_object_set_new(event, "name", json_printable(name ? name : "?"));
    json_object_set_new(event, "pid", json_integer(trace->pid));
    json_object_set_new(event, "tid", json_integer(tid));
    json_object_set_new(event, "ts", json_real((double)time / 1e3));
    fprintf(trace->file, "%s\n", trace->separator);
    json_print(trace->file, event, JSON_COMPACT | JSON_REAL_PRECISION(15));
    trace->separator = ",";
}

static void name_track(struct trace *trace, const char *kind, int tid, const char *name)
{
    add_event(trace, "M", kind, tid, 0,
              json_pack("{s{so}}", "args", "name", json_printable(name ? name : "?")));
}

static void add_slice(struct trace *trace, const struct gpu_call_record *call, int tid, uint64_t start,
                      json_t *arguments)
{
    uint64_t *place = map_slot(&trace->places, call->stack);
    if (!*place) {
        SCOPED(drop_memory) char *label = frame_label(view_place(trace->view, call->stack));
        *place = (uintptr_t)arena_text(&trace->arena, label);
    }
    json_object_set_new(arguments, "from", json_printable((const char *)(uintptr_t)*place));
    struct stack_walk walk = recording_walk(trace->view->code.recording, call->stack);
    const struct stack_frame *function = stack_walk_next(&walk);
    add_event(trace, "X", function ? function->location.function : NULL, tid, start,
              json_pack("{ss sf so}", "cat", purpose_names[call->purpose], "dur", (double)call->first / 1e3,
                        "args", arguments));
}

static int compare_starts(const void *first, const void *second)
{
    return compare_numbers(((const struct device_work *)first)->start,
                           ((const struct device_work *)second)->start);
}

/* Slices on one track must not overlap, so commands that ran side by side get further tracks. */
static void add_device_work(struct trace *trace, const struct device_work *works, size_t count)
{
    SCOPED(drop_vector) VECTOR(uint64_t) track_ends = { 0 };
    int first_track = trace->last_track + 1;
    for (size_t i = 0; i < count; i++) {
        const struct device_work *work = &works[i];
        size_t track = 0;
        while (track < track_ends.count && track_ends.items[track] > work->start)
            track++;
        if (track == track_ends.count)
            name_track(trace, "thread_name", ++trace->last_track, "device");
        *VECTOR_REACH(&track_ends, track) = work->start + work->call.first;
        add_slice(trace, &work->call, first_track + (int)track, work->start,
                  json_pack("{ss}", "start", work->has_queue_delay ? "by the queue's clock" : "estimated"));
    }
}

static void add_calls(struct trace *trace, uint32_t process)
{
    struct recording *recording = trace->view->code.recording;
    SCOPED(drop_vector) VECTOR(struct device_work) works = { 0 };
    SCOPED(map_clear) struct map named_threads = { 0 };
    struct gpu_call_record queued = { 0 };
    uint64_t calls = 0;
    uint64_t kept = 0;
    uint64_t last_kept = 0;
    uint64_t busy_until = 0;
    struct gpu_call_record call;
    SCOPED(drop_cursor)
    struct record_cursor *cursor = FILTERED_READ(recording, trace->view->filter, &call, process);
    while (cursor_next(cursor)) {
        const struct thread_record *thread = recording_thread(recording, call.thread);
        if (call.measure == MEASURE_HOST) {
            calls += call.calls;
        } else if (call.measure == MEASURE_SINGLE_HOST) {
            if (!(*map_slot(&named_threads, call.thread))++)
                name_track(trace, "thread_name", thread->tid, thread->name);
            add_slice(trace, &call, thread->tid, call.first_at, json_object());
            kept++;
            last_kept = call.first_at + call.first;
        } else if (call.measure == MEASURE_SINGLE_QUEUE) {
            queued = call;
        } else if (call.measure == MEASURE_SINGLE_DEVICE) {
            /* CUDA tells only how long a command took. It is taken to start as soon as the last has ended. */
            bool is_known = queued.calls && queued.stack == call.stack && queued.first_at == call.first_at;
            uint64_t start = is_known                     ? call.first_at + queued.first
                             : call.first_at > busy_until ? call.first_at
                                                          : busy_until;
            busy_until = start + call.first;
            VECTOR_PUSH(&works, (struct device_work){ call, start, is_known });
        }
    }
    VECTOR_SORT(&works, compare_starts);
    add_device_work(trace, works.items, works.count);
    if (calls > kept) {
        SCOPED(drop_memory)
        char *note = xasprintf("%s not kept", format_counted(calls - kept, "later call").text);
        add_event(trace, "i", note, trace->pid, last_kept, json_pack("{ss}", "s", "p"));
    }
}

static void add_counter(struct trace *trace, const char *name, uint64_t time, uint64_t bytes)
{
    add_event(trace, "C", name, trace->pid, time, json_pack("{s{so}}", "args", "bytes", json_figure(bytes)));
}

static void add_process(struct trace *trace, const struct process_record *process)
{
    struct recording *recording = trace->view->code.recording;
    /* Ranks on different machines may have had the same pid. */
    trace->pid = recording_rank(recording, process->id)->process ? (int)process->id : process->pid;
    SCOPED(drop_memory) char *label = process_label(recording, process->id);
    name_track(trace, "process_name", trace->pid, label);
    SCOPED(drop_history) struct history history = history_find(recording, trace->view->filter, process->id);
    VECTOR_EACH (moment, &history) {
        add_counter(trace, "heap", moment->time, moment->heap);
        if (moment->is_sampled) {
            add_counter(trace, "resident", moment->time, moment->resident);
            add_counter(trace, "device", moment->time, moment->device);
        }
    }
    struct mark_record mark;
    SCOPED(drop_cursor) struct record_cursor *marks = RECORDING_READ(recording, &mark, process->id);
    while (cursor_next(marks))
        add_event(trace, "i", mark.action == MARK_PHASE ? mark.phase : mark_action_names[mark.action],
                  trace->pid, mark.time, json_pack("{ss}", "s", "p"));
    add_calls(trace, process->id);
}

static bool has_timed_calls(struct recording *recording, struct filter *filter)
{
    struct gpu_call_record call;
    SCOPED(drop_cursor) struct record_cursor *calls = FILTERED_READ(recording, filter, &call, EVERY_OWNER);
    while (cursor_next(calls))
        if (call.measure != MEASURE_REALLOCATIONS)
            return true;
    return false;
}

struct error *export_perfetto(struct view *view, const struct export_options *options, FILE *file)
{
    (void)options;
    struct error *error = export_require(view, METRIC_PEAK);
    if (error)
        return error;
    struct trace trace = { view, file, "", .last_track = FIRST_DEVICE_TRACK };
    fputs("{\"displayTimeUnit\": \"ns\", \"traceEvents\": [", file);
    struct process_record process;
    SCOPED(drop_cursor)
    struct record_cursor *processes = RECORDING_READ(view->code.recording, &process, EVERY_OWNER);
    while (cursor_next(processes))
        if (process.tracked && !process.is_vendors &&
            (!view->filter || filter_passes_process(view->filter, process.id)))
            add_process(&trace, &process);
    fputs("\n]}\n", file);
    if (!has_timed_calls(view->code.recording, view->filter))
        print_line(view->printer, STYLE_WARNING,
                   "Note: The trace has memory and marks, but no GPU calls; those need `run --gpu-timing`.");
    print_timeline_note(view);
    map_clear(&trace.places);
    arena_clear(&trace.arena);
    return NULL;
}
