/* Decides how a block is to be read: with which layout, from which offset, once or as an array.
 *
 * There are three sources: the declared type of a pointer to the block, its vtable, and the type that was
 * inferred where it was allocated. Whatever does not fit the block's size is not believed. */
#pragma once

#include "supervisor/owners/graph.h"
#include "supervisor/owners/labels.h"

struct catalog;
struct recording;

enum reading_way {
    READ_BY_OFFSET, /* Nothing is known. */
    READ_BY_LAYOUT,
    READ_AS_POINTERS, /* An array of them. */
    READ_AS_INSIDES,  /* The library's own, such as the counts of a shared_ptr. */
};

struct reading {
    enum reading_way way;
    const struct layout *layout;
    uint32_t base; /* Where the first object starts. */
    bool repeats;
    /* Otherwise the block may have another type, so no word is denied to be a pointer. */
    bool is_sure;
    bool is_container; /* Or some other part of a library's object, which is not shown as one. */
    bool is_counted;   /* It starts with the counts of a shared_ptr or an Rc. */
    const char *type;  /* NULL if it is not known. */
    /* Blocks of one family that hold one another are one recursive structure. */
    uint64_t family;
};

/* How far a reading can be trusted. A better one may come along for a block that has only a guess. */
enum confidence { CONFIDENCE_NONE, CONFIDENCE_GUESS, CONFIDENCE_FITS, CONFIDENCE_AGREES };

struct judgement {
    uint32_t reading; /* A position in `readings`. */
    enum confidence confidence;
};

/* Set the first three, and zero the rest. Works with SCOPED(drop_evidence). */
struct evidence {
    struct heap_graph *graph;
    struct catalog *catalog;
    struct recording *recording;
    VECTOR(struct reading) readings;
    struct map numbers;
    struct arena texts;
};

/* For a block whose `reading` still names its vtable. Without any evidence, it is read by offset. */
struct judgement evidence_of_block(struct evidence *evidence, const struct graph_block *block);
/* The same with a pointer to it. CONFIDENCE_NONE with reading 0 says that the pointer cannot be of that type.
 */
struct judgement evidence_of_pointer(struct evidence *evidence, const struct graph_block *block,
                                     const struct label *label, uint32_t inside);
void drop_evidence(struct evidence *evidence);
