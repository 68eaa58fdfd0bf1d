/* Callgrind's format: each line's own figures, and those of each call that it makes. */
#include "analysis/profile/flame.h"
#include "base/scoped.h"
#include "base/sort.h"
#include "views/export/export.h"

#include <inttypes.h>

enum { NO_CALLEE = UINT32_MAX };

/* These are positions among the tree's labels. A function is known by the first label in it. */
struct cost {
    uint32_t function, line, callee;
    uint64_t metrics[METRIC_COUNT];
};

struct costs {
    const struct call_tree *tree;
    uint32_t *function_of;
    VECTOR(struct cost) rows;
    struct map positions;
};

static uint32_t *find_functions(const struct call_tree *tree)
{
    uint32_t *functions = xcalloc(tree->labels.count + 1, sizeof *functions);
    SCOPED(map_clear) struct map firsts = { 0 };
    for (uint32_t i = 0; i < tree->labels.count; i++) {
        const struct call_label *label = &tree->labels.items[i];
        uint64_t key = hash_text(hash_text(hash_text(0, label->name), label->frame->module),
                                 label->frame->location.file);
        uint64_t *first = map_slot(&firsts, key);
        *first = *first ? *first : i + 1;
        functions[i] = (uint32_t)*first - 1;
    }
    return functions;
}

static void charge(struct costs *costs, uint32_t line, uint32_t callee, const uint64_t *metrics)
{
    uint64_t *position = map_slot(&costs->positions, (uint64_t)line << 32 | callee);
    if (!*position) {
        VECTOR_PUSH(&costs->rows, (struct cost){ costs->function_of[line], line, .callee = callee });
        *position = costs->rows.count;
    }
    struct cost *cost = VECTOR_REACH(&costs->rows, *position - 1);
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        cost->metrics[metric] += metrics[metric];
}

/* Readers add up the calls to a function, so only a stack's outermost call to it is charged. */
static void charge_stacks(struct costs *costs, const struct stack_figures *figures)
{
    const struct call_tree *tree = costs->tree;
    SCOPED(drop_memory) size_t *last_stacks = xcalloc(tree->labels.count + 1, sizeof *last_stacks);
    SCOPED(drop_vector) VECTOR(uint32_t) path = { 0 };
    for (size_t i = 0; i < figures->rows.count; i++) {
        const uint64_t *metrics = figures->rows.items[i].metrics;
        path.count = 0;
        for (uint32_t node = figures->nodes[i]; node; node = tree->nodes.items[node].parent)
            VECTOR_PUSH(&path, tree->nodes.items[node].label);
        for (size_t depth = path.count; depth--;) {
            uint32_t function = costs->function_of[path.items[depth]];
            if (last_stacks[function] != i + 1 && depth + 1 < path.count)
                charge(costs, path.items[depth + 1], function, metrics);
            last_stacks[function] = i + 1;
            if (!depth)
                charge(costs, path.items[depth], NO_CALLEE, metrics);
        }
    }
}

static int compare_costs(const void *first, const void *second)
{
    const struct cost *a = first;
    const struct cost *b = second;
    int order = compare_numbers(a->function, b->function);
    order = order ? order : compare_numbers(a->line, b->line);
    return order ? order : compare_numbers(a->callee, b->callee);
}

/* A name is given once, with a number; so a name that looks like such a number cannot be mistaken. */
static void write_name(FILE *file, const char *field, struct map *numbers, const char *name)
{
    uint64_t *number = map_slot(numbers, hash_text(0, name));
    bool is_new = !*number;
    if (is_new)
        *number = numbers->count;
    fprintf(file, "%s=(%" PRIu64 ")%s", field, *number, is_new ? " " : "");
    if (is_new)
        export_write_name(file, name, "");
    fputs("\n", file);
}

static void write_function(FILE *file, struct map names[3], const struct call_label *label, bool is_callee)
{
    write_name(file, is_callee ? "cob" : "ob", &names[0], label->frame->module);
    write_name(file, is_callee ? "cfi" : "fl", &names[1], label->frame->location.file);
    write_name(file, is_callee ? "cfn" : "fn", &names[2], label->name);
}

/* Readers sort by the first event. */
static enum metric event_at(const struct export_options *options, enum metric position)
{
    return !position ? options->metric : position - (position <= options->metric);
}

static void write_metrics(FILE *file, const struct export_options *options, const uint64_t *metrics)
{
    for (enum metric position = 0; position < METRIC_COUNT; position++)
        fprintf(file, " %" PRIu64, metrics[event_at(options, position)]);
    fputs("\n", file);
}

static void write_costs(FILE *file, const struct export_options *options, const struct costs *costs)
{
    struct map names[3] = { 0 };
    const struct call_label *labels = costs->tree->labels.items;
    VECTOR_EACH (cost, &costs->rows) {
        if (cost == costs->rows.items || cost[-1].function != cost->function) {
            fputs("\n", file);
            write_function(file, names, &labels[cost->function], false);
        }
        if (cost->callee != NO_CALLEE) {
            uint64_t calls = cost->metrics[METRIC_ALLOCATIONS];
            write_function(file, names, &labels[cost->callee], true);
            fprintf(file, "calls=%" PRIu64 " %u\n", calls + !calls,
                    labels[cost->callee].frame->location.line);
        }
        fprintf(file, "%u", labels[cost->line].frame->location.line);
        write_metrics(file, options, cost->metrics);
    }
    for (size_t i = 0; i < COUNT_OF(names); i++)
        map_clear(&names[i]);
}

struct error *export_callgrind(struct view *view, const struct export_options *options, FILE *file)
{
    struct error *error = export_require(view, options->metric);
    if (error)
        return error;
    export_note_zeros(view);
    SCOPED(drop_leak_list) struct leak_list leaks = view_lost_blocks(view);
    SCOPED(drop_call_tree) struct call_tree tree = { .detail = LABEL_BY_LINE };
    SCOPED(drop_stack_figures)
    struct stack_figures figures = stack_figures_find(&tree, &view->code, view->filter, &leaks, NULL);
    uint64_t totals[METRIC_COUNT] = { 0 };
    VECTOR_EACH (row, &figures.rows)
        for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
            totals[metric] += row->metrics[metric];

    fputs("# callgrind format\nversion: 1\ncreator: memloupe " MEMLOUPE_VERSION "\ncmd: ", file);
    export_write_name(file, recording_run(view->code.recording)->command, "");
    fputs("\npositions: line\nevents:", file);
    for (enum metric position = 0; position < METRIC_COUNT; position++)
        fprintf(file, " %s", metric_names[event_at(options, position)]);
    fputs("\nsummary:", file);
    write_metrics(file, options, totals);

    struct costs costs = { &tree, .function_of = find_functions(&tree) };
    charge_stacks(&costs, &figures);
    VECTOR_SORT(&costs.rows, compare_costs);
    write_costs(file, options, &costs);
    free(costs.function_of);
    free(costs.rows.items);
    map_clear(&costs.positions);
    return NULL;
}
