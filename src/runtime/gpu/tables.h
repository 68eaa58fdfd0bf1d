/* What the GPU hooks' tables share: one lock, and a map. The lock is never held during a call to a driver,
 * whose threads call the program back, and so us, while they hold locks of their own. */
#pragma once

#include "runtime/core/support.h"

bool gpu_lock(void);
void gpu_unlock_at_exit(const bool *taken);

/* Holds the lock until the scope ends. */
#define LOCK_GPU_TABLES \
    __attribute__((cleanup(gpu_unlock_at_exit), unused)) const bool gpu_locked = gpu_lock()

/* From a kind and a handle to a number that is not 0. A zeroed one is empty. */
struct handle_map {
    struct handle_entry *entries;
    size_t capacity, count;
};

/* 0 if there is none. */
uintptr_t handle_map_get(const struct handle_map *map, unsigned kind, uintptr_t handle);
/* A value of 0 removes the entry. Without memory, tracking stops. */
void handle_map_set(struct handle_map *map, unsigned kind, uintptr_t handle, uintptr_t value);

/* For a forked child, which cannot use its parent's device memory and does not answer for it. */
void gpu_tables_reset(void);
