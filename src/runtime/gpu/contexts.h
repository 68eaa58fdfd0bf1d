/* Counts device memory by device, context and space. Each such place is known by its row in the ledger. */
#pragma once

#include "runtime/gpu/bindings.h"

enum { DEVICE_UNKNOWN = -1 };

/* The place of what this call allocates in a context, or with a handle of 0 on a device; 0 without room. */
uint32_t context_of(const struct gpu_call *call, uintptr_t handle, int device);
/* A new context has taken this handle, or the one that had it has ended, with its blocks. */
void context_renew(enum gpu_api api, uintptr_t handle);
void context_end(uintptr_t handle);

/* These need the lock on the GPU tables. */
void context_count_allocation(uint32_t context, size_t bytes);
void context_count_free(uint32_t context, size_t bytes, bool was_taken);
/* The program has asked to free what was taken. */
void context_count_late_free(uint32_t context, size_t bytes);

void contexts_reset(void);
