/* The ranks and processes that the reader can narrow a page to.
 *
 * There may be hundreds. So the nth largest gets an nth of the usual room, and each is compressed, which also
 * spares the browser from reading those that are never chosen. */
#include "base/scoped.h"
#include "base/sort.h"
#include "views/format/frames.h"
#include "views/report/page.h"

#include <zlib.h>

enum {
    MOST_PARTS = 1024,
    FEWEST_PARTS = 16,
    /* A few small tables are read whole for each part, and they grow with the number of processes. */
    MOST_PARTS_TIMES_PROCESSES = 2 << 20,
};

struct part {
    bool is_rank;
    bool is_redundant; /* The only process of its rank. */
    bool has_finding;
    uint64_t peak;
    VECTOR(uint32_t) images; /* More than one for a process too, if it called exec. */
};

struct parts {
    VECTOR(struct part) list;
    struct map of_rank, of_image; /* From 1. */
    size_t images, processes;
};

static void drop_parts(struct parts *parts)
{
    VECTOR_EACH (part, &parts->list)
        free(part->images.items);
    free(parts->list.items);
    map_clear(&parts->of_rank);
    map_clear(&parts->of_image);
}

/* Number 0 starts a new part. Returns the number. */
static size_t add_image(struct parts *parts, size_t number, const struct process_record *image, bool is_rank)
{
    number = number ? number : parts->list.count + 1;
    struct part *part = VECTOR_REACH(&parts->list, number - 1);
    part->is_rank = is_rank;
    part->peak = image->peak > part->peak ? image->peak : part->peak;
    VECTOR_PUSH(&part->images, image->id);
    return number;
}

static struct parts find_parts(const struct page *page)
{
    struct recording *recording = page->view->code.recording;
    struct parts parts = { 0 };
    struct process_record image;
    SCOPED(drop_cursor) struct record_cursor *images = RECORDING_READ(recording, &image, EVERY_OWNER);
    while (cursor_next(images)) {
        parts.images++;
        if (!image.id || image.is_vendors ||
            (page->view->filter && !filter_passes_process(page->view->filter, image.id)))
            continue;
        const struct process_record *before = recording_process(recording, image.parent);
        size_t process = before->ending == ENDING_EXEC && before->pid == image.pid
                             ? map_get(&parts.of_image, before->id)
                             : 0;
        parts.processes += !process;
        *map_slot(&parts.of_image, image.id) = add_image(&parts, process, &image, false);
        const struct rank_value *rank = rank_value_of(&page->ranks, recording, image.id);
        if (rank) {
            size_t number = add_image(&parts, map_get(&parts.of_rank, rank->rank), &image, true);
            *map_slot(&parts.of_rank, rank->rank) = number;
        }
    }
    VECTOR_EACH (part, &parts.list) {
        size_t first = part->is_rank ? map_get(&parts.of_image, *part->images.items) : 0;
        if (first)
            parts.list.items[first - 1].is_redundant =
                parts.list.items[first - 1].images.count == part->images.count;
    }
    return parts;
}

static void mark_finding(struct parts *parts, struct recording *recording, const json_t *finding)
{
    uint32_t image = (uint32_t)json_integer_value(json_object_get(finding, "image"));
    const size_t numbers[] = { map_get(&parts->of_image, image),
                               map_get(&parts->of_rank, recording_rank(recording, image)->rank) };
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (numbers[i])
            parts->list.items[numbers[i] - 1].has_finding = true;
}

/* The whole run's findings on the peak and on growth lead to their own processes, which so must be kept. */
static void mark_findings(struct parts *parts, const struct page *page)
{
    struct recording *recording = page->view->code.recording;
    mark_finding(parts, recording, json_object_get(page->scope, "peak"));
    const json_t *growing = json_object_get(json_object_get(page->scope, "growth"), "rows");
    for (size_t i = 0; i < json_array_size(growing); i++)
        mark_finding(parts, recording, json_array_get(growing, i));
}

static int compare_parts(const void *first, const void *second)
{
    const struct part *a = first;
    const struct part *b = second;
    int order = compare_numbers(b->is_rank, a->is_rank);
    order = order ? order : compare_numbers(b->has_finding, a->has_finding);
    order = order ? order : compare_numbers(b->peak, a->peak);
    return order ? order : compare_numbers(*a->images.items, *b->images.items);
}

static json_t *base64_of(const unsigned char *bytes, size_t size)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    SCOPED(drop_memory) char *text = xcalloc(size / 3 * 4 + 4, 1);
    /* Browsers need no padding. */
    for (size_t bit = 0; bit < 8 * size; bit += 6) {
        unsigned pair = (unsigned)bytes[bit / 8] << 8 | (bit / 8 + 1 < size ? bytes[bit / 8 + 1] : 0);
        text[bit / 6] = digits[pair >> (10 - bit % 8) & 63];
    }
    return json_string(text);
}

/* Takes over the scope. Null if zlib has no memory. */
static json_t *pack(json_t *scope)
{
    enum { QUICK_LEVEL = 3 };
    SCOPED(drop_text) struct text json = { 0 };
    json_add(&json, scope, JSON_COMPACT);
    uLongf size = compressBound(json.length);
    SCOPED(drop_memory) unsigned char *packed = xmalloc(size);
    return compress2(packed, &size, (const Bytef *)json.bytes, json.length, QUICK_LEVEL) == Z_OK
               ? base64_of(packed, size)
               : json_null();
}

static json_t *describe_scope(struct page *page, const struct part *part, void (*describe)(struct page *))
{
    static const struct filter_query everything;
    struct filter *usual = page->view->filter;
    SCOPED(drop_filter)
    struct filter narrowed = { page->view->code.recording, usual ? usual->query : &everything,
                               part->images.items, .only_count = part->images.count };
    page->view->filter = &narrowed;
    page->scope = json_object();
    describe(page);
    page->view->filter = usual;
    return TAKE(page->scope);
}

static json_t *describe_part(struct page *page, const struct part *part, void (*describe)(struct page *))
{
    struct recording *recording = page->view->code.recording;
    uint32_t last = part->images.items[part->images.count - 1];
    const struct rank_record *rank = recording_rank(recording, last);
    SCOPED(drop_memory) char *label = process_label(recording, last);
    SCOPED(drop_memory)
    char *title = part->is_rank   ? xasprintf("rank %u", rank->rank)
                  : rank->process ? xasprintf("%s, pid %d", label, recording_process(recording, last)->pid)
                                  : TAKE(label);
    json_t *images = json_array();
    VECTOR_EACH (image, &part->images)
        json_array_append_new(images, json_figure(*image));
    return json_pack("{ss so so so so}", "kind", part->is_rank ? "rank" : "process", "number",
                     json_figure(part->is_rank ? rank->rank : *part->images.items), "title",
                     json_printable(title), "images", images, "packed",
                     pack(describe_scope(page, part, describe)));
}

void page_add_parts(struct page *page, void (*describe)(struct page *))
{
    SCOPED(drop_parts) struct parts parts = find_parts(page);
    if (parts.processes < 2)
        return;
    mark_findings(&parts, page);
    VECTOR_SORT(&parts.list, compare_parts);
    size_t most = MOST_PARTS_TIMES_PROCESSES / parts.images;
    most = most > MOST_PARTS ? MOST_PARTS : most < FEWEST_PARTS ? FEWEST_PARTS : most;
    page->ranks.count = 0;
    json_t *rows = json_array();
    size_t count = 0;
    VECTOR_EACH (part, &parts.list) {
        if (part->is_redundant || ++count > most)
            continue;
        page->thrift = count;
        json_array_append_new(rows, describe_part(page, part, describe));
    }
    json_object_set_new(page->data, "parts", page_listing(rows, count));
}
