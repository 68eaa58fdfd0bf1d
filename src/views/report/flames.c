/* The page's flame graphs. Each is pruned by its own metric and direction, from all the stacks, so that the
 * figure of every box that is shown is exact. */
#include "analysis/code/lasting_names.h"
#include "base/scoped.h"
#include "views/report/page.h"

enum { MOST_BOXES = 20000 };

struct flame_labels {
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
                              json_pack("{so so so sb}", "name", json_printable(label->name), "file",
                                        json_printable(label->frame->location.file), "module",
                                        json_printable(label->frame->module), "isSystem", label->is_system));
        *number = json_array_size(labels->list);
    }
    return json_figure(*number - 1);
}

static json_t *describe_flame(struct flame_labels *labels, const struct flame_leaves *leaves,
                              enum flame_direction direction, bool is_comparison)
{
    enum { PARENTS, LABELS, WEIGHTS, PRUNED, OLD_WEIGHTS, LIST_COUNT };
    static const char *const names[LIST_COUNT] = { "parents", "labels", "weights", "pruned", "oldWeights" };
    json_t *object = json_object();
    json_t *lists[LIST_COUNT];
    for (size_t i = 0; i < LIST_COUNT; i++)
        json_object_set_new(object, names[i], lists[i] = json_array());
    SCOPED(drop_vector) struct flame flame = flame_find(labels->tree, leaves, direction, MOST_BOXES);
    VECTOR_EACH (box, &flame) {
        json_array_append_new(lists[PARENTS], json_figure(box->parent));
        json_array_append_new(lists[LABELS],
                              box == flame.items ? json_integer(-1) : label_number(labels, box->label));
        json_array_append_new(lists[WEIGHTS], json_figure(box->weight.now));
        json_array_append_new(lists[PRUNED], json_figure(box->pruned.now + box->pruned.earlier));
        if (is_comparison)
            json_array_append_new(lists[OLD_WEIGHTS], json_figure(box->weight.earlier));
    }
    return object;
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
    for (int side = SIDE_NEW; side >= 0 && comparison->views[side]; side--)
        figures[side] =
            stack_figures_find(&tree, &comparison->views[side]->code, comparison->views[side]->filter,
                               &comparison->leaks[side], &comparison->views[side]->rules->vendor);

    struct flame_labels labels = { &tree, .list = json_array() };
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
             json_pack("{so so so}", "labels", labels.list, "graphs", graphs, "stacks",
                       json_figure(figures[SIDE_OLD].rows.count + figures[SIDE_NEW].rows.count)));
    map_clear(&labels.numbers);
    for (enum side side = 0; side < SIDE_COUNT; side++)
        drop_stack_figures(&figures[side]);
}
