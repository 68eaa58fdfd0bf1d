/* What one function does with a new block, as learnt from its machine code and its DWARF.
 *
 * There are three kinds of facts: the types that the block flows into (flow.h), whether the function is an
 * allocator wrapper (conduct.h), and whether it belongs to a standard container (library.h). All are plain
 * data, with shapes given by their keys, so that they can be cached as bytes. */
#pragma once

#include "symbols/code/instruction.h"
#include "symbols/types/shape.h"

enum { MOST_CANDIDATES = 16, MOST_INNER_POINTERS = 4, MOST_LIBRARY_ROLES = 8, MOST_FILLS = 6 };

/* Where a type was found. */
enum source {
    SOURCE_LIBRARY,
    SOURCE_CONSTRUCTOR,
    SOURCE_VTABLE,
    SOURCE_VARIABLE,
    SOURCE_GLOBAL,
    SOURCE_FIELD,
    SOURCE_PARAMETER,
    SOURCE_RETURN,
};

enum handover_way { HANDED_NOWHERE, HANDED_AS_RESULT, HANDED_THROUGH_ARGUMENT };

/* How a function gives a block to its caller. */
struct handover {
    uint8_t way, argument;
    bool offset_varies;
    uint32_t offset; /* Of the pointer, past the one that the function itself was given. */
};

/* An argument of the call: `addend`, plus some multiple of `scale`. */
struct size_form {
    uint64_t addend;
    uint32_t scale;
    uint8_t parameters; /* A bit for each of the function's own arguments that it depends on. */
    uint8_t origins;    /* The same, but also through calls such as strlen. */
    bool is_linear;     /* The multiple is that of its one parameter, or of the product of its two. */
};

struct candidate {
    uint64_t shape; /* 0 after the last. */
    uint32_t offset;
    uint8_t source;
    bool is_alternative; /* One member of a union, or one of the types that extend another candidate. */
    bool is_held;        /* By a pointer that the function itself names, or in a field. */
    bool is_extended;    /* Other records start with it. */
    bool in_wrapper;     /* Seen inside an inlined function that returns void *. */
};

/* An instruction that writes the function's own data into the block, as a constructor does. */
struct fill {
    uint64_t address; /* 0 after the last. */
    uint64_t offset;  /* UINT64_MAX for a call such as read or sprintf. */
};

struct flow_facts {
    bool is_read;              /* The call was found in the function's code. */
    bool is_cut_short;         /* Not every path was followed to its end. */
    bool returns_through_call; /* It returns the result of a call that got the block. */
    struct handover handover;
    bool hands_over_untyped; /* As void * or char *. */
    bool hands_over_bytes;   /* As char *. */
    bool carves;             /* It keeps a pointer to some varying place in the block, as a pool does. */
    bool keeps;              /* It stores a pointer into the block somewhere that outlasts it. */
    uint32_t inner_pointers[MOST_INNER_POINTERS]; /* Offsets in the block whose addresses it passes on. */
    struct size_form arguments[MOST_ARGUMENTS];
    struct fill fills[MOST_FILLS];
    struct candidate candidates[MOST_CANDIDATES];
};

enum { MOST_JUDGED_FUNCTIONS = 32 };

/* Whether the functions at a frame are wrappers. The sets have a bit for each, from the innermost. */
struct conduct_facts {
    uint32_t judged, wrappers;
    bool keeps_block; /* The caller certainly does not get it. */
    /* If it certainly does: how, and which of the caller's arguments decide the size. */
    uint8_t size_arguments;
    struct handover handover;
};

enum role {
    ROLE_NONE,
    ROLE_INSIDE,    /* Part of the workings of a family of containers. */
    ROLE_CONTAINER, /* A member of a public container. */
    ROLE_OBJECT,    /* It makes one object of the shape, like make_unique. */
    ROLE_ARRAY,     /* It makes an array of the shape, like strdup. */
};

/* Of the functions at a frame, from the innermost up to the first that is not a standard library's. */
struct library_facts {
    bool is_nameless;
    bool reaches_other_code;
    struct library_role {
        uint64_t shape;
        uint8_t role, family;
        uint32_t built_on; /* A bit for each family whose containers are only this one's storage. */
    } roles[MOST_LIBRARY_ROLES];
};
