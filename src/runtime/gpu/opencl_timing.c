/* Device times come from OpenCL's own profiling, which is turned on behind the program's back. */
#include "runtime/gpu/opencl.h"

#include "runtime/gpu/tables.h"
#include "runtime/gpu/timing.h"
#include "runtime/heap/slot.h"

#include <string.h>

enum {
    CL_PROFILING_INFO_NOT_AVAILABLE = -7,
    CL_INVALID_VALUE = -30,
    CL_QUEUE_PROFILING_ENABLE = 1 << 1,
    CL_QUEUE_ON_DEVICE = 1 << 2,
    CL_QUEUE_REFERENCE_COUNT = 0x1092,
    CL_QUEUE_PROPERTIES_ARRAY = 0x1098,
    CL_IMAGE_ELEMENT_SIZE = 0x1111,
    CL_EVENT_COMMAND_QUEUE = 0x11d0,
    CL_EVENT_REFERENCE_COUNT = 0x11d2,
    CL_EVENT_COMMAND_EXECUTION_STATUS = 0x11d3,
    CL_PROFILING_COMMAND_QUEUED = 0x1280,
    CL_PROFILING_COMMAND_START = 0x1282,
    CL_PROFILING_COMMAND_END = 0x1283,
    PROPERTY_LIMIT = 32,
};

/* What was done to a queue's properties. */
enum change { CHANGED_NOTHING, CHANGED_BIT, ADDED_PAIR, ADDED_LIST };

/* An entry stays until another queue takes the handle, since a queue's events outlive it. */
static struct handle_map changes;

static enum change change_of(uintptr_t queue)
{
    LOCK_GPU_TABLES;
    return (enum change)handle_map_get(&changes, 0, queue);
}

static enum change add_profiling_bit(uintptr_t *bits)
{
    if (*bits & (CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_ON_DEVICE))
        return CHANGED_NOTHING;
    *bits |= CL_QUEUE_PROFILING_ENABLE;
    return CHANGED_BIT;
}

static enum change add_profiling_to_list(const uintptr_t *given, uintptr_t list[PROPERTY_LIMIT])
{
    size_t count = 0;
    uintptr_t *bits = NULL;
    for (; given && given[count]; count += 2) {
        if (count + 5 > PROPERTY_LIMIT)
            return CHANGED_NOTHING;
        memcpy(list + count, given + count, 2 * sizeof *list);
        bits = list[count] == CL_QUEUE_PROPERTIES ? &list[count + 1] : bits;
    }
    if (bits)
        return add_profiling_bit(bits);
    list[count] = CL_QUEUE_PROPERTIES;
    list[count + 1] = CL_QUEUE_PROFILING_ENABLE;
    return given ? ADDED_PAIR : ADDED_LIST;
}

void opencl_create_profiled_queue(struct gpu_call *call)
{
    uintptr_t given = call->arguments[3];
    uintptr_t list[PROPERTY_LIMIT] = { 0 };
    bool has_list = call->function->action == GPU_CL_CREATE_QUEUE_BY_LIST;
    enum change change = has_list ? add_profiling_to_list((const uintptr_t *)given, list)
                                  : add_profiling_bit(&call->arguments[3]);
    if (has_list && change)
        call->arguments[3] = (uintptr_t)list;
    gpu_forward(call);
    call->arguments[3] = given;
    if (!call->result && change) {
        change = CHANGED_NOTHING;
        gpu_forward(call);
    }
    LOCK_GPU_TABLES;
    handle_map_set(&changes, 0, call->result, change);
}

static void answer_with_given_list(struct gpu_call *call, enum change change)
{
    uintptr_t list[PROPERTY_LIMIT] = { 0 };
    size_t size = 0;
    int status =
        ((cl_query)call->real)(call->arguments[1], CL_QUEUE_PROPERTIES_ARRAY, sizeof list, list, &size);
    size_t count = lesser(size / sizeof *list, PROPERTY_LIMIT);
    for (size_t i = 0; i + 2 < count; i += 2) {
        if (list[i] != CL_QUEUE_PROPERTIES)
            continue;
        list[i + 1] &= ~(uintptr_t)CL_QUEUE_PROFILING_ENABLE;
        if (change != CHANGED_BIT) {
            list[i] = 0;
            count = change == ADDED_PAIR ? i + 1 : 0;
        }
    }
    size = count * sizeof *list;
    void *value = (void *)call->arguments[4];
    if (status == 0 && value && call->arguments[3] < size)
        status = CL_INVALID_VALUE;
    if (status == 0 && value)
        memcpy(value, list, size);
    if (status == 0 && call->arguments[5])
        *(size_t *)call->arguments[5] = size;
    call->result = (uintptr_t)status;
}

static void answer_about_queue(struct gpu_call *call, uint32_t name)
{
    enum change change = change_of(call->arguments[1]);
    if (change && name == CL_QUEUE_PROPERTIES_ARRAY) {
        answer_with_given_list(call, change);
        return;
    }
    if (name == CL_QUEUE_REFERENCE_COUNT)
        pending_collect(call->driver);
    gpu_forward(call);
    if (change && name == CL_QUEUE_PROPERTIES && gpu_status(call) == 0 && call->arguments[4])
        *(program_word *)call->arguments[4] &= ~(uintptr_t)CL_QUEUE_PROFILING_ENABLE;
}

static bool is_secretly_profiled(const struct opencl_helpers *cl, uintptr_t event)
{
    uintptr_t queue = 0;
    return cl->event_info && cl->event_info(event, CL_EVENT_COMMAND_QUEUE, sizeof queue, &queue, NULL) == 0 &&
           change_of(queue);
}

void opencl_answer_query(struct gpu_call *call)
{
    uint32_t name = (uint32_t)call->arguments[2];
    if (call->function->action == GPU_CL_QUEUE_INFO) {
        answer_about_queue(call, name);
    } else if (call->function->action == GPU_CL_EVENT_INFO) {
        gpu_forward(call);
        uint32_t *value = gpu_status(call) == 0 ? (uint32_t *)call->arguments[4] : NULL;
        if (value && name == CL_EVENT_REFERENCE_COUNT)
            *value -= pending_has(call->arguments[1]);
        /* A program that polls has no other wait. */
        else if (value && name == CL_EVENT_COMMAND_EXECUTION_STATUS && !*value)
            pending_collect(call->driver);
    } else if (is_secretly_profiled(&call->driver->cl, call->arguments[1])) {
        call->result = (uintptr_t)CL_PROFILING_INFO_NOT_AVAILABLE;
    } else {
        gpu_forward(call);
    }
}

static uint64_t bytes_moved(const struct gpu_call *call)
{
    const size_t *region = (const size_t *)call->arguments[call->function->region];
    if (!region)
        return call->arguments[call->function->size];
    size_t element = 1;
    if (call->function->image && call->driver->cl.image_info)
        call->driver->cl.image_info(call->arguments[call->function->image], CL_IMAGE_ELEMENT_SIZE,
                                    sizeof element, &element, NULL);
    return region[0] * region[1] * region[2] * element;
}

void opencl_enqueue_timed(struct gpu_call *call)
{
    const struct opencl_helpers *cl = &call->driver->cl;
    bool can_profile = cl->profiling_info && cl->event_info && cl->retain_event && cl->release_event;
    uintptr_t *place = &call->arguments[call->function->event];
    uintptr_t given = *place;
    uintptr_t event = 0;
    if (can_profile && !given)
        *place = (uintptr_t)&event;
    gpu_forward(call);
    *place = given;
    if (!opencl_was_enqueued(call))
        return;
    timing_count_call(call, bytes_moved(call), false);
    if (can_profile && given && cl->retain_event(word_at(given)) == 0)
        event = word_at(given);
    if (event)
        pending_add(
            (struct line){ .driver = call->driver, .owner = call->arguments[1] },
            (struct command){ .end = event, .issued = call->began, .context = slot_context(call->label) });
    if ((uint32_t)call->arguments[call->function->blocking])
        pending_collect(call->driver);
}

bool opencl_count_command(const struct driver *driver, const struct command *command)
{
    const struct opencl_helpers *cl = &driver->cl;
    int status = -1;
    cl->event_info(command->end, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL);
    if (status)
        return status < 0;
    uint64_t queued;
    uint64_t start;
    uint64_t end;
    if (cl->profiling_info(command->end, CL_PROFILING_COMMAND_QUEUED, sizeof queued, &queued, NULL) == 0 &&
        cl->profiling_info(command->end, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL) == 0 &&
        cl->profiling_info(command->end, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL) == 0 &&
        queued <= start && start <= end) {
        timing_count(command->context, GPU_QUEUE_DELAY, command->issued, start - queued);
        timing_count(command->context, GPU_DEVICE_TIME, command->issued, end - start);
    }
    return true;
}
