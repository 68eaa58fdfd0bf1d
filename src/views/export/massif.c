/* Massif's format: one process's heap over time, with a tree of callers for each snapshot. */
#include "analysis/code/names.h"
#include "analysis/profile/flame.h"
#include "analysis/profile/history.h"
#include "analysis/profile/overview.h"
#include "base/scoped.h"
#include "views/export/export.h"
#include "views/format/frames.h"
#include "views/run/scope.h"

#include <inttypes.h>

enum { MOST_NODES_AT_PEAK = 5000, MOST_NODES = 200, NANOSECONDS_PER_MS = 1000000 };

/* It starts a comment anywhere in a line. */
static const char reserved[] = "#";

struct branches {
    uint32_t first_child, next_sibling, children, depth;
};

static void write_label(FILE *file, const struct call_label *label)
{
    const struct stack_frame *frame = label->frame;
    fprintf(file, "0x%" PRIX64 ": ", frame->frame.address);
    export_write_name(file, frame->location.function, reserved);
    if (frame_has_line(frame)) {
        fputs(" (", file);
        export_write_name(file, source_short_name(frame->location.file), reserved);
        fprintf(file, ":%u)", frame->location.line);
    } else if (frame->module) {
        fputs(" (in ", file);
        export_write_name(file, frame->module, reserved);
        fputs(")", file);
    }
    fputs("\n", file);
}

static void write_tree(FILE *file, const struct call_tree *tree, const struct flame *flame, bool is_filtered)
{
    const struct flame_box *boxes = flame->items;
    SCOPED(drop_memory) struct branches *links = xcalloc(flame->count, sizeof *links);
    for (uint32_t box = (uint32_t)flame->count - 1; box; box--) {
        struct branches *parent = &links[boxes[box].parent];
        links[box].next_sibling = parent->first_child;
        parent->first_child = box;
        parent->children++;
    }
    uint32_t box = 0;
    do {
        links[box].depth = box ? links[boxes[box].parent].depth + 1 : 0;
        fprintf(file, "%*sn%u: %" PRIu64 " ", (int)links[box].depth, "",
                links[box].children + !!boxes[box].pruned.now, boxes[box].weight.now);
        if (box && tree->labels.items)
            write_label(file, &tree->labels.items[boxes[box].label]);
        else
            fputs("(heap allocation functions) malloc/new/new[], --alloc-fns, etc.\n", file);
        uint32_t next = links[box].first_child;
        /* What was left out comes after a node's other children. */
        for (bool is_done = next; !is_done; box = boxes[box].parent) {
            if (boxes[box].pruned.now)
                fprintf(file, "%*sn0: %" PRIu64 " in %s places, which memloupe left out\n",
                        (int)links[box].depth + 1, "", boxes[box].pruned.now,
                        is_filtered && !box ? "filtered or smaller" : "smaller");
            next = links[box].next_sibling;
            is_done = next || !box;
        }
        box = next;
    } while (box);
}

static void write_snapshot(FILE *file, struct view *view, struct call_tree *tree, const struct moment *moment)
{
    SCOPED(drop_vector) struct flame_leaves leaves = { 0 };
    VECTOR_EACH (holding, &moment->holdings)
        VECTOR_PUSH(&leaves, (struct flame_leaf){ call_tree_add(tree, &view->code, holding->stack),
                                                  { .now = holding->bytes } });
    SCOPED(drop_vector)
    struct flame flame =
        flame_find(tree, &leaves, FLAME_FROM_ALLOCATIONS, moment->is_peak ? MOST_NODES_AT_PEAK : MOST_NODES);
    struct flame_box *root = flame.items;
    if (moment->heap > root->weight.now) {
        root->pruned.now += moment->heap - root->weight.now;
        root->weight.now = moment->heap;
    }
    fprintf(file, "mem_heap_B=%" PRIu64 "\nmem_heap_extra_B=0\nmem_stacks_B=0\nheap_tree=%s\n",
            root->weight.now,
            moment->is_peak ? "peak"
            : leaves.count  ? "detailed"
                            : "empty");
    if (moment->is_peak || leaves.count)
        write_tree(file, tree, &flame, view->filter);
}

struct error *export_massif(struct view *view, const struct export_options *options, FILE *file)
{
    (void)options;
    struct error *error = export_require(view, METRIC_PEAK);
    if (error)
        return error;
    struct recording *recording = view->code.recording;
    struct overview overview = overview_filtered(recording, view->filter);
    if (view->filter && !overview.allocations)
        return error_new("no allocation matches the filters");
    print_timeline_note(view);
    const struct process_record *process = recording_process(recording, overview.largest);
    SCOPED(drop_memory) char *label = process_label(recording, overview.largest);
    SCOPED(drop_text) struct text command = { 0 };
    text_add_command(&command, process->arguments, process->arguments_size);
    fputs("desc: memloupe; ", file);
    export_write_name(file, label, reserved);
    if (overview.tracked > 1)
        fprintf(file, "; the largest of %zu process images%s", overview.tracked,
                view->filter ? " under the filters" : "");
    fputs("\ncmd: ", file);
    export_write_name(file, text_string(&command), reserved);
    fputs("\ntime_unit: ms\n", file);

    SCOPED(drop_call_tree) struct call_tree tree = { .detail = LABEL_BY_LINE };
    SCOPED(drop_history) struct history history = history_find(recording, view->filter, overview.largest);
    VECTOR_EACH (moment, &history) {
        fprintf(file, "#-----------\nsnapshot=%td\n#-----------\ntime=%" PRIu64 "\n", moment - history.items,
                (moment->time - history.items->time) / NANOSECONDS_PER_MS);
        write_snapshot(file, view, &tree, moment);
    }
    return NULL;
}
