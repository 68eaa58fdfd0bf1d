/* Built as libOpenCL.so and libcuda.so: drivers that do nothing, so that only memloupe's cost is measured. */
#include <stddef.h>
#include <stdint.h>
#include <string.h>

static uintptr_t next_handle(void)
{
    static uintptr_t count;
    return 0x100000 + 64 * (++count % 1024);
}

#ifdef OPENCL
static int enqueue(uintptr_t *event)
{
    if (event)
        *event = next_handle();
    return 0;
}

/* Every event is complete, and all its times are 0. */
static int answer(size_t size, void *value)
{
    memset(value, 0, size);
    return 0;
}

uintptr_t clCreateCommandQueue(void) { return 8; }
uintptr_t clCreateBuffer(void) { return next_handle(); }
int clReleaseMemObject(void) { return 0; }
int clReleaseCommandQueue(void) { return 0; }
int clRetainEvent(void) { return 0; }
int clReleaseEvent(void) { return 0; }
int clFinish(void) { return 0; }
int clGetEventInfo(uintptr_t event, unsigned name, size_t size, void *value) { return answer(size, value); }
int clGetEventProfilingInfo(uintptr_t event, unsigned name, size_t size, void *value) { return answer(size, value); }

int clEnqueueWriteBuffer(uintptr_t queue, uintptr_t buffer, unsigned blocking, size_t offset, size_t size,
                         const void *data, unsigned waits, const void *wait_list, uintptr_t *event)
{
    return enqueue(event);
}
#else
int cuCtxGetCurrent(uintptr_t *context) { return *context = 8, 0; }
int cuMemAlloc_v2(uintptr_t *block) { return *block = next_handle(), 0; }
int cuMemFree_v2(void) { return 0; }
#endif
