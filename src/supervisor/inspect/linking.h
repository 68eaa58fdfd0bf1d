/* Turns a capture into the graph of its heap, and judges which blocks are lost, by the rules of a scan. */
#pragma once

#include "supervisor/inspect/capture.h"
#include "supervisor/inspect/modules.h"
#include "supervisor/owners/graph.h"

/* Works with SCOPED(drop_judged_heap). */
struct judged_heap {
    struct heap_graph graph; /* Its sites are the sizes of blocks, which `line` has. */
    uint8_t *kinds;          /* For each block, its enum leak_kind. */
    uint32_t *leaders; /* For one that is indirectly lost, the definitely lost one that it hangs from. */
};

struct error *heap_link(struct judged_heap *heap, const struct capture *capture, const module_list *modules,
                        struct catalog *catalog);
void drop_judged_heap(struct judged_heap *heap);

/* From verdicts.c. Returns whether any block is lost. */
bool heap_judge(struct judged_heap *heap, const struct capture *capture);
/* From frames.c: adds the frames of each thread to the graph, and calls back for each register of the last
 * that may hold a pointer. */
void frames_add(struct heap_graph *graph, const struct capture *capture, const module_list *modules,
                void (*visit)(void *context, unsigned number, uint64_t value), void *context);
