/* Without CUPTI, a command's time on the device is that between two events recorded around it. */
#include "runtime/gpu/cuda.h"

#include "runtime/core/list.h"
#include "runtime/gpu/tables.h"
#include "runtime/gpu/timing.h"
#include "runtime/heap/slot.h"

#include <string.h>

enum {
    CUDA_ERROR_INVALID_VALUE = 1,
    CUDA_ERROR_NOT_READY = 600,
    CU_MEMORYTYPE_HOST = 1,
    CU_MEMORYTYPE_UNIFIED = 4,
    CU_POINTER_ATTRIBUTE_MEMORY_TYPE = 2,
    CU_STREAM_CAPTURE_MODE_RELAXED = 2,
};

struct copy_memory {
    int type;
    uintptr_t host, device, array;
};

/* CUDA_MEMCPY2D. */
struct copy_2d {
    struct {
        size_t x, y;
        struct copy_memory memory;
        size_t pitch;
    } ends[2];
    size_t width, height;
};

/* CUDA_MEMCPY3D and CUDA_MEMCPY3D_PEER. */
struct copy_3d {
    struct {
        size_t x, y, z, level;
        struct copy_memory memory;
        uintptr_t context;
        size_t pitch, height;
    } ends[2];
    size_t width, height, depth;
};

/* The start of CUlaunchConfig. */
struct launch_configuration {
    unsigned grid[3], block[3], shared_bytes;
    uintptr_t stream;
};

struct transfer {
    uint64_t bytes;
    bool is_pageable;
};

static struct list pinned; /* Of struct range, sorted. */

void cuda_note_pinned(uintptr_t start, size_t size)
{
    if (!session_has(SESSION_GPU_TIMING))
        return;
    KEEP_ERRNO;
    LOCK_GPU_TABLES;
    size_t rank = list_rank(&pinned, sizeof(struct range), start);
    struct range *ranges = pinned.items;
    if (rank && ranges[rank - 1].start == start) {
        memmove(ranges + rank - 1, ranges + rank, (pinned.count-- - rank) * sizeof *ranges);
        rank--;
    }
    if (!size || !list_add(&pinned, sizeof *ranges))
        return;
    ranges = pinned.items;
    memmove(ranges + rank + 1, ranges + rank, (pinned.count - 1 - rank) * sizeof *ranges);
    ranges[rank] = (struct range){ start, start + size };
}

static bool is_pinned(uintptr_t address)
{
    LOCK_GPU_TABLES;
    size_t rank = list_rank(&pinned, sizeof(struct range), address);
    return rank && range_has(((struct range *)pinned.items)[rank - 1], address);
}

/* An address that may be the device's or the host's is pageable if the driver has never heard of it. */
static bool is_unknown_to_driver(const struct cuda_helpers *cu, uintptr_t address)
{
    unsigned type;
    return cu->pointer_attribute && !is_pinned(address) &&
           cu->pointer_attribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address) ==
               CUDA_ERROR_INVALID_VALUE;
}

static bool is_pageable(const struct cuda_helpers *cu, const struct copy_memory *memory)
{
    return memory->type == CU_MEMORYTYPE_HOST
               ? !is_pinned(memory->host)
               : memory->type == CU_MEMORYTYPE_UNIFIED && is_unknown_to_driver(cu, memory->device);
}

static struct transfer describe(const struct gpu_call *call)
{
    const struct gpu_function *function = call->function;
    const struct cuda_helpers *cu = &call->driver->cu;
    const uintptr_t *arguments = call->arguments;
    const struct copy_2d *flat = (const void *)arguments[1];
    const struct copy_3d *deep = (const void *)arguments[1];
    if (function->action == GPU_CU_COPY_2D)
        return (struct transfer){ flat->width * flat->height, is_pageable(cu, &flat->ends[0].memory) ||
                                                                  is_pageable(cu, &flat->ends[1].memory) };
    if (function->action == GPU_CU_COPY_3D)
        return (struct transfer){ deep->width * deep->height * deep->depth,
                                  is_pageable(cu, &deep->ends[0].memory) ||
                                      is_pageable(cu, &deep->ends[1].memory) };
    uint64_t bytes = arguments[function->size] * greater(function->unit, 1);
    if (function->action == GPU_CU_COPY_UNIFIED)
        return (struct transfer){ bytes, is_unknown_to_driver(cu, arguments[1]) ||
                                             is_unknown_to_driver(cu, arguments[2]) };
    return (struct transfer){ bytes, function->host && !is_pinned(arguments[function->host]) };
}

static uintptr_t stream_of(const struct gpu_call *call)
{
    const struct launch_configuration *configuration =
        call->function->action == GPU_CU_LAUNCH_CONFIGURED ? (const void *)call->arguments[1] : NULL;
    return cuda_stream(call, configuration ? configuration->stream : call->arguments[call->function->stream]);
}

void cuda_release_events(const struct driver *driver, const struct command *command)
{
    if (command->start)
        driver->cu.destroy_event(command->start);
    if (command->end)
        driver->cu.destroy_event(command->end);
}

static uintptr_t new_event(const struct cuda_helpers *cu)
{
    uintptr_t event = 0;
    return cu->create_event(&event, 0) == 0 ? event : 0;
}

void cuda_issue_timed(struct gpu_call *call)
{
    const struct cuda_helpers *cu = &call->driver->cu;
    uintptr_t stream = stream_of(call);
    /* Nothing runs yet, and our events would become part of the program's graph. */
    if (cuda_is_capturing(call, stream)) {
        gpu_forward(call);
        return;
    }
    struct command command = { 0 };
    if (cu->create_event && cu->record_event && cu->elapsed_time && cu->destroy_event)
        command = (struct command){ .start = new_event(cu), .end = new_event(cu) };
    bool has_started = command.start && command.end && cu->record_event(command.start, stream) == 0;
    gpu_forward(call);
    bool has_ended = has_started && gpu_status(call) == 0 && cu->record_event(command.end, stream) == 0;
    if (gpu_status(call) == 0) {
        struct transfer transfer = describe(call);
        timing_count_call(call, transfer.bytes, transfer.is_pageable);
    }
    if (!has_ended) {
        cuda_release_events(call->driver, &command);
        return;
    }
    command.issued = call->began;
    command.context = slot_context(call->label);
    pending_add((struct line){ call->driver, cuda_current_context(call->driver), stream }, command);
    if (call->function->work == WORK_TRANSFER && !call->function->stream)
        pending_collect(call->driver);
}

bool cuda_count_command(const struct driver *driver, const struct command *command)
{
    const struct cuda_helpers *cu = &driver->cu;
    /* In the default mode, asking about an event can spoil a capture that is under way on another stream. */
    int mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    bool is_relaxed = cu->exchange_capture_mode && cu->exchange_capture_mode(&mode) == 0;
    float milliseconds = 0;
    int status = cu->elapsed_time(&milliseconds, command->start, command->end);
    if (is_relaxed)
        cu->exchange_capture_mode(&mode);
    if (status == 0 && milliseconds >= 0)
        timing_count(command->context, GPU_DEVICE_TIME, command->issued, (uint64_t)(milliseconds * 1e6));
    return status != CUDA_ERROR_NOT_READY;
}
