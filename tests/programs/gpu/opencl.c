/* Scenarios for a real OpenCL driver. */
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include "../runtime/scenario.h"

#include <CL/cl.h>
#include <semaphore.h>
#include <time.h>

#define OK(call) CHECK((call) == CL_SUCCESS)

static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static char data[4096];

KEEP static void start(void)
{
    cl_platform_id platform;
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    CHECK(context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL));
    CHECK(queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL));
}

KEEP static void stop(void)
{
    OK(clFinish(queue));
    OK(clReleaseCommandQueue(queue));
    OK(clReleaseContext(context));
    queue = NULL;
    context = NULL;
    scrub();
}

KEEP static cl_mem new_buffer(size_t size)
{
    cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, size, NULL, NULL);
    CHECK(buffer);
    return buffer;
}

KEEP static void lose_objects(void)
{
    const cl_image_format format = { CL_RGBA, CL_UNORM_INT8 };
    const size_t origin[3] = { 0 }, region[3] = { 8, 4, 2 };
    const char *source = "kernel void idle(void) {}";
    cl_event event;
    cl_mem buffer = new_buffer(1024);
    CHECK(clCreateImage(context, 0, &format,
                        &(cl_image_desc){ CL_MEM_OBJECT_IMAGE1D_BUFFER, .image_width = 16, .buffer = buffer }, NULL,
                        NULL));
    OK(clEnqueueWriteBufferRect(queue, buffer, CL_TRUE, origin, origin, region, 0, 0, 0, 0, data, 0, NULL, &event));
    void *mapped = clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_READ, 0, 64, 0, NULL, &event, NULL);
    OK(clEnqueueUnmapMemObject(queue, buffer, mapped, 0, NULL, NULL));
    CHECK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 2048, data, 0, NULL, &event) == CL_INVALID_VALUE);
    OK(clReleaseMemObject(buffer));
    CHECK(clCreateBufferWithProperties(context, NULL, 0, 300, NULL, NULL));
    CHECK(clCreateImage2D(context, 0, &format, 10, 20, 0, NULL, NULL));
    CHECK(clCreateSampler(context, CL_FALSE, CL_ADDRESS_NONE, CL_FILTER_NEAREST, NULL));
    CHECK(clCreateProgramWithSource(context, 1, &source, NULL, NULL));
    CHECK(clCreateCommandQueue(context, device, 0, NULL));
    CHECK(clCreateContextFromType(NULL, CL_DEVICE_TYPE_ALL, NULL, NULL, NULL));
    CHECK(!clCreateBuffer(context, 0, 0, NULL, NULL));
}

SCENARIO(objects)
{
    start();
    lose_objects();
    stop();
}

SCENARIO(made_together)
{
    const char *source = "kernel void one(void) {} kernel void two(void) {} kernel void three(void) {}";
    const cl_device_partition_property one_unit[] = { CL_DEVICE_PARTITION_BY_COUNTS, 1, 0, 0 };
    cl_kernel kernels[4] = { 0 };
    cl_device_id part;
    start();
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    OK(clBuildProgram(program, 1, &device, "", NULL, NULL));
    OK(clCreateKernelsInProgram(program, 4, kernels, NULL));
    OK(clReleaseKernel(kernels[1]) | clReleaseProgram(program));
    cl_uint most_parts;
    OK(clGetDeviceInfo(device, CL_DEVICE_PARTITION_MAX_SUB_DEVICES, sizeof most_parts, &most_parts, NULL));
    if (most_parts > 1) {
        OK(clCreateSubDevices(device, one_unit, 1, &part, NULL));
        puts("clCreateSubDevices");
    }
    OK(clRetainDevice(device) | clReleaseDevice(device));
    stop();
}

static sem_t released; /* A driver may run callbacks on a thread of its own. */

static void CL_CALLBACK release_event(cl_event event, cl_int status, void *block)
{
    (void)status;
    free(block);
    clReleaseEvent(event);
    sem_post(&released);
}

static void CL_CALLBACK free_shared(cl_command_queue from, cl_uint count, void **pointers, void *unused)
{
    (void)from, (void)count, (void)unused;
    clSVMFree(context, pointers[0]);
}

SCENARIO(released_indirectly)
{
    start();
    void *shared[2] = { clSVMAlloc(context, 0, 100, 0), clSVMAlloc(context, 0, 200, 0) };
    OK(clEnqueueSVMFree(queue, 1, &shared[0], NULL, NULL, 0, NULL, NULL));
    OK(clEnqueueSVMFree(queue, 1, &shared[1], free_shared, NULL, 0, NULL, NULL));
    OK(clFinish(queue));
    cl_event event = clCreateUserEvent(context, NULL);
    sem_init(&released, 0, 0);
    OK(clRetainEvent(event));
    OK(clSetEventCallback(event, CL_COMPLETE, release_event, malloc(50)));
    OK(clSetUserEventStatus(event, CL_COMPLETE));
    CHECK(sem_wait(&released) == 0);
    OK(clReleaseEvent(event));
    stop();
}

static void CL_CALLBACK announce(cl_context ended, void *semaphore)
{
    (void)ended;
    sem_post(semaphore);
}

static void describe(cl_command_queue described)
{
    cl_command_queue_properties bits;
    cl_queue_properties list[8] = { 0 };
    size_t size;
    cl_event event;
    cl_ulong time;
    cl_mem buffer = new_buffer(sizeof data);
    OK(clGetCommandQueueInfo(described, CL_QUEUE_PROPERTIES, sizeof bits, &bits, NULL));
    cl_int status = clGetCommandQueueInfo(described, CL_QUEUE_PROPERTIES_ARRAY, sizeof list, list, &size);
    printf("%lx; %d, %zu: %lx %lx %lx; ", bits, status, size, list[0], list[1], list[2]);

    /* While its command waits, only the program and the driver's queue hold the event. */
    cl_event gate = clCreateUserEvent(context, NULL);
    cl_uint references;
    OK(clEnqueueWriteBuffer(described, buffer, CL_FALSE, 0, sizeof data, data, 1, &gate, &event));
    OK(clGetEventInfo(event, CL_EVENT_REFERENCE_COUNT, sizeof references, &references, NULL));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(described));
    printf("%u references, profiling gives %d\n", references,
           clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof time, &time, NULL));
    OK(clReleaseEvent(gate) | clReleaseEvent(event) | clReleaseMemObject(buffer) | clReleaseCommandQueue(described));
}

SCENARIO(queries)
{
    start();
    const cl_queue_properties lists[][3] = { { 0 },
                                             { CL_QUEUE_PROPERTIES, 0 },
                                             { CL_QUEUE_PROPERTIES, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE },
                                             { CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE } };
    describe(clCreateCommandQueueWithProperties(context, device, NULL, NULL));
    for (int i = 0; i < 4; i++)
        describe(clCreateCommandQueueWithProperties(context, device, lists[i], NULL));
    describe(clCreateCommandQueue(context, device, 0, NULL));
    describe(clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, NULL));
    stop();
}

SCENARIO(context_ends)
{
    static sem_t ended;
    sem_init(&ended, 0, 0);
    start();
    OK(clSetContextDestructorCallback(context, announce, &ended));
    cl_mem buffer = new_buffer(sizeof data);
    for (int i = 0; i < 200; i++)
        OK(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, sizeof data, data, 0, NULL, NULL));
    OK(clReleaseMemObject(buffer));
    stop();
    /* The driver's thread may be the last to let go. */
    CHECK(sem_timedwait(&ended, &(struct timespec){ .tv_sec = time(NULL) + 60 }) == 0);
}

MAIN
