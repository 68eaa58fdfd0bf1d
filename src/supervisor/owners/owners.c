#include "supervisor/owners/owners.h"

#include "base/scoped.h"
#include "recording/writer.h"
#include "supervisor/image/typing.h"
#include "supervisor/owners/inspected_sites.h"
#include "supervisor/owners/owner_tree.h"
#include "supervisor/owners/readings.h"
#include "supervisor/owners/rings.h"

/* The blocks of one row, site and reading. */
struct sum {
    uint32_t node, site, reading;
    uint64_t bytes, blocks;
};

typedef VECTOR(struct sum) sum_list;

struct row {
    uint32_t number; /* From 1, once it is known to have blocks. */
    const char *type;
    bool types_differ;
    uint64_t objects;
};

static sum_list add_up(const struct owner_tree *tree)
{
    enum { REMEMBERED = 256 };
    const struct heap_graph *graph = tree->graph;
    sum_list sums = { 0 };
    SCOPED(map_clear) struct map numbers = { 0 };
    size_t recent[REMEMBERED] = { 0 };
    for (uint32_t i = 0; i < graph->block_count; i++) {
        const struct graph_block *block = &graph->blocks[i];
        /* Only a node's own blocks say what type it has. */
        struct sum key = { tree->positions[i] & ~POSITION_OWN, block->site, .reading = block->reading };
        if (!(tree->positions[i] & POSITION_OWN))
            key.reading = 0;
        for (; tree->nodes.items[key.node].is_folded; key.reading = 0)
            key.node = tree->nodes.items[key.node].parent;
        size_t *number = &recent[(key.node * 31 + key.site) % REMEMBERED];
        struct sum *sum = *number ? &sums.items[*number - 1] : NULL;
        if (!sum || sum->node != key.node || sum->site != key.site || sum->reading != key.reading) {
            uint64_t *known = map_slot(&numbers, hash_step((uint64_t)key.node << 32 | key.site, key.reading));
            if (!*known) {
                VECTOR_PUSH(&sums, key);
                *known = sums.count;
            }
            *number = *known;
            sum = VECTOR_REACH(&sums, *number - 1);
        }
        sum->bytes += block->size;
        sum->blocks++;
    }
    return sums;
}

static void note_type(struct row *row, const struct reading *reading, uint64_t blocks)
{
    if (reading->is_container)
        return;
    row->types_differ |= !reading->type || (row->type && strcmp(row->type, reading->type) != 0);
    row->type = reading->type;
    row->objects += blocks;
}

/* The top node is a row beside the roots, not above them. */
static void write_rows(const struct owner_tree *tree, struct row *rows, uint32_t scan)
{
    uint32_t count = 0;
    for (size_t i = 0; i < tree->nodes.count; i++) {
        const struct owner_node *node = &tree->nodes.items[i];
        struct row *row = &rows[i];
        if (!row->number)
            continue;
        row->number = ++count;
        bool is_typed = row->type && !row->types_differ;
        RECORDING_ADD(
            tree->evidence->recording,
            &(struct owner_record){ .scan = scan,
                                    .number = row->number,
                                    .above = node->parent == TOP_NODE ? 0 : rows[node->parent].number,
                                    .kind = node->kind,
                                    .step = node->step.text,
                                    .type_name = is_typed ? row->type : node->step.type,
                                    .objects = is_typed ? row->objects : 0,
                                    .scope = node->step.scope,
                                    .holders = node->holders });
    }
}

static void write_blocks(const struct owner_tree *tree, sum_list *sums, const struct row *rows, uint32_t scan)
{
    SCOPED(map_clear) struct map firsts = { 0 };
    VECTOR_EACH (sum, sums) {
        uint64_t *first = map_slot(&firsts, (uint64_t)sum->node << 32 | sum->site);
        if (!*first) {
            *first = (uint64_t)(sum - sums->items) + 1;
            continue;
        }
        sums->items[*first - 1].bytes += sum->bytes;
        sums->items[*first - 1].blocks += sum->blocks;
        sum->blocks = 0;
    }
    VECTOR_EACH (sum, sums) {
        const struct graph_site *site = &tree->graph->sites.items[sum->site];
        if (sum->blocks && site->counts)
            RECORDING_ADD(tree->evidence->recording,
                          &(struct owner_block_record){
                              scan, rows[sum->node].number, site->traits.thread, site->traits.stack,
                              sum->bytes, sum->blocks, site->traits.type, site->traits.phase,
                              site->traits.size, site->traits.space, site->traits.is_vendors });
    }
}

void owners_write(struct heap_graph *graph, struct catalog *catalog, struct recording *recording,
                  uint32_t scan)
{
    SCOPED(drop_labels) struct labels labels = labels_new();
    SCOPED(drop_evidence)
    struct evidence evidence = { .graph = graph, .catalog = catalog, .recording = recording };
    readings_spread(&evidence, &labels);
    if (graph->is_inspected)
        inspected_sites_split(&evidence);
    VECTOR_EACH (site, &graph->sites)
        if (site->declared && !site->traits.type && !graph->is_inspected)
            site->traits.type = typing_of_layout(catalog, site->declared);
        else
            site->declared = NULL;
    rings_write(&evidence, &labels, scan);

    SCOPED(drop_owner_tree)
    struct owner_tree tree = { .graph = graph, .evidence = &evidence, .labels = &labels };
    owner_tree_build(&tree);
    SCOPED(drop_vector) sum_list sums = add_up(&tree);
    SCOPED(drop_memory) struct row *rows = xcalloc(tree.nodes.count, sizeof *rows);
    VECTOR_EACH (sum, &sums) {
        if (!graph->sites.items[sum->site].counts)
            continue;
        if (sum->reading)
            note_type(&rows[sum->node], &evidence.readings.items[sum->reading], sum->blocks);
        rows[sum->node].number = 1;
        for (uint32_t node = sum->node; (node = tree.nodes.items[node].parent) != TOP_NODE;)
            rows[node].number = 1;
    }
    write_rows(&tree, rows, scan);
    write_blocks(&tree, &sums, rows, scan);
}
