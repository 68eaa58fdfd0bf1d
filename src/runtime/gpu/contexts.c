#include "runtime/gpu/contexts.h"

#include "runtime/core/ledger_writer.h"
#include "runtime/core/state.h"
#include "runtime/gpu/objects.h"
#include "runtime/gpu/tables.h"

#include <string.h>

enum { SPACE_COUNT = GPU_SPACE_MANAGED + 1, CL_CONTEXT_DEVICES = 0x1081, CL_DEVICE_NAME = 0x102b };
enum { DEVICE_LIMIT = 16, LONGEST_NAME = 256 };

static struct handle_map rows;

static unsigned kind_of(enum gpu_api api, enum gpu_space space, bool has_context)
{
    return (api * SPACE_COUNT + space) * 2 + has_context;
}

/* A context with several devices is named after its first. */
static void name_opencl_device(const struct opencl_helpers *cl, uintptr_t context, char name[LONGEST_NAME])
{
    uintptr_t devices[DEVICE_LIMIT] = { 0 };
    if (cl->context_info && cl->device_info &&
        cl->context_info(context, CL_CONTEXT_DEVICES, sizeof devices, devices, NULL) == 0 && devices[0])
        cl->device_info(devices[0], CL_DEVICE_NAME, LONGEST_NAME, name, NULL);
}

static int name_cuda_device(const struct cuda_helpers *cu, int device, char name[LONGEST_NAME])
{
    if (device == DEVICE_UNKNOWN && (!cu->current_device || cu->current_device(&device) != 0))
        return DEVICE_UNKNOWN;
    if (cu->device_name)
        cu->device_name(name, LONGEST_NAME, device);
    return device;
}

COLD static uint32_t add_place(const struct gpu_call *call, uintptr_t handle, int device, unsigned kind,
                               uintptr_t key)
{
    KEEP_ERRNO;
    char name[LONGEST_NAME] = "";
    if (call->driver->api == GPU_API_CUDA)
        device = name_cuda_device(&call->driver->cu, device, name);
    else
        name_opencl_device(&call->driver->cl, handle, name);
    LOCK_GPU_TABLES;
    uint32_t row = (uint32_t)handle_map_get(&rows, kind, key);
    if (row)
        return row;
    row = ledger_add_rows(1);
    struct ledger_gpu_context *record = row ? ledger_begin(sizeof *record) : NULL;
    if (!record)
        return 0;
    record->handle = handle;
    record->row = row;
    record->device = device;
    record->api = (uint16_t)call->driver->api;
    record->space = call->function->space;
    memcpy(record->name, name, strnlen(name, sizeof record->name - 1));
    ledger_commit(record, RECORD_GPU_CONTEXT);
    handle_map_set(&rows, kind, key, row);
    return row;
}

static uint32_t find_place(unsigned kind, uintptr_t key)
{
    LOCK_GPU_TABLES;
    return (uint32_t)handle_map_get(&rows, kind, key);
}

uint32_t context_of(const struct gpu_call *call, uintptr_t handle, int device)
{
    unsigned kind = kind_of(call->driver->api, call->function->space, handle);
    uintptr_t key = handle ? handle : (uintptr_t)device;
    uint32_t row = find_place(kind, key);
    return row || !runtime_is_tracking() ? row : add_place(call, handle, device, kind, key);
}

void context_renew(enum gpu_api api, uintptr_t handle)
{
    LOCK_GPU_TABLES;
    for (unsigned space = 0; space < SPACE_COUNT; space++)
        handle_map_set(&rows, kind_of(api, space, true), handle, 0);
}

void context_end(uintptr_t handle)
{
    for (unsigned space = 0; space < SPACE_COUNT; space++) {
        uint32_t row = find_place(kind_of(GPU_API_CUDA, space, true), handle);
        if (row)
            objects_lose_context(row);
    }
    context_renew(GPU_API_CUDA, handle);
}

void context_count_allocation(uint32_t context, size_t bytes)
{
    if (!context)
        return;
    struct ledger_row *row = ledger_row_at(context);
    row->allocations++;
    row->allocated += bytes;
    if (ledger_row_live(row) > row->live_at_peak)
        row->live_at_peak = ledger_row_live(row);
}

void context_count_free(uint32_t context, size_t bytes, bool was_taken)
{
    if (!context)
        return;
    struct ledger_row *row = ledger_row_at(context);
    row->frees++;
    row->freed += bytes;
    row->temporary += was_taken ? bytes : 0;
}

void context_count_late_free(uint32_t context, size_t bytes)
{
    if (context)
        ledger_row_at(context)->temporary -= bytes;
}

void contexts_reset(void)
{
    rows = (struct handle_map){ 0 };
}
