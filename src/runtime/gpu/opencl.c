#include "runtime/gpu/opencl.h"

#include "runtime/gpu/contexts.h"
#include "runtime/gpu/objects.h"
#include "runtime/gpu/timing.h"

#include <string.h>

enum { CL_QUEUE_ON_DEVICE_DEFAULT = 1 << 3, CL_MEM_SIZE = 0x1102 };

struct cl_image_desc {
    uint32_t type;
    size_t width, height, depth, array_size, row_pitch, slice_pitch;
    uint32_t mip_levels, samples;
    uintptr_t memory; /* The buffer or image that it is a view of. */
};

static void look_up(struct gpu_call *call)
{
    gpu_forward(call);
    const char *name = (const char *)call->arguments[call->function->handle];
    for (size_t i = 0; name && call->result && i < GPU_FUNCTION_COUNT; i++)
        if (!binding_function(i)->since && strcmp(binding_function(i)->name, name) == 0)
            call->result =
                (uintptr_t)binding_wrap(call->driver, binding_function(i), false, (void *)call->result);
}

static struct gpu_object_entry describe_new_object(const struct gpu_call *call)
{
    const struct gpu_function *function = call->function;
    struct gpu_object_entry object = { .handle = call->result, .bytes = call->arguments[function->size] };
    const struct cl_image_desc *image = (const void *)call->arguments[function->descriptor];
    object.parent_handle = image ? image->memory : call->arguments[function->handle];
    if (function->action == GPU_CL_CREATE_MEASURED && !object.parent_handle && call->driver->cl.memory_info)
        call->driver->cl.memory_info(object.handle, CL_MEM_SIZE, sizeof object.bytes, &object.bytes, NULL);
    if (function->object == OBJECT_CL_POINTER)
        object.reach = object.bytes;
    if (object.bytes)
        object.context = context_of(call, call->arguments[1], DEVICE_UNKNOWN);
    return object;
}

/* A device has one default queue. Asking for it again gives the same one, with a further reference. */
static bool asks_for_default_queue(const struct gpu_call *call)
{
    bool has_list = call->function->action == GPU_CL_CREATE_QUEUE_BY_LIST;
    for (const uintptr_t *pair = has_list ? (const uintptr_t *)call->arguments[3] : NULL; pair && *pair;
         pair += 2)
        if (pair[0] == CL_QUEUE_PROPERTIES)
            return pair[1] & CL_QUEUE_ON_DEVICE_DEFAULT;
    return false;
}

static void create(struct gpu_call *call)
{
    if (call->function->object == OBJECT_CL_QUEUE && session_has(SESSION_GPU_TIMING))
        opencl_create_profiled_queue(call);
    else
        gpu_forward(call);
    if (!call->result || (asks_for_default_queue(call) && object_retain(OBJECT_CL_QUEUE, call->result)))
        return;
    if (call->function->object == OBJECT_CL_CONTEXT)
        context_renew(GPU_API_OPENCL, call->result);
    struct gpu_object_entry object = describe_new_object(call);
    object_add(call, object);
    timing_count_call(call, object.bytes, false);
}

/* The array of handles lies between its capacity and the place for their number. */
static void create_several(struct gpu_call *call)
{
    uintptr_t *arguments = call->arguments + call->function->handle;
    const uintptr_t *handles = (const uintptr_t *)arguments[0];
    uint32_t own_count = 0;
    const uint32_t *count = arguments[1] ? (const uint32_t *)arguments[1] : &own_count;
    if (handles)
        arguments[1] = (uintptr_t)count;
    gpu_forward(call);
    for (size_t i = 0; handles && gpu_status(call) == 0 && i < lesser(*count, (uint32_t)arguments[-1]); i++)
        object_add(call, (struct gpu_object_entry){ .handle = handles[i] });
}

static void release(struct gpu_call *call)
{
    enum gpu_object kind = call->function->object;
    uintptr_t handle = call->arguments[call->function->handle];
    struct release release = object_begin_release(kind, handle);
    /* An event of ours would keep its queue and context, and on some drivers its buffers, from ending now. */
    if (session_has(SESSION_GPU_TIMING) && release.is_last && kind != OBJECT_CL_EVENT) {
        pending_collect(call->driver);
        if (kind == OBJECT_CL_QUEUE)
            pending_drop(call->driver, handle, true);
    }
    gpu_forward(call);
    /* clSVMFree returns nothing. */
    object_end_release(call, release, kind == OBJECT_CL_POINTER || gpu_status(call) == 0);
    if (release.is_last)
        timing_count_call(call, release.bytes, false);
}

static void enqueue(struct gpu_call *call)
{
    bool wants_event = call->arguments[call->function->event];
    if (timing_wants(call))
        opencl_enqueue_timed(call);
    else
        gpu_forward(call);
    if (wants_event && opencl_was_enqueued(call))
        object_add(call, (struct gpu_object_entry){ .handle = gpu_output(call, call->function->event) });
}

/* With a callback, it is the callback that frees them. */
static void enqueue_free(struct gpu_call *call)
{
    const uintptr_t *pointers = (const uintptr_t *)call->arguments[3];
    size_t count = pointers && !call->arguments[call->function->callback] ? (uint32_t)call->arguments[2] : 0;
    enum { MOST_AT_ONCE = 64 };
    struct release releases[MOST_AT_ONCE];
    for (size_t i = 0; i < lesser(count, MOST_AT_ONCE); i++)
        releases[i] = object_begin_release(OBJECT_CL_POINTER, pointers[i]);
    enqueue(call);
    for (size_t i = 0; i < count; i++)
        object_end_release(
            call, i < MOST_AT_ONCE ? releases[i] : object_begin_release(OBJECT_CL_POINTER, pointers[i]),
            gpu_status(call) == 0);
}

void opencl_handle(struct gpu_call *call)
{
    switch (call->function->action) {
    case GPU_CL_LOOK_UP:
        look_up(call);
        break;
    case GPU_CL_CREATE:
    case GPU_CL_CREATE_VIEW:
    case GPU_CL_CREATE_MEASURED:
    case GPU_CL_CREATE_QUEUE:
    case GPU_CL_CREATE_QUEUE_BY_LIST:
        create(call);
        break;
    case GPU_CL_CREATE_SEVERAL:
        create_several(call);
        break;
    case GPU_RETAIN:
        gpu_forward(call);
        if (gpu_status(call) == 0)
            object_retain(call->function->object, call->arguments[1]);
        break;
    case GPU_RELEASE:
        release(call);
        break;
    case GPU_CL_ENQUEUE:
        enqueue(call);
        break;
    case GPU_CL_ENQUEUE_FREE:
        enqueue_free(call);
        break;
    case GPU_CL_QUEUE_INFO:
    case GPU_CL_EVENT_INFO:
    case GPU_CL_PROFILING_INFO:
        opencl_answer_query(call);
        break;
    default:
        gpu_forward(call);
        timing_count_call(call, 0, false);
        if (call->function->action == GPU_WAIT)
            pending_collect(call->driver);
    }
}
