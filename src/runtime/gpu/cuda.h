/* CUDA's driver API: cuda.c follows memory and contexts, and cuda_timing.c the copies and launches. */
#pragma once

#include "runtime/gpu/bindings.h"
#include "runtime/gpu/pending.h"

void cuda_handle(struct gpu_call *call);

/* The calling thread's, or 0. */
uintptr_t cuda_current_context(const struct driver *driver);
/* Whether the stream's commands only become nodes of a graph for now. */
bool cuda_is_capturing(const struct gpu_call *call, uintptr_t stream);
/* The bytes of the elements of an array that the call has made; the driver may add padding. */
size_t cuda_array_bytes(const struct gpu_call *call);

/* Forwards a copy or a launch between two events. */
void cuda_issue_timed(struct gpu_call *call);
/* Keeps track of the host memory that is not pageable. A size of 0 says that it is again. */
void cuda_note_pinned(uintptr_t start, size_t size);
/* False if the command has not finished. */
bool cuda_count_command(const struct driver *driver, const struct command *command);
void cuda_release_events(const struct driver *driver, const struct command *command);

/* Names the call's default stream in a way that means the same to every form of a function. */
static inline uintptr_t cuda_stream(const struct gpu_call *call, uintptr_t given)
{
    enum { CU_STREAM_PER_THREAD = 2 };
    return !given && call->per_thread ? CU_STREAM_PER_THREAD : given;
}
