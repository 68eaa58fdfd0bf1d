#include "runtime/gpu/drivers.h"

#include "freestanding/text.h"
#include "runtime/core/ledger_writer.h"
#include "runtime/gpu/bindings.h"
#include "runtime/gpu/pending.h"
#include "runtime/gpu/vendor.h"
#include "runtime/loader/linking.h"

enum { DRIVER_LIMIT = 4 };

static struct driver drivers[DRIVER_LIMIT];

static void *find(const struct link_map *object, const char *name, const char *older_name)
{
    void *address = linking_in(object, name).address;
    return address || !older_name ? address : linking_in(object, older_name).address;
}

static struct opencl_helpers find_opencl_helpers(const struct link_map *object)
{
    return (struct opencl_helpers){ .context_info = find(object, "clGetContextInfo", NULL),
                                    .device_info = find(object, "clGetDeviceInfo", NULL),
                                    .memory_info = find(object, "clGetMemObjectInfo", NULL),
                                    .image_info = find(object, "clGetImageInfo", NULL),
                                    .event_info = find(object, "clGetEventInfo", NULL),
                                    .profiling_info = find(object, "clGetEventProfilingInfo", NULL),
                                    .retain_event = find(object, "clRetainEvent", NULL),
                                    .release_event = find(object, "clReleaseEvent", NULL) };
}

static struct cuda_helpers find_cuda_helpers(const struct link_map *object)
{
    return (struct cuda_helpers){
        .current_context = find(object, "cuCtxGetCurrent", NULL),
        .current_device = find(object, "cuCtxGetDevice", NULL),
        .device_name = find(object, "cuDeviceGetName", NULL),
        .is_capturing = find(object, "cuStreamIsCapturing", NULL),
        .exchange_capture_mode = find(object, "cuThreadExchangeStreamCaptureMode", NULL),
        .pointer_attribute = find(object, "cuPointerGetAttribute", NULL),
        .create_event = find(object, "cuEventCreate", NULL),
        .record_event = find(object, "cuEventRecord", NULL),
        .elapsed_time = find(object, "cuEventElapsedTime_v2", "cuEventElapsedTime"),
        .destroy_event = find(object, "cuEventDestroy_v2", "cuEventDestroy"),
    };
}

static void hook(const struct driver *driver, bool is_linked)
{
    static struct definition definitions[2 * GPU_FUNCTION_COUNT];
    static void *thunks[COUNT_OF(definitions)];
    size_t count = 0;
    for (size_t form = 0; form < COUNT_OF(definitions); form++) {
        const struct gpu_function *function = binding_function(form / 2);
        bool per_thread = form % 2;
        if (per_thread && !*function->per_thread)
            continue;
        char symbol[sizeof function->name + sizeof function->suffix + sizeof function->per_thread];
        text_put(text_put(text_put(symbol, function->name), function->suffix),
                 per_thread ? function->per_thread : "");
        definitions[count] = linking_in(driver->object, symbol);
        thunks[count] = binding_wrap(driver, function, per_thread, definitions[count].address);
        count += thunks[count] != definitions[count].address;
    }
    linking_redirect(definitions, thunks, count);
    /* Where the system forbids that, the report must not be silent. */
    if (count && linking_in(driver->object, definitions->name).address != thunks[0])
        ledger.header->gpu_initialised |= 1U << driver->api;
    else if (is_linked)
        linking_rebind(definitions, thunks, count);
}

static bool has_opencl(void)
{
    for (size_t i = 0; i < DRIVER_LIMIT; i++)
        if (drivers[i].object && drivers[i].api == GPU_API_OPENCL)
            return true;
    return false;
}

/* Libraries that open a driver for the program may have pointers of its functions' names. */
static bool defines(const struct link_map *object, const char *name)
{
    struct definition found = linking_in(object, name);
    return found.address && ELF64_ST_TYPE(found.symbol->st_info) == STT_FUNC;
}

bool drivers_is_opencl_backend(const struct link_map *object)
{
    return defines(object, "clIcdGetPlatformIDsKHR") ||
           (defines(object, "clGetExtensionFunctionAddress") && !defines(object, "clCreateContext"));
}

/* A program's own library may have stubs of these names. */
static bool vendor_defines(const struct link_map *object, const char *name)
{
    return defines(object, name) && vendor_has_address((uintptr_t)object->l_ld);
}

void drivers_notice_library(const struct link_map *object, bool is_linked)
{
    if (!vendor_is_present || object == linking_program())
        return;
    /* Its loader may be inside the executable, where we have no hooks. */
    if (!is_linked && !has_opencl() && drivers_is_opencl_backend(object))
        ledger.header->gpu_initialised |= 1U << GPU_API_OPENCL;
    struct driver driver = { .object = object };
    /* A board's driver may stand in the loader's place under its own name. One behind a loader is left alone.
     */
    if (linking_is_named(object, "libOpenCL") ||
        (!has_opencl() && vendor_defines(object, "clGetPlatformIDs"))) {
        driver.api = GPU_API_OPENCL;
        driver.cl = find_opencl_helpers(object);
    } else if (linking_is_named(object, "libcuda.so") || vendor_defines(object, "cuInit")) {
        driver.api = GPU_API_CUDA;
        driver.cu = find_cuda_helpers(object);
    } else {
        return;
    }
    for (size_t i = 0; i < DRIVER_LIMIT; i++) {
        if (!drivers[i].object) {
            drivers[i] = driver;
            drivers[i].extent = linking_extent(object);
            hook(&drivers[i], is_linked);
            return;
        }
    }
}

void drivers_forget_library(uintptr_t object)
{
    for (size_t i = 0; i < DRIVER_LIMIT; i++) {
        if ((uintptr_t)drivers[i].object == object) {
            bindings_forget(&drivers[i]);
            pending_forget_driver(&drivers[i]);
            drivers[i].object = NULL;
        }
    }
}
