/* The page's tree of owners, which is that of the scope's largest process. */
#include "views/owners/owners.h"

#include "base/scoped.h"
#include "base/sort.h"
#include "views/report/page.h"

enum { FEWEST_ROWS = 50, MOST_ROWS = 2000 };

static int compare_sizes(const void *first, const void *second)
{
    return compare_numbers(*(const uint64_t *)second, *(const uint64_t *)first);
}

/* A row is never larger than the one above it, so those of at least some size form a tree. */
static uint64_t least_shown(const struct owner_list *list, size_t most)
{
    SCOPED(drop_vector) VECTOR(uint64_t) sizes = { 0 };
    VECTOR_EACH (row, &list->rows)
        VECTOR_PUSH(&sizes, row->retained);
    VECTOR_SORT(&sizes, compare_sizes);
    return sizes.count > most ? sizes.items[most] + 1 : 0;
}

static json_t *holders_of(const struct owner *row)
{
    json_t *list = json_array();
    SCOPED(drop_memory) char *copy = row->record.holders ? xstrdup(row->record.holders) : NULL;
    for (char *rest = copy, *line; (line = strsep(&rest, "\n"));)
        json_array_append_new(list, json_printable(line));
    return list;
}

static json_t *describe_owner(struct page *page, const struct owner *row)
{
    SCOPED(drop_memory) char *remark = owner_remark(row);
    return json_pack("{so so so ss so so so so so}", "step", json_printable(row->record.step), "path",
                     json_printable(row->path), "depth", json_figure(row->depth), "kind",
                     owner_kind_names[row->record.kind], "retained", json_figure(row->retained), "blocks",
                     json_figure(row->blocks), "remark", json_printable(remark), "holders", holders_of(row),
                     "stack", page_stack(page, row->stack));
}

static json_t *describe_tree(struct page *page, const struct owner_list *list)
{
    struct recording *recording = page->view->code.recording;
    const struct scan_record *scan = recording_scan(recording, list->scan);
    const struct owner *main_owner = owners_main(list);
    uint64_t least = least_shown(list, page_room(page, FEWEST_ROWS, MOST_ROWS));
    json_t *rows = json_array();
    json_t *main_number = json_null();
    VECTOR_EACH (row, &list->rows) {
        if (row->retained < least)
            continue;
        if (row == main_owner)
            main_number = json_figure(json_array_size(rows));
        json_array_append_new(rows, describe_owner(page, row));
    }
    return json_pack("{so so so so so sb so so}", "process", page_process_label(page, list->process), "rows",
                     rows, "count", json_figure(list->rows.count), "total", json_figure(list->total),
                     "blocks", json_figure(list->total_blocks), "isPeak", scan->trigger == SCAN_AT_PEAK,
                     "time", json_figure(scan->time), "main", main_number);
}

void page_add_owners(struct page *page)
{
    struct owner_query query = view_owner_query(page->view, 0, true);
    SCOPED(drop_owner_lists) struct owner_lists all = owners_find(&query);
    SCOPED(drop_memory) char *absence = owners_absence(page->view->code.recording, &all);
    page_set(page, "owners",
             json_pack("{so so so}", "tree",
                       all.lists.count ? describe_tree(page, all.lists.items) : json_null(), "trees",
                       json_figure(all.lists.count), "absence",
                       all.lists.count && !all.without_tree.count ? json_null() : json_printable(absence)));
}
