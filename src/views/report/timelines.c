/* The page's timelines, one for each of the largest processes. */
#include "analysis/profile/history.h"
#include "base/scoped.h"
#include "base/sort.h"
#include "views/format/frames.h"
#include "views/report/page.h"
#include "views/run/scope.h"

enum { MOST_PROCESSES = 24, MOST_BANDS = 24, MOST_MARKS = 500 };

struct band {
    uint64_t key, most;
    uint64_t bytes; /* At the moment that is being added up. */
    const struct holding *example;
    json_t *values;
};

struct bands {
    struct band *items;
    size_t count, capacity;
};

static uint64_t band_key(struct page *page, const struct holding *holding, enum top_key key,
                         struct map *lines)
{
    if (key == KEY_TYPE)
        return hash_text(0, recording_type(page->view->code.recording, holding->type)->name);
    uint64_t *line = map_slot(lines, holding->stack);
    if (!*line)
        *line = line_key(own_code_frame(&page->view->code, holding->stack)) | 1;
    return *line;
}

static int compare_bands(const void *first, const void *second)
{
    const struct band *a = first;
    const struct band *b = second;
    int order = compare_numbers(b->most, a->most);
    return order ? order : compare_numbers(a->key, b->key);
}

/* Those that were ever largest come first. */
static struct bands find_bands(struct page *page, const struct history *history, enum top_key key,
                               struct map *lines)
{
    struct bands bands = { 0 };
    SCOPED(map_clear) struct map numbers = { 0 };
    VECTOR_EACH (moment, history) {
        VECTOR_EACH (band, &bands)
            band->bytes = 0;
        VECTOR_EACH (holding, &moment->holdings) {
            uint64_t identity = band_key(page, holding, key, lines);
            uint64_t *number = map_slot(&numbers, identity);
            if (!*number) {
                VECTOR_PUSH(&bands, (struct band){ identity, .example = holding });
                *number = bands.count;
            }
            struct band *band = VECTOR_REACH(&bands, *number - 1);
            band->bytes += holding->bytes;
            band->most = band->bytes > band->most ? band->bytes : band->most;
        }
    }
    VECTOR_SORT(&bands, compare_bands);
    bands.count = bands.count < MOST_BANDS ? bands.count : MOST_BANDS;
    return bands;
}

static json_t *describe_bands(struct page *page, const struct history *history, enum top_key key,
                              bool has_all)
{
    SCOPED(map_clear) struct map lines = { 0 };
    SCOPED(drop_vector) struct bands bands = find_bands(page, history, key, &lines);
    SCOPED(map_clear) struct map numbers = { 0 };
    VECTOR_EACH (band, &bands) {
        band->values = json_array();
        *map_slot(&numbers, band->key) = (uint64_t)(band - bands.items) + 1;
    }
    VECTOR_EACH (moment, history) {
        uint64_t sums[MOST_BANDS + 1] = { 0 };
        VECTOR_EACH (holding, &moment->holdings)
            sums[map_get(&numbers, band_key(page, holding, key, &lines))] += holding->bytes;
        /* Among the largest stacks alone, a band that has none may still hold something. */
        bool absent_is_zero = !moment->heap || (has_all && moment->holdings.count);
        for (size_t i = 0; i < bands.count; i++)
            json_array_append_new(bands.items[i].values,
                                  sums[i + 1] || absent_is_zero ? json_figure(sums[i + 1]) : json_null());
    }
    json_t *list = json_array();
    VECTOR_EACH (band, &bands) {
        const char *type = recording_type(page->view->code.recording, band->example->type)->name;
        SCOPED(drop_memory) char *place = frame_label(view_place(page->view, band->example->stack));
        json_array_append_new(list, json_pack("{so so}", "name",
                                              json_printable(key == KEY_LINE ? place
                                                             : type          ? type
                                                                             : "unknown type"),
                                              "values", band->values));
    }
    return list;
}

static json_t *describe_timeline(struct page *page, uint32_t process)
{
    struct recording *recording = page->view->code.recording;
    SCOPED(drop_history) struct history history = history_find(recording, page->view->filter, process);
    bool has_all = history_by_line(&history, &page->view->code, page->view->filter, process);
    json_t *moments = json_array();
    VECTOR_EACH (moment, &history)
        json_array_append_new(
            moments, json_pack("{so so so so so sb}", "time", json_figure(moment->time), "heap",
                               json_figure(moment->heap), "highest",
                               moment->highest >= moment->heap ? json_figure(moment->highest) : json_null(),
                               "resident", moment->resident ? json_figure(moment->resident) : json_null(),
                               "device", moment->is_sampled ? json_figure(moment->device) : json_null(),
                               "isPeak", moment->is_peak));
    json_t *marks = json_array();
    size_t mark_count = 0;
    struct mark_record mark;
    SCOPED(drop_cursor) struct record_cursor *cursor = RECORDING_READ(recording, &mark, process);
    while (cursor_next(cursor))
        if (mark_count++ < MOST_MARKS)
            json_array_append_new(marks, json_pack("{so so}", "time", json_figure(mark.time), "name",
                                                   json_printable(mark.action == MARK_PHASE && mark.phase
                                                                      ? mark.phase
                                                                      : mark_action_names[mark.action])));
    SCOPED(drop_memory) char *label = process_label(recording, process);
    return json_pack("{so so so so s{so so}}", "process", json_printable(label), "moments", moments, "marks",
                     marks, "markCount", json_figure(mark_count), "bands", "line",
                     describe_bands(page, &history, KEY_LINE, has_all), "type",
                     describe_bands(page, &history, KEY_TYPE, has_all));
}

void page_add_timelines(struct page *page)
{
    struct top_query query = {
        .keys = { KEY_PROCESS }, .key_count = 1, .sort = METRIC_PEAK, .only_host = true
    };
    SCOPED(drop_vector)
    struct top_rows processes = top_find(&page->view->code, page->view->filter, &query, NULL);
    json_t *rows = json_array();
    size_t count = 0;
    VECTOR_EACH (row, &processes)
        if (!recording_process(page->view->code.recording, row->process)->is_vendors &&
            count++ < MOST_PROCESSES)
            json_array_append_new(rows, describe_timeline(page, row->process));
    SCOPED(drop_memory) char *note = timeline_note(page->view);
    page_set(
        page, "timelines",
        json_pack("{so so so}", "rows", rows, "count", json_figure(count), "note", json_printable(note)));
}
