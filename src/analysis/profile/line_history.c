#include "analysis/profile/line_history.h"

#include "analysis/profile/top.h"
#include "base/scoped.h"

/* No sound recording has more. */
enum { MOST_TIMES = 4096 };

/* A level holds from its time until the next one's, so it is filled in once that is known. */
static void fill_until(struct line_history *history, size_t *filled, struct line_level level, uint64_t time)
{
    struct line_course *course = &history->courses.items[history->courses.count - 1];
    for (; *filled < history->times.count && history->times.items[*filled] < time; ++*filled)
        course->levels[*filled] = level;
}

struct line_history line_history_find(struct own_code *code, struct filter *filter, uint32_t process)
{
    struct line_history history = { 0 };
    if (code->wrappers && code->wrappers->count)
        return history;
    struct line_level level = { 0 };
    size_t filled = 0;
    struct sample_line_record record;
    SCOPED(drop_cursor)
    struct record_cursor *records = FILTERED_READ(code->recording, filter, &record, process);
    while (cursor_next(records)) {
        if (history.courses.count)
            fill_until(&history, &filled, level, record.stack ? UINT64_MAX : record.time);
        if (record.stack) {
            VECTOR_PUSH(&history.courses,
                        (struct line_course){ record.stack, record.type, record.space,
                                              xcalloc(history.times.count + 1, sizeof level) });
            filled = 0;
            fill_until(&history, &filled, (struct line_level){ 0 }, record.time);
        } else if (!history.courses.count && history.times.count < MOST_TIMES) {
            VECTOR_PUSH(&history.times, record.time);
        }
        level = (struct line_level){ record.live, record.replaced };
    }
    if (history.courses.count)
        fill_until(&history, &filled, level, UINT64_MAX);
    return history;
}

void drop_line_history(struct line_history *history)
{
    VECTOR_EACH (course, &history->courses)
        free(course->levels);
    free(history->courses.items);
    free(history->times.items);
}

void line_history_keys(struct recording *recording, const uint32_t *stacks, uint64_t *keys, size_t count)
{
    SCOPED(drop_own_code) struct own_code code = { .recording = recording };
    for (size_t i = 0; i < count; i++)
        keys[i] = line_key(own_code_frame(&code, stacks[i]));
}
