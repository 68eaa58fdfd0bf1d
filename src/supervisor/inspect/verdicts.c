/* Judges the blocks of a graph as runtime/scan/mark.h does those of a heap. */
#include "base/scoped.h"
#include "supervisor/inspect/linking.h"

enum { THREAD_VECTOR_OFFSET = 16 };

struct judge {
    struct judged_heap *heap;
    VECTOR(uint32_t) stack;
};

/* A pointer into an object that has a vtable is to one of its bases, or to what follows its counts. */
static bool is_firm(const struct heap_graph *graph, const struct graph_pointer *pointer)
{
    return !pointer->inside || pointer->inside == INSIDE_DISGUISED ||
           (graph->blocks[pointer->target].reading && pointer->inside % sizeof(uint64_t) == 0);
}

static void mark(struct judge *judge, uint32_t start, enum leak_kind kind)
{
    const struct heap_graph *graph = &judge->heap->graph;
    uint8_t *kinds = judge->heap->kinds;
    if (kinds[start] != LEAK_UNSCANNED)
        return;
    kinds[start] = kind;
    VECTOR_PUSH(&judge->stack, start);
    while (judge->stack.count) {
        uint32_t block = judge->stack.items[--judge->stack.count];
        EACH_POINTER(pointer, graph, block)
        {
            if (kinds[pointer->target] == LEAK_UNSCANNED &&
                (kind == LEAK_POSSIBLE || is_firm(graph, pointer))) {
                kinds[pointer->target] = kind;
                VECTOR_PUSH(&judge->stack, pointer->target);
            }
        }
    }
}

/* A lost block claims all that it leads to, earlier leaders included. */
static void claim(struct judge *judge, uint32_t leader)
{
    struct judged_heap *heap = judge->heap;
    heap->kinds[leader] = LEAK_DEFINITE;
    heap->leaders[leader] = leader;
    VECTOR_PUSH(&judge->stack, leader);
    while (judge->stack.count) {
        uint32_t block = judge->stack.items[--judge->stack.count];
        EACH_POINTER(pointer, &heap->graph, block)
        {
            uint8_t kind = heap->kinds[pointer->target];
            if (pointer->target == leader || (kind != LEAK_UNSCANNED && kind != LEAK_DEFINITE))
                continue;
            heap->kinds[pointer->target] = LEAK_INDIRECT;
            heap->leaders[pointer->target] = leader;
            if (kind == LEAK_UNSCANNED)
                VECTOR_PUSH(&judge->stack, pointer->target);
        }
    }
}

static void mark_from_roots(struct judge *judge, const struct capture *capture)
{
    const struct heap_graph *graph = &judge->heap->graph;
    /* A thread's descriptor points into its vector of thread-local storage. */
    for (size_t root = 0; root < graph->roots.count; root++) {
        const struct graph_pointer *pointer = graph_root_pointer(graph, root);
        if (is_firm(graph, pointer) ||
            (graph->roots.items[root].kind == PLACE_THREAD_DATA && pointer->inside == THREAD_VECTOR_OFFSET))
            mark(judge, pointer->target, LEAK_REACHABLE);
    }
    for (size_t root = 0; root < graph->roots.count; root++)
        mark(judge, graph_root_pointer(graph, root)->target, LEAK_POSSIBLE);
    for (uint32_t block = 0; block < graph->block_count; block++) {
        if (capture->blocks.items[block].is_unsure)
            mark(judge, block, LEAK_POSSIBLE);
        if (judge->heap->kinds[block] == LEAK_REACHABLE)
            EACH_POINTER(pointer, graph, block)
        mark(judge, pointer->target, LEAK_POSSIBLE);
    }
}

bool heap_judge(struct judged_heap *heap, const struct capture *capture)
{
    struct heap_graph *graph = &heap->graph;
    heap->kinds = memset(xmalloc(graph->block_count + 1), LEAK_UNSCANNED, graph->block_count);
    heap->leaders = xcalloc(graph->block_count + 1, sizeof *heap->leaders);
    struct judge judge = { .heap = heap };
    mark_from_roots(&judge, capture);
    bool has_lost = false;
    for (uint32_t block = 0; block < graph->block_count; block++)
        if (heap->kinds[block] == LEAK_UNSCANNED)
            claim(&judge, block);
    /* Backwards, since a block is claimed only by leaders that come before it, and a leader by later ones. */
    for (uint32_t block = graph->block_count; block--;) {
        if (heap->kinds[block] > LEAK_INDIRECT)
            continue;
        has_lost = true;
        graph->states[block] = heap->kinds[block] == LEAK_DEFINITE ? GRAPH_DEFINITE : GRAPH_INDIRECT;
        while (heap->kinds[heap->leaders[block]] == LEAK_INDIRECT)
            heap->leaders[block] = heap->leaders[heap->leaders[block]];
    }
    free(judge.stack.items);
    return has_lost;
}
