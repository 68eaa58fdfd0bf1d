/* A hash table in the runtime's private memory. Its owner provides the lock. */
#pragma once

#include "runtime/core/support.h"

/* From a kind and a handle to a number that is not 0. A zeroed one is empty. */
struct handle_map {
    struct handle_entry *entries;
    size_t capacity, count;
};

/* 0 if there is none. */
uintptr_t handle_map_get(const struct handle_map *map, unsigned kind, uintptr_t handle);
/* A value of 0 removes the entry. Without memory, tracking stops. */
void handle_map_set(struct handle_map *map, unsigned kind, uintptr_t handle, uintptr_t value);
