/* A shape is a copy of what DWARF says about a type: its name, size and members.
 *
 * It refers to nothing in the DWARF, so it can be cached and can outlive the file. Its key is a hash of
 * its contents, so equal types have equal keys in all units and modules. */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "base/vector.h"

#include <stdbool.h>

enum shape_kind {
    SHAPE_BYTE,
    SHAPE_SCALAR,
    SHAPE_RECORD,
    SHAPE_UNION,
    SHAPE_SEQUENCE, /* A container's block, filled with elements. */
    SHAPE_NODE,     /* A container's block, with one element at most. */
};

struct shape_member {
    const char *name, *type_name;
    uint64_t bit_offset, bit_size;
    uint32_t alignment;
    bool is_fixed; /* A base, a vtable pointer or an open array: it cannot be moved. */
};

struct shape {
    uint64_t key;
    const char *name;
    enum shape_kind kind;
    uint64_t size; /* 0 if it is not known. */
    uint32_t alignment;
    /* Where its last member starts, if that is an array that may run on; otherwise 0. */
    uint64_t tail_offset;
    bool tail_is_open;         /* Declared with no length, or with 0. */
    uint64_t element;          /* A container's, by key. */
    VECTOR(uint64_t) prefixes; /* The hashed names of the types that it starts with. */
    VECTOR(struct shape_member) members;
};

/* A zeroed one is empty. */
struct shape_set {
    struct arena arena;
    struct map by_key;
};

/* Returns a copy that lasts as long as the set, with its key filled in. */
const struct shape *shape_set_add(struct shape_set *set, const struct shape *shape);
const struct shape *shape_set_find(const struct shape_set *set, uint64_t key);
void shape_set_clear(struct shape_set *set);

/* A shape as bytes, for the cache; and back, or NULL if they are damaged. */
struct text;
void shape_pack(const struct shape *shape, struct text *bytes);
const struct shape *shape_set_unpack(struct shape_set *set, const void *bytes, size_t size);

bool shape_starts_with(const struct shape *whole, const struct shape *part);
