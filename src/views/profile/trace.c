#include "views/profile/trace.h"

#include "base/scoped.h"

#include <inttypes.h>

static const char *encoded(struct trace_view *view, const char *name)
{
    uint64_t *slot = map_slot(&view->names, (uintptr_t)name);
    if (!*slot) {
        SCOPED(drop_text) struct text json = { 0 };
        json_add(&json, json_text(name), 0);
        *slot = (uintptr_t)arena_text(&view->frames.arena, json.bytes);
    }
    return (const char *)(uintptr_t)*slot;
}

void trace_add_line(struct trace_view *view, struct text *lines, const struct block_event *event)
{
    struct recording *recording = view->recording;
    const struct thread_record *thread = recording_thread(recording, event->thread);
    text_format(
        lines,
        "{\"event\": \"%s\", \"time\": %" PRIu64 ", \"pid\": %d, \"thread\": %d, \"address\": %" PRIu64
        ", \"size\": %" PRIu64 ", \"space\": \"%s\", \"type\": %s, \"phase\": %s, \"stack\": ",
        event->is_free ? "free" : "alloc", event->time, recording_process(recording, thread->process)->pid,
        thread->tid, event->address, event->size, space_names[event->site.space],
        encoded(view, recording_type(recording, event->site.type)->name),
        encoded(view, recording_phase(recording, event->site.phase)->name));
    json_add_stack(lines, &view->frames, recording, event->site.stack);
    text_add(lines, "}\n");
}

void trace_view_clear(struct trace_view *view)
{
    json_frames_clear(&view->frames);
    map_clear(&view->names);
}
