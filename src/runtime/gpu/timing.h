/* Adds up how long the calls of each site take, for `run --gpu-timing`. */
#pragma once

#include "runtime/core/state.h"
#include "runtime/gpu/bindings.h"

static inline bool timing_wants(const struct gpu_call *call)
{
    return session_has(SESSION_GPU_TIMING) && call->function->work != WORK_UNTIMED;
}

/* Counts the host's time in a call that has been forwarded, if that is wanted. */
void timing_count_call(struct gpu_call *call, uint64_t bytes, bool is_pageable);
/* `issued` is when the call was made. */
void timing_count(uint32_t context, enum gpu_measure measure, uint64_t issued, uint64_t duration);
/* Counted even without timing. It needs the lock on the GPU tables. */
void timing_count_reallocation(uint32_t context);
void timing_reset(void);
