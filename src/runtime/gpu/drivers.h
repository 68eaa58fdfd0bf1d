/* The libraries through which a program reaches CUDA or OpenCL. Each is hooked by pointing the entries of its
 * own symbol table at thunks, so that linking, dlsym and RTLD_DEEPBIND all find the hooks, and a program
 * without such a library finds nothing. */
#pragma once

#include "ledger/gpu.h"
#include "runtime/core/support.h"

#include <link.h>

typedef int (*cl_query)(uintptr_t object, uint32_t name, size_t size, void *value, size_t *size_out);

/* The driver's own functions that the hooks call. Any of them may be NULL. */
struct opencl_helpers {
    cl_query context_info, device_info, memory_info, image_info, event_info, profiling_info;
    int (*retain_event)(uintptr_t event);
    int (*release_event)(uintptr_t event);
};

struct cuda_helpers {
    int (*current_context)(uintptr_t *context);
    int (*current_device)(int *device);
    int (*device_name)(char *name, int size, int device);
    int (*is_capturing)(uintptr_t stream, int *status);
    int (*exchange_capture_mode)(int *mode);
    int (*pointer_attribute)(void *value, int attribute, uintptr_t pointer);
    int (*create_event)(uintptr_t *event, unsigned flags);
    int (*record_event)(uintptr_t event, uintptr_t stream);
    int (*elapsed_time)(float *milliseconds, uintptr_t start, uintptr_t end);
    int (*destroy_event)(uintptr_t event);
};

struct driver {
    const struct link_map *object; /* NULL once it has been unloaded. */
    struct range extent;
    enum gpu_api api;
    struct opencl_helpers cl;
    struct cuda_helpers cu;
};

/* Whether it is a driver that an OpenCL loader would open. */
bool drivers_is_opencl_backend(const struct link_map *object);

/* `is_linked` says that references to it may have been bound already. These need the lock on the tables. */
void drivers_notice_library(const struct link_map *object, bool is_linked);
void drivers_forget_library(uintptr_t object);
