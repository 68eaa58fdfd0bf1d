/* A layout while it is being made from DWARF, for the files of this folder. Use it while the file is being
 * read. */
#pragma once

#include "symbols/layouts/layout.h"
#include "symbols/types/describe.h"

enum target_form {
    TARGET_NONE,
    TARGET_OBJECT,
    TARGET_TEXT, /* A container's block without pointers. */
    TARGET_ELEMENTS,
    TARGET_CHUNKS, /* A deque's pointers to blocks of elements. */
    TARGET_NODE,
    TARGET_TABLE,
    TARGET_FRAME,
    TARGET_CLOSURE,
};

/* What a layout is made from. */
struct target {
    enum target_form form;
    Dwarf_Die type;      /* The object or the element; for a frame, its function. */
    Dwarf_Die key;       /* Of a C++ map. */
    Dwarf_Die container; /* That names its blocks. */
    uint64_t header;     /* The size of a node's links; for a frame, the offset of its code. */
};

struct outline_step {
    const char *text;
    Dwarf_Die type;
    Dwarf_Die record; /* That has this member; none for an element. */
};

struct outline {
    struct describer *describer;
    struct layout layout;
    VECTOR(struct target) targets; /* One for each part. */
    VECTOR(struct outline_step) path;
    struct arena texts;
    size_t entries_seen;
};

/* Where the walk through a type has got to. */
struct spot {
    uint64_t offset;
    uint64_t end; /* Where the next member starts; 0 if that is not known. */
    bool is_base;
    enum word_kind pointer_kind; /* What a pointer counts as here. */
    bool points_to_array;
    Dwarf_Die container; /* The outermost of the library's records since the last step. */
    unsigned depth;
};

void outline_make(struct outline *outline, struct target target);
void drop_outline(struct outline *outline);

/* Adds the parts of an object. */
void outline_add_object(struct outline *outline, Dwarf_Die type, struct spot spot);
/* The same after one more step. */
void outline_add_step(struct outline *outline, struct outline_step step, struct spot spot);
/* Adds a part with the steps so far. The result lasts until the next is added. */
struct layout_part *outline_add_part(struct outline *outline, uint64_t start, uint64_t size,
                                     enum word_kind kind, struct target target);
