/* Pairs the owners of two recordings by their paths, to tell which member has grown. */
#pragma once

#include "analysis/compare/diff.h"
#include "analysis/owners/owners.h"

struct owner_change {
    const struct owner *owner; /* The newer, if both have it. */
    bool exists[SIDE_COUNT];
    uint64_t retained[SIDE_COUNT], blocks[SIDE_COUNT]; /* Over all processes. */
    bool is_explained;                                 /* One row below it has all of its change. */
};

typedef VECTOR(struct owner_change) owner_changes;

/* The largest change comes first, and of two that are equal the deeper. */
owner_changes owner_changes_find(const struct owner_lists sides[SIDE_COUNT]);
uint64_t owner_change_distance(const struct owner_change *change);
