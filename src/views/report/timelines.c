/* The page's timelines: that of the scope's largest process, or for a single process one for each program
 * that it ran. */
#include "analysis/profile/history.h"
#include "base/scoped.h"
#include "base/sort.h"
#include "views/report/page.h"
#include "views/run/scope.h"

enum {
    MOST_IMAGES = 8,
    FEWEST_BANDS = 8,
    MOST_BANDS = 48,
    FEWEST_MOMENTS = 64,
    MOST_MOMENTS = 8192,
    FEWEST_MARKS = 20,
    MOST_MARKS = 500
};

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
    size_t room = page_room(page, FEWEST_BANDS, MOST_BANDS);
    bands.count = bands.count < room ? bands.count : room;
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
        const struct holding *example = band->example;
        const char *type =
            key == KEY_TYPE ? recording_type(page->view->code.recording, example->type)->name : NULL;
        const struct stack_frame *place = key == KEY_LINE ? view_place(page->view, example->stack) : NULL;
        json_array_append_new(list, json_pack("{so so so}", "type", json_printable(type), "place",
                                              page_quoted_frame(page, place), "values", band->values));
    }
    return list;
}

static json_t *figure_if(bool is_known, uint64_t figure)
{
    return is_known ? json_figure(figure) : json_null();
}

static json_t *describe_timeline(struct page *page, uint32_t process)
{
    struct recording *recording = page->view->code.recording;
    SCOPED(drop_history) struct history history = history_find(recording, page->view->filter, process);
    bool has_all = history_by_line(&history, &page->view->code, page->view->filter, process);
    history_thin(&history, page_room(page, FEWEST_MOMENTS, MOST_MOMENTS));
    json_t *moments = json_array();
    VECTOR_EACH (moment, &history)
        json_array_append_new(moments, json_pack("{so so so so so sb}", "time", json_figure(moment->time),
                                                 "heap", json_figure(moment->heap), "highest",
                                                 figure_if(moment->highest >= moment->heap, moment->highest),
                                                 "resident", figure_if(moment->resident, moment->resident),
                                                 "device", figure_if(moment->is_sampled, moment->device),
                                                 "isPeak", moment->is_peak));
    return json_pack("{so so so so sb s{so so}}", "image", json_figure(process), "process",
                     page_process_label(page, process), "moments", moments, "marks",
                     page_marks(page, process), "hasAllLines", has_all, "bands", "line",
                     describe_bands(page, &history, KEY_LINE, has_all), "type",
                     describe_bands(page, &history, KEY_TYPE, has_all));
}

json_t *page_marks(struct page *page, uint32_t process)
{
    json_t *marks = json_array();
    size_t count = 0;
    struct mark_record mark;
    SCOPED(drop_cursor)
    struct record_cursor *cursor = RECORDING_READ(page->view->code.recording, &mark, process);
    while (cursor_next(cursor)) {
        const char *name =
            mark.action == MARK_PHASE && mark.phase ? mark.phase : mark_action_names[mark.action];
        if (count++ < page_room(page, FEWEST_MARKS, MOST_MARKS))
            json_array_append_new(
                marks, json_pack("{so so}", "time", json_figure(mark.time), "name", json_printable(name)));
    }
    return page_listing(marks, count);
}

void page_add_timelines(struct page *page, const struct overview *overview)
{
    struct view *view = page->view;
    json_t *rows = json_array();
    if (overview->largest)
        json_array_append_new(rows, describe_timeline(page, overview->largest));
    struct process_record image;
    SCOPED(drop_cursor)
    struct record_cursor *images = FILTERED_READ(view->code.recording, view->filter, &image, EVERY_OWNER);
    while (overview->processes == 1 && json_array_size(rows) < MOST_IMAGES && cursor_next(images))
        if (image.id != overview->largest && image.peak && !image.is_vendors &&
            (!view->filter || filter_passes_process(view->filter, image.id)))
            json_array_append_new(rows, describe_timeline(page, image.id));
    SCOPED(drop_memory) char *note = timeline_note(view);
    page_set(page, "timelines", json_pack("{so so}", "rows", rows, "note", json_printable(note)));
}
