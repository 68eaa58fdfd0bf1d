#include "runtime/gpu/cuda.h"

#include "runtime/core/ledger_writer.h"
#include "runtime/gpu/contexts.h"
#include "runtime/gpu/objects.h"
#include "runtime/gpu/timing.h"

#include <string.h>

enum {
    CUDA_ERROR_DEINITIALIZED = 4,
    CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM = 2,
    CU_MEM_LOCATION_TYPE_DEVICE = 1,
    CU_GRAPH_NODE_TYPE_MEM_ALLOC = 10,
    /* A later toolkit may give a name a new signature. */
    FIRST_UNKNOWN_VERSION = 14000,
    DEVICE_LIMIT = 64,
};

/* The start of CUmemAllocationProp. */
struct allocation_properties {
    int type, handle_types, location_type, location;
};

static struct primary_context {
    _Atomic uintptr_t handle;
    _Atomic int references;
} primaries[DEVICE_LIMIT];

uintptr_t cuda_current_context(const struct driver *driver)
{
    uintptr_t context = 0;
    return driver->cu.current_context && driver->cu.current_context(&context) == 0 ? context : 0;
}

bool cuda_is_capturing(const struct gpu_call *call, uintptr_t stream)
{
    enum { CUDA_ERROR_STREAM_CAPTURE_IMPLICIT = 906 };
    int capture = 0;
    int status = call->driver->cu.is_capturing ? call->driver->cu.is_capturing(stream, &capture) : 0;
    return status ? status == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT : capture;
}

static void look_up(struct gpu_call *call)
{
    gpu_forward(call);
    const char *name = (const char *)call->arguments[1];
    void **answer = (void **)call->arguments[2];
    int version = (int)call->arguments[3];
    bool per_thread = call->arguments[4] & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
    if (gpu_status(call) != 0 || !name || !answer || !*answer)
        return;
    void *thunk = binding_find(name, per_thread, *answer);
    for (size_t i = 0; !thunk && i < GPU_FUNCTION_COUNT; i++) {
        const struct gpu_function *function = binding_function(i);
        if (function->since && version >= function->since &&
            version < (function->until ? function->until : FIRST_UNKNOWN_VERSION) &&
            strcmp(function->name, name) == 0)
            thunk = binding_wrap(call->driver, function, per_thread, *answer);
    }
    if (thunk)
        *answer = thunk;
}

static bool is_host_visible(const struct gpu_call *call)
{
    return call->function->space != GPU_SPACE_DEVICE;
}

static size_t allocated_bytes(const struct gpu_call *call)
{
    if (call->function->action == GPU_CU_ALLOCATE_PITCHED)
        return gpu_output(call, 2) * call->arguments[4];
    return call->function->size ? call->arguments[call->function->size] : cuda_array_bytes(call);
}

static uint32_t place_of_physical(const struct gpu_call *call)
{
    const struct allocation_properties *properties = (const void *)call->arguments[3];
    bool on_device = properties && properties->location_type == CU_MEM_LOCATION_TYPE_DEVICE;
    return context_of(call, 0, on_device ? properties->location : DEVICE_UNKNOWN);
}

static void allocate(struct gpu_call *call)
{
    const struct gpu_function *function = call->function;
    gpu_forward(call);
    if (gpu_status(call) != 0)
        return;
    if (function->action == GPU_CU_ALLOCATE_IN_GRAPH ||
        (function->stream && cuda_is_capturing(call, cuda_stream(call, call->arguments[function->stream])))) {
        ledger.header->graph_allocates = true;
        return;
    }
    bool is_physical = function->object == OBJECT_CU_PHYSICAL;
    struct gpu_object_entry object = { .handle = gpu_output(call, 1),
                                       .bytes = allocated_bytes(call),
                                       .outlives_context = function->stream || is_physical };
    if (function->object == OBJECT_CU_POINTER || function->object == OBJECT_CU_PINNED)
        object.reach = object.bytes;
    /* A block of no size has no address. */
    if (!object.handle && !is_physical)
        return;
    object.context = is_physical ? place_of_physical(call)
                                 : context_of(call, cuda_current_context(call->driver), DEVICE_UNKNOWN);
    object_add(call, object);
    if (is_host_visible(call))
        cuda_note_pinned(object.handle, object.bytes);
    timing_count_call(call, object.bytes, false);
}

static void release(struct gpu_call *call)
{
    enum gpu_object kind = call->function->object;
    uintptr_t handle = call->arguments[1];
    struct release release = object_begin_release(kind, handle);
    /* If the driver lets one function free the other's blocks, they are freed. */
    if (!release.entry && (kind == OBJECT_CU_POINTER || kind == OBJECT_CU_PINNED))
        release =
            object_begin_release(kind == OBJECT_CU_POINTER ? OBJECT_CU_PINNED : OBJECT_CU_POINTER, handle);
    if (release.reach)
        cuda_note_pinned(handle, 0);
    gpu_forward(call);
    /* A destructor that comes after the driver's or the context's end has done all that it can. */
    bool is_late = gpu_status(call) == CUDA_ERROR_DEINITIALIZED || release.was_taken;
    object_end_release(call, release, gpu_status(call) == 0 || is_late);
    if (gpu_status(call) != 0 || !release.entry)
        return;
    timing_count_call(call, release.bytes, false);
    if (timing_wants(call))
        pending_collect(call->driver);
}

static void map(struct gpu_call *call)
{
    gpu_forward(call);
    if (gpu_status(call) != 0)
        return;
    object_add(call, (struct gpu_object_entry){ .handle = call->arguments[1],
                                                .reach = call->arguments[2],
                                                .parent_handle = call->arguments[4],
                                                .outlives_context = true });
    timing_count_call(call, call->arguments[2], false);
}

/* The range is the program's until it frees the addresses, and may hold several mappings, side by side. */
static void unmap(struct gpu_call *call)
{
    gpu_forward(call);
    if (gpu_status(call) != 0 && gpu_status(call) != CUDA_ERROR_DEINITIALIZED)
        return;
    struct range range = { call->arguments[1], call->arguments[1] + call->arguments[2] };
    for (uintptr_t at = range.start; at < range.end;) {
        struct release release = object_begin_release(OBJECT_CU_MAPPING, at);
        object_end_release(call, release, true);
        at = release.reach ? at + release.reach : objects_next_handle(OBJECT_CU_MAPPING, at);
    }
    timing_count_call(call, call->arguments[2], false);
}

static struct primary_context *primary_of(uintptr_t device)
{
    return (uint32_t)device < DEVICE_LIMIT ? &primaries[(uint32_t)device] : NULL;
}

static void retain_primary(struct gpu_call *call)
{
    gpu_forward(call);
    struct primary_context *primary = primary_of(call->arguments[2]);
    if (primary && gpu_status(call) == 0) {
        primary->handle = gpu_output(call, 1);
        primary->references++;
    }
}

static void end_context(struct gpu_call *call)
{
    enum gpu_action action = call->function->action;
    struct primary_context *primary =
        action == GPU_CU_DESTROY_CONTEXT ? NULL : primary_of(call->arguments[1]);
    uintptr_t context = action == GPU_CU_DESTROY_CONTEXT ? call->arguments[1] : primary ? primary->handle : 0;
    bool ends = context && (action != GPU_CU_RELEASE_PRIMARY || primary->references == 1);
    if (ends && session_has(SESSION_GPU_TIMING)) {
        pending_collect(call->driver);
        pending_drop(call->driver, context, false);
    }
    gpu_forward(call);
    if (gpu_status(call) != 0)
        return;
    if (primary && action == GPU_CU_RELEASE_PRIMARY && primary->references > 0)
        primary->references--;
    if (ends)
        context_end(context);
}

/* The node's parameters start with its type. */
static void add_node(struct gpu_call *call)
{
    gpu_forward(call);
    const int *type = (const int *)call->arguments[call->function->descriptor];
    if (gpu_status(call) == 0 && type && *type == CU_GRAPH_NODE_TYPE_MEM_ALLOC)
        ledger.header->graph_allocates = true;
}

static void pass_on(struct gpu_call *call)
{
    gpu_forward(call);
    if (gpu_status(call) != 0)
        return;
    enum gpu_action action = call->function->action;
    size_t bytes = call->arguments[call->function->size];
    if (action == GPU_CU_RETAIN_PHYSICAL)
        object_retain(OBJECT_CU_PHYSICAL, gpu_output(call, 1));
    else if (action == GPU_CU_REGISTER || action == GPU_CU_UNREGISTER)
        cuda_note_pinned(call->arguments[1], bytes);
    timing_count_call(call, bytes, false);
    if (action == GPU_WAIT)
        pending_collect(call->driver);
}

void cuda_handle(struct gpu_call *call)
{
    switch (call->function->action) {
    case GPU_CU_LOOK_UP:
        look_up(call);
        break;
    case GPU_CU_ALLOCATE:
    case GPU_CU_ALLOCATE_PITCHED:
    case GPU_CU_ALLOCATE_IN_GRAPH:
    case GPU_CU_CREATE_ARRAY:
    case GPU_CU_CREATE_ARRAY_3D:
    case GPU_CU_CREATE_PHYSICAL:
        allocate(call);
        break;
    case GPU_RELEASE:
        release(call);
        break;
    case GPU_CU_ADD_NODE:
        add_node(call);
        break;
    case GPU_CU_MAP:
        map(call);
        break;
    case GPU_CU_UNMAP:
        unmap(call);
        break;
    case GPU_CU_RETAIN_PRIMARY:
        retain_primary(call);
        break;
    case GPU_CU_RELEASE_PRIMARY:
    case GPU_CU_RESET_PRIMARY:
    case GPU_CU_DESTROY_CONTEXT:
        end_context(call);
        break;
    case GPU_CU_COMMAND:
    case GPU_CU_COPY_UNIFIED:
    case GPU_CU_COPY_2D:
    case GPU_CU_COPY_3D:
    case GPU_CU_LAUNCH_CONFIGURED:
        cuda_issue_timed(call);
        break;
    default:
        pass_on(call);
    }
}
