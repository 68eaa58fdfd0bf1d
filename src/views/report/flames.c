/* The page's flame graphs. Each is pruned by its own metric and direction, from all the stacks, so that the
 * figure of every box that is shown is exact. The totals of functions come from all the stacks too. */
#include "analysis/code/lasting_names.h"
#include "analysis/profile/function_totals.h"
#include "base/scoped.h"
#include "views/report/page.h"

enum { FEWEST_BOXES = 200, MOST_BOXES = 20000, FEWEST_FUNCTIONS = 100, FUNCTIONS_PER_METRIC = 30000 };

struct flame_labels {
    struct page *page;
    const struct call_tree *tree;
    json_t *list;
    struct map numbers; /* From 1. */
};

static json_t *label_number(struct flame_labels *labels, uint32_t position)
{
    uint64_t *number = map_slot(&labels->numbers, position);
    if (!*number) {
        const struct call_label *label = &labels->tree->labels.items[position];
        json_array_append_new(labels->list,
                              json_pack("[o o o i]", page_text(labels->page, label->name),
                                        page_text(labels->page, label->frame->location.file),
                                        page_text(labels->page, label->frame->module), label->is_system));
        *number = json_array_size(labels->list);
    }
    return json_figure(*number - 1);
}

static json_t *describe_flame(struct flame_labels *labels, const struct flame_leaves *leaves,
                              enum flame_direction direction, bool is_comparison)
{
    enum { PARENT_STEPS, LABELS, FALLS, PRUNED, OLD_FALLS, LIST_COUNT };
    static const char *const names[LIST_COUNT] = { "parentSteps", "labels", "falls", "pruned", "oldFalls" };
    json_t *object = json_object();
    json_t *lists[LIST_COUNT];
    for (size_t i = 0; i < LIST_COUNT; i++)
        json_object_set_new(object, names[i], lists[i] = json_array());
    SCOPED(drop_vector)
    struct flame flame =
        flame_find(labels->tree, leaves, direction, page_room(labels->page, FEWEST_BOXES, MOST_BOXES));
    /* The boxes come heaviest first, and mostly right after their parents, so differences are short to write.
     */
    struct weight last = { 0 };
    VECTOR_EACH (box, &flame) {
        json_array_append_new(lists[PARENT_STEPS], json_integer(box - flame.items - box->parent));
        json_array_append_new(lists[LABELS],
                              box == flame.items ? json_integer(-1) : label_number(labels, box->label));
        json_array_append_new(lists[FALLS], json_integer((json_int_t)(last.now - box->weight.now)));
        json_array_append_new(lists[PRUNED], json_figure(box->pruned.now + box->pruned.earlier));
        if (is_comparison)
            json_array_append_new(lists[OLD_FALLS],
                                  json_integer((json_int_t)(last.earlier - box->weight.earlier)));
        last = box->weight;
    }
    return object;
}

static uint64_t total_of(const void *sides, size_t row, enum metric metric)
{
    const struct function_totals *totals = sides;
    return totals[SIDE_NEW].items[row].metrics[metric] +
           (totals[SIDE_OLD].count ? totals[SIDE_OLD].items[row].metrics[metric] : 0);
}

/* A row is the name, how many functions it stands for, the metrics, and in a comparison the old run's. */
static json_t *describe_functions(struct page *page, const struct call_tree *tree,
                                  const struct stack_figures *figures, bool is_comparison)
{
    struct function_totals totals[SIDE_COUNT] = { [SIDE_NEW] =
                                                      function_totals_find(tree, &figures[SIDE_NEW]) };
    if (is_comparison)
        totals[SIDE_OLD] = function_totals_find(tree, &figures[SIDE_OLD]);
    size_t count = totals[SIDE_NEW].count;
    SCOPED(drop_memory)
    bool *chosen =
        page_choose_rows(totals, count, page_room(page, FEWEST_FUNCTIONS, FUNCTIONS_PER_METRIC), total_of);
    json_t *rows = json_array();
    for (size_t i = 0; i < count; i++) {
        if (!chosen[i])
            continue;
        const struct function_total *total = &totals[SIDE_NEW].items[i];
        json_t *row = json_pack("[o o]", page_text(page, total->name), json_figure(total->functions));
        for (int side = SIDE_NEW; side >= 0 && totals[side].count; side--)
            for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
                json_array_append_new(row, json_figure(totals[side].items[i].metrics[metric]));
        json_array_append_new(rows, row);
    }
    for (enum side side = 0; side < SIDE_COUNT; side++)
        free(totals[side].items);
    return page_listing(rows, count);
}

void page_add_flames(struct page *page, const struct comparison *comparison)
{
    struct view *old = comparison->views[SIDE_OLD];
    SCOPED(map_clear) struct map builds = { 0 };
    if (old)
        builds = common_builds_find(old->code.recording, page->view->code.recording);
    SCOPED(drop_call_tree)
    struct call_tree tree = { .detail = old ? LABEL_BY_NAME : LABEL_BY_FUNCTION, .common_builds = &builds };
    struct stack_figures figures[SIDE_COUNT] = { 0 };
    /* The new run goes first, so that labels have its files. */
    for (int side = SIDE_NEW; side >= 0 && comparison->views[side]; side--) {
        struct view *view = comparison->views[side];
        figures[side] = stack_figures_find(&tree, &view->code, view->filter, &comparison->leaks[side],
                                           &view->rules->vendor);
        stack_figures_add_allocators(&figures[side], &tree, &view->code);
    }

    struct flame_labels labels = { page, &tree, .list = json_array() };
    json_t *graphs = json_object();
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        SCOPED(drop_vector) struct flame_leaves leaves = { 0 };
        for (enum side side = 0; side < SIDE_COUNT; side++)
            flame_leaves_add(&leaves, &figures[side], metric, side == SIDE_OLD);
        json_t *callers = describe_flame(&labels, &leaves, FLAME_FROM_CALLERS, old);
        json_t *allocations = describe_flame(&labels, &leaves, FLAME_FROM_ALLOCATIONS, old);
        json_object_set_new(graphs, metric_names[metric],
                            json_pack("{so so}", "callers", callers, "allocations", allocations));
    }
    page_set(page, "flames",
             json_pack("{so so so so}", "labels", labels.list, "graphs", graphs, "functions",
                       describe_functions(page, &tree, figures, old), "stacks",
                       json_figure(figures[SIDE_OLD].rows.count + figures[SIDE_NEW].rows.count)));
    map_clear(&labels.numbers);
    for (enum side side = 0; side < SIDE_COUNT; side++)
        drop_stack_figures(&figures[side]);
}
