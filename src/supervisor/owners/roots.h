/* Names the roots of a graph: globals, thread-locals, and the variables of threads' frames. */
#pragma once

#include "supervisor/owners/graph.h"
#include "supervisor/owners/labels.h"

/* Set the first two, and zero the rest. Works with SCOPED(drop_root_namer). */
struct root_namer {
    const struct heap_graph *graph;
    struct labels *labels;
    VECTOR(const struct graph_frame *) frames; /* By address. */
    /* The last variable, since the words of an array follow one another. */
    struct named_variable {
        struct graph_place start;
        uint64_t size;
        uint32_t label;
        const struct layout *layout;
    } variable;
};

struct label_choices root_labels(struct root_namer *namer, size_t root);
void drop_root_namer(struct root_namer *namer);
