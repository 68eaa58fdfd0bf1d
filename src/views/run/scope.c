#include "views/run/scope.h"

#include "analysis/profile/overview.h"
#include "base/scoped.h"
#include "views/format/units.h"

#include <inttypes.h>

void print_note(struct printer *printer, const char *text)
{
    print(printer, STYLE_WARNING, "Note: ");
    print_wrapped(printer, STYLE_PLAIN, "%s", text);
}

static uint64_t end_of_run(struct recording *recording)
{
    uint64_t end = 0;
    struct process_record process;
    SCOPED(drop_cursor) struct record_cursor *processes = RECORDING_READ(recording, &process, EVERY_OWNER);
    while (cursor_next(processes))
        end = process.ended > end ? process.ended : end;
    return end;
}

char *window_note(struct recording *recording, uint32_t process)
{
    uint64_t latest[MARK_OPENING + 1] = { 0 };
    struct mark_record mark;
    SCOPED(drop_cursor) struct record_cursor *marks = RECORDING_READ(recording, &mark, EVERY_OWNER);
    while (cursor_next(marks))
        if (mark.time > latest[mark.action] &&
            (!process || mark.process == process || mark.action == MARK_OPENING))
            latest[mark.action] = mark.time;
    if (latest[MARK_OPENING] && latest[MARK_OPENING] >= end_of_run(recording))
        return xasprintf(
            "The run had not reached --after %s, so nothing is counted. The leak check covers every block.",
            format_duration(latest[MARK_OPENING]).text);
    SCOPED(drop_text) struct text parts = { 0 };
    if (latest[MARK_OPENING])
        text_format(&parts, " or in the first %s", format_duration(latest[MARK_OPENING]).text);
    if (latest[MARK_RESET])
        text_format(&parts, " or before the reset at %s", format_duration(latest[MARK_RESET]).text);
    else if (recording_has_phase(recording, PHASE_BEFORE_RESET))
        text_add(&parts, " or before the reset");
    if (latest[MARK_PAUSE])
        text_add(&parts, " or while paused");
    if (!parts.length)
        return NULL;
    return xasprintf("The figures leave out blocks allocated%s. The leak check covers every block.",
                     parts.bytes + strlen(" or"));
}

char *other_processes_note(struct recording *recording, uint32_t checked)
{
    enum { MOST_NAMED = 8 };
    SCOPED(drop_text) struct text list = { 0 };
    size_t count = 0;
    struct process_record process;
    SCOPED(drop_cursor) struct record_cursor *processes = RECORDING_READ(recording, &process, EVERY_OWNER);
    while (cursor_next(processes))
        if (process.id != checked && process.tracked && process.ending == ENDING_RUNNING &&
            ++count <= MOST_NAMED)
            text_format(&list, "%s%d (%s)", count > 1 ? ", " : "", process.pid, process_name(&process).text);
    if (count > MOST_NAMED)
        text_format(&list, " and %zu more", count - MOST_NAMED);
    return count ? xasprintf("Only process %d was checked. To check another, give its pid: %s.",
                             recording_process(recording, checked)->pid, list.bytes)
                 : NULL;
}

char *sampling_note(struct recording *recording)
{
    struct process_record process;
    SCOPED(drop_cursor) struct record_cursor *processes = RECORDING_READ(recording, &process, EVERY_OWNER);
    while (cursor_next(processes))
        if (process.sample_interval)
            return xasprintf("The figures are estimates, from one sample in every %s allocated. One of %s is "
                             "good to about 20%%, and "
                             "larger ones are better; the peak tends to be too high.",
                             format_size(process.sample_interval).text,
                             format_size(100 * process.sample_interval).text);
    return NULL;
}

static void add_unknown_names(struct text *note, struct filter *filter)
{
    for (enum filter_kind kind = 0; kind < FILTER_KINDS; kind++) {
        VECTOR_EACH (pattern, &filter->query->patterns[kind]) {
            if (filter_finds(filter, kind, *pattern))
                continue;
            text_format(note, " The recording has no %s ", filter_names[kind]);
            text_add_shell_word(note, *pattern);
            text_add(note, kind == FILTER_FUNCTION || kind == FILTER_MODULE ? " in any stack." : ".");
        }
    }
}

char *filter_note(struct filter *filter)
{
    if (!filter)
        return NULL;
    struct text note = { 0 };
    text_add(&note, "This shows only what matches");
    for (enum filter_kind kind = 0; kind < FILTER_KINDS; kind++) {
        VECTOR_EACH (pattern, &filter->query->patterns[kind]) {
            text_format(&note, " --%s ", filter_names[kind]);
            text_add_shell_word(&note, *pattern);
        }
    }
    if (filter->query->least_size)
        text_format(&note, " --min-size %" PRIu64, filter->query->least_size);
    if (filter->query->too_large)
        text_format(&note, " --max-size %" PRIu64, filter->query->too_large - 1);
    text_add(&note, ".");
    add_unknown_names(&note, filter);
    if (filter->used_mean_sizes)
        text_add(&note, " A site whose blocks vary in size was judged by their mean; `run --detail` tells "
                        "sizes apart by powers of two.");
    return text_take(&note);
}

char *timeline_note(const struct view *view)
{
    struct text note = { 0 };
    if (recording_is_windowed(view->code.recording))
        text_add(&note,
                 "The heap over time includes the blocks that the other figures leave out, so it may pass "
                 "their peak.");
    if (view->filter && filter_query_divides_processes(view->filter->query))
        text_format(&note,
                    "%sThe totals over time are not filtered, and a stack is shown whole if any of its "
                    "blocks match.",
                    note.length ? " " : "");
    return note.bytes;
}

void print_timeline_note(const struct view *view)
{
    SCOPED(drop_memory) char *note = timeline_note(view);
    if (note)
        print_note(view->printer, note);
}
