/* A few lost blocks of each site are searched from, breadth first, for the shortest way back to themselves.
 * That way must pass a member of the program's, since a container's own links form cycles too. */
#include "supervisor/owners/rings.h"

#include "base/scoped.h"
#include "base/text.h"
#include "recording/writer.h"

enum { TRIES_PER_SITE = 8, VISITS_PER_BLOCK = 8, MOST_MEMBERS = 8, FOUND = UINT8_MAX };

struct visit {
    uint32_t block;
    uint32_t from; /* The visit before. */
    uint32_t label;
    bool has_member;
};

struct search {
    const struct evidence *evidence;
    const struct labels *labels;
    VECTOR(struct visit) visits;
    uint64_t visits_left;
};

/* A block is visited once before a member has been passed, and once after. */
static uint8_t visited_flag(bool has_member)
{
    return FIRST_BLOCK_FLAG << has_member;
}

/* In a closure that has no layout, a pointer to the counts of a shared_ptr is one. */
static bool is_counted(const struct search *search, const struct label *label, uint32_t target)
{
    const struct evidence *evidence = search->evidence;
    return label->kind == WORD_COUNTED ||
           (label->kind == WORD_CLOSURE &&
            evidence->readings.items[evidence->graph->blocks[target].reading].is_counted);
}

static bool is_managed(const struct label *label, uint32_t inside)
{
    return label->kind == WORD_UNIQUE || label->kind == WORD_LINK || label_counts(label, inside);
}

static bool names_member(const struct label *label)
{
    return label->member || (label->step_count && *label->steps[label->step_count - 1].text == '+');
}

/* Leaves the way in `visits`, ending with the start again. */
static bool find_way_back(struct search *search, uint32_t start, bool only_managed)
{
    const struct heap_graph *graph = search->evidence->graph;
    bool is_found = false;
    search->visits.count = 0;
    VECTOR_PUSH(&search->visits, (struct visit){ .block = start });
    for (uint32_t next = 0; !is_found && next < search->visits.count && search->visits_left; next++) {
        struct visit visit = search->visits.items[next];
        search->visits_left--;
        EACH_POINTER(pointer, graph, visit.block)
        {
            if (is_found || pointer->target == NO_BLOCK || !graph_is_lost(graph, pointer->target))
                continue;
            const struct label *label = &search->labels->all.items[pointer->label];
            bool has_member = visit.has_member || names_member(label);
            if (label->claim == CLAIM_NONE || (only_managed && !is_managed(label, pointer->inside)) ||
                graph->states[pointer->target] & visited_flag(has_member))
                continue;
            graph->states[pointer->target] |= visited_flag(has_member);
            VECTOR_PUSH(&search->visits, (struct visit){ pointer->target, next, pointer->label, has_member });
            is_found = pointer->target == start && has_member;
        }
    }
    VECTOR_EACH (visit, &search->visits)
        graph->states[visit->block] &= BLOCK_STATE_BITS;
    return is_found;
}

static char *member_of(const struct search *search, const struct visit *visit)
{
    const struct label *label = &search->labels->all.items[visit->label];
    const struct graph_block *source =
        &search->evidence->graph->blocks[search->visits.items[visit->from].block];
    const char *type = search->evidence->readings.items[source->reading].type;
    return label->member ? xstrdup(label->member)
                         : xasprintf("%s%s", type ? type : "block", label->steps[label->step_count - 1].text);
}

static void write_ring(const struct search *search, uint32_t scan, uint32_t stack, bool is_managed_only)
{
    SCOPED(drop_vector) VECTOR(uint32_t) way = { 0 };
    for (uint32_t at = (uint32_t)search->visits.count - 1; at; at = search->visits.items[at].from)
        VECTOR_PUSH(&way, at);
    SCOPED(drop_text) struct text members = { 0 };
    SCOPED(map_clear) struct map seen = { 0 };
    enum ring_kind kind = RING_PLAIN;
    for (size_t i = way.count; i--;) {
        const struct visit *visit = &search->visits.items[way.items[i]];
        const struct label *label = &search->labels->all.items[visit->label];
        if (is_managed_only && is_counted(search, label, visit->block))
            kind = label->layout->is_rusts ? RING_OF_RUST : RING_OF_CXX;
        SCOPED(drop_memory)
        char *member = names_member(label) && seen.count < MOST_MEMBERS ? member_of(search, visit) : NULL;
        if (member && !(*map_slot(&seen, hash_text(0, member)))++)
            text_format(&members, "%s%s", members.length ? "\n" : "", member);
    }
    RECORDING_ADD(search->evidence->recording, &(struct ring_record){ scan, stack, members.bytes, kind });
}

void rings_write(const struct evidence *evidence, const struct labels *labels, uint32_t scan)
{
    const struct heap_graph *graph = evidence->graph;
    struct search search = { evidence, labels,
                             .visits_left = (uint64_t)VISITS_PER_BLOCK * graph->block_count };
    SCOPED(drop_memory) uint8_t *tries = xcalloc(graph->sites.count, sizeof *tries);
    SCOPED(map_clear) struct map stacks = { 0 };
    for (enum graph_state state = GRAPH_DEFINITE; state >= GRAPH_INDIRECT; state--) {
        for (uint32_t block = 0; block < graph->block_count; block++) {
            if (graph_state_of(graph, block) != state || tries[graph->blocks[block].site] >= TRIES_PER_SITE)
                continue;
            const struct graph_site *site = &graph->sites.items[graph->blocks[block].site];
            tries[graph->blocks[block].site]++;
            bool is_managed_only = find_way_back(&search, block, true);
            if (!is_managed_only && !find_way_back(&search, block, false))
                continue;
            tries[graph->blocks[block].site] = FOUND;
            if (!(*map_slot(&stacks, site->traits.stack))++)
                write_ring(&search, scan, site->traits.stack, is_managed_only);
        }
    }
    free(search.visits.items);
}
