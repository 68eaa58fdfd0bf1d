/* Folded stacks: "outer;inner VALUE", a line for each path of functions. */
#include "analysis/code/names.h"
#include "analysis/profile/flame.h"
#include "base/scoped.h"
#include "views/export/export.h"

#include <inttypes.h>

struct error *export_folded(struct view *view, const struct export_options *options, FILE *file)
{
    struct error *error = export_require(view, options->metric);
    if (error)
        return error;
    SCOPED(drop_leak_list) struct leak_list leaks = view_lost_blocks(view);
    SCOPED(drop_call_tree) struct call_tree tree = { .detail = LABEL_BY_FUNCTION };
    SCOPED(drop_stack_figures)
    struct stack_figures figures = stack_figures_find(&tree, &view->code, view->filter, &leaks, NULL);
    SCOPED(drop_memory) uint64_t *values = xcalloc(tree.nodes.count + 1, sizeof *values);
    for (size_t i = 0; i < figures.rows.count; i++)
        values[figures.nodes[i]] += figures.rows.items[i].metrics[options->metric];

    SCOPED(arena_clear) struct arena arena = { 0 };
    SCOPED(drop_text) struct text line = { 0 };
    SCOPED(drop_memory) const char **names = xcalloc(tree.labels.count + 1, sizeof *names);
    for (size_t i = 0; i < tree.labels.count; i++) {
        line.length = 0;
        SCOPED(drop_memory) char *name = frame_distinct_name(tree.labels.items[i].frame);
        export_add_name(&line, name, ";");
        names[i] = arena_text(&arena, text_string(&line));
    }
    SCOPED(drop_vector) struct words path = { 0 };
    for (uint32_t leaf = 1; leaf < tree.nodes.count && !ferror(file); leaf++) {
        if (!values[leaf])
            continue;
        for (uint32_t node = leaf; node; node = tree.nodes.items[node].parent)
            VECTOR_PUSH(&path, names[tree.nodes.items[node].label]);
        for (line.length = 0; path.count;) {
            text_add(&line, path.items[--path.count]);
            text_add(&line, path.count ? ";" : " ");
        }
        fprintf(file, "%s%" PRIu64 "\n", text_string(&line), values[leaf]);
    }
    return NULL;
}
