/* What the GPU hooks' tables share: one lock, and a kind of map. The lock is never held during a call to a
 * driver, whose threads call the program back, and so us, while they hold locks of their own. */
#pragma once

#include "runtime/core/handle_map.h"

bool gpu_lock(void);
void gpu_unlock_at_exit(const bool *taken);

/* Holds the lock until the scope ends. */
#define LOCK_GPU_TABLES \
    __attribute__((cleanup(gpu_unlock_at_exit), unused)) const bool gpu_locked = gpu_lock()

/* For a forked child, which cannot use its parent's device memory and does not answer for it. */
void gpu_tables_reset(void);
