/* The entry points of CUDA's driver API and of OpenCL that are hooked, and the shape of each. The runtime
 * works from this table, and a site names its function by its row. All arguments are integers or pointers. */
#pragma once

#include <stdint.h>

enum gpu_action {
    GPU_PASS, /* Only its callback matters. */
    GPU_INITIALISE,
    GPU_RETAIN,
    GPU_RELEASE,
    GPU_WAIT,

    GPU_CL_LOOK_UP,
    GPU_CL_CREATE,
    GPU_CL_CREATE_SEVERAL,
    GPU_CL_CREATE_VIEW,
    GPU_CL_CREATE_MEASURED, /* The driver is asked for the size. */
    GPU_CL_CREATE_QUEUE,
    GPU_CL_CREATE_QUEUE_BY_LIST,
    GPU_CL_ENQUEUE,
    GPU_CL_ENQUEUE_FREE,
    GPU_CL_QUEUE_INFO,
    GPU_CL_EVENT_INFO,
    GPU_CL_PROFILING_INFO,

    GPU_CU_LOOK_UP,
    GPU_CU_ALLOCATE,
    GPU_CU_ALLOCATE_PITCHED,
    GPU_CU_CREATE_ARRAY,
    GPU_CU_CREATE_ARRAY_3D,
    GPU_CU_CREATE_PHYSICAL,
    GPU_CU_RETAIN_PHYSICAL,
    GPU_CU_MAP,
    GPU_CU_UNMAP,
    GPU_CU_REGISTER,
    GPU_CU_UNREGISTER,
    GPU_CU_ALLOCATE_IN_GRAPH,
    GPU_CU_ADD_NODE,
    GPU_CU_RETAIN_PRIMARY,
    GPU_CU_RELEASE_PRIMARY,
    GPU_CU_RESET_PRIMARY,
    GPU_CU_DESTROY_CONTEXT,
    GPU_CU_COMMAND,
    GPU_CU_COPY_UNIFIED,
    GPU_CU_COPY_2D,
    GPU_CU_COPY_3D,
    GPU_CU_LAUNCH_CONFIGURED,
};

/* Each has handles of its own. */
enum gpu_object {
    OBJECT_NONE,
    OBJECT_CL_DEVICE,
    OBJECT_CL_CONTEXT,
    OBJECT_CL_QUEUE,
    OBJECT_CL_MEMORY,
    OBJECT_CL_SAMPLER,
    OBJECT_CL_PROGRAM,
    OBJECT_CL_KERNEL,
    OBJECT_CL_EVENT,
    OBJECT_CL_POINTER,
    OBJECT_CU_POINTER,
    OBJECT_CU_PINNED,
    OBJECT_CU_MAPPING,
    OBJECT_CU_ARRAY,
    OBJECT_CU_MIPMAP,
    OBJECT_CU_PHYSICAL,
};

/* What a timed call is for. */
enum gpu_work { WORK_UNTIMED, WORK_ALLOCATE, WORK_FREE, WORK_TRANSFER, WORK_KERNEL, WORK_WAIT, WORK_OTHER };

enum gpu_space { GPU_SPACE_DEVICE, GPU_SPACE_PINNED, GPU_SPACE_MANAGED };

enum { GPU_ARGUMENT_LIMIT = 14 };

struct gpu_function {
    char name[42];
    uint8_t argument_count;
    uint8_t action, object, work, space;
    /* Positions of arguments, from 1; 0 where there is none. */
    uint8_t handle, size, region, image, descriptor, event, blocking, stream, host, callback;
    uint8_t unit; /* The bytes that `size` counts in, if not 1. */
    /* CUDA only. The symbol is the name and `suffix`, and cuGetProcAddress gives it from version `since`. */
    char suffix[4];
    char per_thread[6]; /* Ends the symbol of the form whose default stream is the thread's. */
    uint16_t since, until;
};

/* clang-format off */
#define CL_CREATE(kind) .action = GPU_CL_CREATE, OBJECT_CL_##kind
#define CL_MEMORY(how) .action = GPU_CL_##how, OBJECT_CL_MEMORY, WORK_ALLOCATE
#define CL_POINTER GPU_CL_CREATE, OBJECT_CL_POINTER, WORK_ALLOCATE
#define CL_ENQUEUE(count, work) count, GPU_CL_ENQUEUE, OBJECT_CL_EVENT, WORK_##work, .event = count
#define CL_COUNTED(name, kind, work)                                \
    { "clRetain" name, 1, GPU_RETAIN, OBJECT_CL_##kind, .handle = 1 }, \
    { "clRelease" name, 1, GPU_RELEASE, OBJECT_CL_##kind, WORK_##work, .handle = 1 }
#define CU_ALLOCATE(action, kind) GPU_CU_##action, OBJECT_CU_##kind, WORK_ALLOCATE
#define CU_FREE(kind) GPU_RELEASE, OBJECT_CU_##kind, WORK_FREE, .handle = 1
#define CU_V2 .suffix = "_v2", .since = 3020
#define CU_SYNC(action, work) GPU_CU_##action, OBJECT_NONE, WORK_##work, .per_thread = "_ptds"
#define CU_ASYNC(action, work, at) GPU_CU_##action, OBJECT_NONE, WORK_##work, .per_thread = "_ptsz", .stream = at

static const struct gpu_function gpu_functions[] = {
    { "clGetPlatformIDs", 3, .action = GPU_INITIALISE },
    { "clGetExtensionFunctionAddress", 1, GPU_CL_LOOK_UP, .handle = 1 },
    { "clGetExtensionFunctionAddressForPlatform", 2, GPU_CL_LOOK_UP, .handle = 2 },
    { "clCreateSubDevices", 5, GPU_CL_CREATE_SEVERAL, OBJECT_CL_DEVICE, .handle = 4 },
    { "clCreateContext", 6, CL_CREATE(CONTEXT), .callback = 4 },
    { "clCreateContextFromType", 5, CL_CREATE(CONTEXT), .callback = 3 },
    { "clCreateCommandQueue", 4, GPU_CL_CREATE_QUEUE, .object = OBJECT_CL_QUEUE },
    { "clCreateCommandQueueWithProperties", 4, GPU_CL_CREATE_QUEUE_BY_LIST, .object = OBJECT_CL_QUEUE },
    { "clCreateCommandQueueWithPropertiesKHR", 4, GPU_CL_CREATE_QUEUE_BY_LIST, .object = OBJECT_CL_QUEUE },
    { "clCreateBuffer", 5, CL_MEMORY(CREATE), .size = 3 },
    { "clCreateBufferWithProperties", 6, CL_MEMORY(CREATE), .size = 4 },
    { "clCreateSubBuffer", 5, GPU_CL_CREATE_VIEW, OBJECT_CL_MEMORY, .handle = 1 },
    { "clCreateImage", 6, CL_MEMORY(CREATE_MEASURED), .descriptor = 4 },
    { "clCreateImageWithProperties", 7, CL_MEMORY(CREATE_MEASURED), .descriptor = 5 },
    { "clCreateImage2D", 8, CL_MEMORY(CREATE_MEASURED) },
    { "clCreateImage3D", 10, CL_MEMORY(CREATE_MEASURED) },
    { "clCreatePipe", 6, CL_MEMORY(CREATE_MEASURED) },
    /* These share the graphics library's memory. */
    { "clCreateFromGLBuffer", 4, CL_CREATE(MEMORY) },
    { "clCreateFromGLRenderbuffer", 4, CL_CREATE(MEMORY) },
    { "clCreateFromGLTexture", 6, CL_CREATE(MEMORY) },
    { "clCreateFromGLTexture2D", 6, CL_CREATE(MEMORY) },
    { "clCreateFromGLTexture3D", 6, CL_CREATE(MEMORY) },
    { "clCreateFromEGLImageKHR", 6, CL_CREATE(MEMORY) },
    { "clSVMAlloc", 4, CL_POINTER, .size = 3 },
    { "clSVMFree", 2, GPU_RELEASE, OBJECT_CL_POINTER, WORK_FREE, .handle = 2 },
    { "clCreateSampler", 5, CL_CREATE(SAMPLER) },
    { "clCreateSamplerWithProperties", 3, CL_CREATE(SAMPLER) },
    { "clCreateProgramWithSource", 5, CL_CREATE(PROGRAM) },
    { "clCreateProgramWithBinary", 7, CL_CREATE(PROGRAM) },
    { "clCreateProgramWithBuiltInKernels", 5, CL_CREATE(PROGRAM) },
    { "clCreateProgramWithIL", 4, CL_CREATE(PROGRAM) },
    { "clCreateProgramWithILKHR", 4, CL_CREATE(PROGRAM) },
    { "clLinkProgram", 9, CL_CREATE(PROGRAM), WORK_OTHER, .callback = 7 },
    { "clBuildProgram", 6, GPU_PASS, .work = WORK_OTHER, .callback = 5 },
    { "clCompileProgram", 9, GPU_PASS, .work = WORK_OTHER, .callback = 8 },
    { "clCreateKernel", 3, CL_CREATE(KERNEL) },
    { "clCloneKernel", 2, CL_CREATE(KERNEL) },
    { "clCreateKernelsInProgram", 4, GPU_CL_CREATE_SEVERAL, OBJECT_CL_KERNEL, .handle = 3 },
    { "clCreateUserEvent", 2, CL_CREATE(EVENT) },
    { "clCreateEventFromGLsyncKHR", 3, CL_CREATE(EVENT) },
    { "clCreateEventFromEGLSyncKHR", 4, CL_CREATE(EVENT) },
    CL_COUNTED("Device", DEVICE, UNTIMED),
    CL_COUNTED("Context", CONTEXT, UNTIMED),
    CL_COUNTED("CommandQueue", QUEUE, UNTIMED),
    CL_COUNTED("MemObject", MEMORY, FREE),
    CL_COUNTED("Sampler", SAMPLER, UNTIMED),
    CL_COUNTED("Program", PROGRAM, UNTIMED),
    CL_COUNTED("Kernel", KERNEL, UNTIMED),
    CL_COUNTED("Event", EVENT, UNTIMED),
    { "clSetContextDestructorCallback", 3, GPU_PASS, .callback = 2 },
    { "clSetMemObjectDestructorCallback", 3, GPU_PASS, .callback = 2 },
    { "clSetProgramReleaseCallback", 3, GPU_PASS, .callback = 2 },
    { "clSetEventCallback", 4, GPU_PASS, .callback = 3 },
    { "clGetCommandQueueInfo", 5, .action = GPU_CL_QUEUE_INFO },
    { "clGetEventInfo", 5, .action = GPU_CL_EVENT_INFO },
    { "clGetEventProfilingInfo", 5, .action = GPU_CL_PROFILING_INFO },
    { "clFlush", 1, GPU_PASS, .work = WORK_OTHER },
    { "clFinish", 1, GPU_WAIT, .work = WORK_WAIT },
    { "clWaitForEvents", 2, GPU_WAIT, .work = WORK_WAIT },
    { "clEnqueueReadBuffer", CL_ENQUEUE(9, TRANSFER), .blocking = 3, .size = 5 },
    { "clEnqueueWriteBuffer", CL_ENQUEUE(9, TRANSFER), .blocking = 3, .size = 5 },
    { "clEnqueueReadBufferRect", CL_ENQUEUE(14, TRANSFER), .blocking = 3, .region = 6 },
    { "clEnqueueWriteBufferRect", CL_ENQUEUE(14, TRANSFER), .blocking = 3, .region = 6 },
    { "clEnqueueCopyBuffer", CL_ENQUEUE(9, TRANSFER), .size = 6 },
    { "clEnqueueCopyBufferRect", CL_ENQUEUE(13, TRANSFER), .region = 6 },
    { "clEnqueueFillBuffer", CL_ENQUEUE(9, OTHER), .size = 6 },
    { "clEnqueueReadImage", CL_ENQUEUE(11, TRANSFER), .blocking = 3, .region = 5, .image = 2 },
    { "clEnqueueWriteImage", CL_ENQUEUE(11, TRANSFER), .blocking = 3, .region = 5, .image = 2 },
    { "clEnqueueFillImage", CL_ENQUEUE(8, OTHER), .region = 5, .image = 2 },
    { "clEnqueueCopyImage", CL_ENQUEUE(9, TRANSFER), .region = 6, .image = 2 },
    { "clEnqueueCopyImageToBuffer", CL_ENQUEUE(9, TRANSFER), .region = 5, .image = 2 },
    { "clEnqueueCopyBufferToImage", CL_ENQUEUE(9, TRANSFER), .region = 6, .image = 3 },
    { "clEnqueueMapBuffer", 10, GPU_CL_ENQUEUE, OBJECT_CL_EVENT, WORK_TRANSFER, .event = 9, .blocking = 3,
      .size = 6 },
    { "clEnqueueMapImage", 12, GPU_CL_ENQUEUE, OBJECT_CL_EVENT, WORK_TRANSFER, .event = 11, .blocking = 3,
      .region = 6, .image = 2 },
    { "clEnqueueUnmapMemObject", CL_ENQUEUE(6, OTHER) },
    { "clEnqueueMigrateMemObjects", CL_ENQUEUE(7, OTHER) },
    { "clEnqueueNDRangeKernel", CL_ENQUEUE(9, KERNEL) },
    { "clEnqueueTask", CL_ENQUEUE(5, KERNEL) },
    { "clEnqueueNativeKernel", CL_ENQUEUE(10, KERNEL), .callback = 2 },
    { "clEnqueueMarker", CL_ENQUEUE(2, UNTIMED) },
    { "clEnqueueMarkerWithWaitList", CL_ENQUEUE(4, UNTIMED) },
    { "clEnqueueBarrierWithWaitList", CL_ENQUEUE(4, UNTIMED) },
    { "clEnqueueSVMFree", 8, GPU_CL_ENQUEUE_FREE, OBJECT_CL_EVENT, WORK_FREE, .event = 8, .callback = 4 },
    { "clEnqueueSVMMemcpy", CL_ENQUEUE(8, TRANSFER), .blocking = 2, .size = 5 },
    { "clEnqueueSVMMemFill", CL_ENQUEUE(8, OTHER), .size = 5 },
    { "clEnqueueSVMMap", CL_ENQUEUE(8, TRANSFER), .blocking = 2, .size = 5 },
    { "clEnqueueSVMUnmap", CL_ENQUEUE(5, OTHER) },
    { "clEnqueueSVMMigrateMem", CL_ENQUEUE(8, OTHER) },
    { "clEnqueueAcquireGLObjects", CL_ENQUEUE(6, OTHER) },
    { "clEnqueueReleaseGLObjects", CL_ENQUEUE(6, OTHER) },
    { "clEnqueueAcquireEGLObjectsKHR", CL_ENQUEUE(6, OTHER) },
    { "clEnqueueReleaseEGLObjectsKHR", CL_ENQUEUE(6, OTHER) },

    { "cuInit", 1, GPU_INITIALISE, .since = 2000 },
    { "cuGetProcAddress", 4, GPU_CU_LOOK_UP, .since = 11030, .until = 12000 },
    { "cuGetProcAddress", 5, GPU_CU_LOOK_UP, .suffix = "_v2", .since = 12000 },
    { "cuMemAlloc", 2, CU_ALLOCATE(ALLOCATE, POINTER), .size = 2, CU_V2 },
    { "cuMemAllocPitch", 5, CU_ALLOCATE(ALLOCATE_PITCHED, POINTER), CU_V2 },
    { "cuMemAllocManaged", 3, CU_ALLOCATE(ALLOCATE, POINTER), GPU_SPACE_MANAGED, .size = 2, .since = 6000 },
    { "cuMemAllocAsync", 3, CU_ALLOCATE(ALLOCATE, POINTER), .size = 2, .stream = 3, .per_thread = "_ptsz",
      .since = 11020 },
    { "cuMemAllocFromPoolAsync", 4, CU_ALLOCATE(ALLOCATE, POINTER), .size = 2, .stream = 4,
      .per_thread = "_ptsz", .since = 11020 },
    { "cuGraphAddMemAllocNode", 5, GPU_CU_ALLOCATE_IN_GRAPH, .since = 11040 },
    { "cuGraphAddNode", 5, GPU_CU_ADD_NODE, .descriptor = 5, .since = 12020, .until = 12030 },
    { "cuGraphAddNode", 6, GPU_CU_ADD_NODE, .descriptor = 6, .suffix = "_v2", .since = 12030 },
    { "cuMemFree", 1, CU_FREE(POINTER), CU_V2 },
    { "cuMemFreeAsync", 2, CU_FREE(POINTER), .stream = 2, .per_thread = "_ptsz", .since = 11020 },
    { "cuMemAllocHost", 2, CU_ALLOCATE(ALLOCATE, PINNED), GPU_SPACE_PINNED, .size = 2, CU_V2 },
    { "cuMemHostAlloc", 3, CU_ALLOCATE(ALLOCATE, PINNED), GPU_SPACE_PINNED, .size = 2, .since = 2020 },
    { "cuMemFreeHost", 1, CU_FREE(PINNED), .since = 2000 },
    { "cuMemHostRegister", 3, GPU_CU_REGISTER, .work = WORK_OTHER, .size = 2, .since = 4000, .until = 6050 },
    { "cuMemHostRegister", 3, GPU_CU_REGISTER, .work = WORK_OTHER, .size = 2, .suffix = "_v2", .since = 6050 },
    { "cuMemHostUnregister", 1, GPU_CU_UNREGISTER, .work = WORK_OTHER, .since = 4000 },
    { "cuArrayCreate", 2, CU_ALLOCATE(CREATE_ARRAY, ARRAY), CU_V2 },
    { "cuArray3DCreate", 2, CU_ALLOCATE(CREATE_ARRAY_3D, ARRAY), CU_V2 },
    { "cuArrayDestroy", 1, CU_FREE(ARRAY), .since = 2000 },
    { "cuMipmappedArrayCreate", 3, CU_ALLOCATE(CREATE_ARRAY_3D, MIPMAP), .since = 5000 },
    { "cuMipmappedArrayDestroy", 1, CU_FREE(MIPMAP), .since = 5000 },
    { "cuMemCreate", 4, CU_ALLOCATE(CREATE_PHYSICAL, PHYSICAL), .size = 2, .since = 10020 },
    { "cuMemRetainAllocationHandle", 2, GPU_CU_RETAIN_PHYSICAL, OBJECT_CU_PHYSICAL, .since = 11000 },
    { "cuMemRelease", 1, CU_FREE(PHYSICAL), .since = 10020 },
    { "cuMemMap", 5, GPU_CU_MAP, OBJECT_CU_MAPPING, WORK_OTHER, .since = 10020 },
    { "cuMemUnmap", 2, GPU_CU_UNMAP, OBJECT_CU_MAPPING, WORK_OTHER, .since = 10020 },
    { "cuDevicePrimaryCtxRetain", 2, GPU_CU_RETAIN_PRIMARY, .since = 7000 },
    { "cuDevicePrimaryCtxRelease", 1, GPU_CU_RELEASE_PRIMARY, .since = 7000, .until = 11000 },
    { "cuDevicePrimaryCtxRelease", 1, GPU_CU_RELEASE_PRIMARY, .suffix = "_v2", .since = 11000 },
    { "cuDevicePrimaryCtxReset", 1, GPU_CU_RESET_PRIMARY, .since = 7000, .until = 11000 },
    { "cuDevicePrimaryCtxReset", 1, GPU_CU_RESET_PRIMARY, .suffix = "_v2", .since = 11000 },
    { "cuCtxDestroy", 1, GPU_CU_DESTROY_CONTEXT, .since = 2000, .until = 4000 },
    { "cuCtxDestroy", 1, GPU_CU_DESTROY_CONTEXT, .suffix = "_v2", .since = 4000 },
    { "cuCtxDetach", 1, GPU_CU_DESTROY_CONTEXT, .since = 2000 },
    { "cuLaunchHostFunc", 3, GPU_PASS, .callback = 2, .per_thread = "_ptsz", .since = 10000, .until = 13010 },
    { "cuLaunchHostFunc", 4, GPU_PASS, .callback = 2, .suffix = "_v2", .per_thread = "_ptsz", .since = 13010 },
    { "cuStreamAddCallback", 4, GPU_PASS, .callback = 2, .per_thread = "_ptsz", .since = 5000 },
    { "cuCtxSynchronize", 0, GPU_WAIT, .work = WORK_WAIT, .since = 2000, .until = 13000 },
    { "cuCtxSynchronize", 1, GPU_WAIT, .work = WORK_WAIT, .suffix = "_v2", .since = 13000 },
    { "cuStreamSynchronize", 1, GPU_WAIT, .work = WORK_WAIT, .per_thread = "_ptsz", .since = 2000 },
    { "cuEventSynchronize", 1, GPU_WAIT, .work = WORK_WAIT, .since = 2000 },
    { "cuMemcpy", 3, CU_SYNC(COPY_UNIFIED, TRANSFER), .size = 3, .since = 4000 },
    { "cuMemcpyAsync", 4, CU_ASYNC(COPY_UNIFIED, TRANSFER, 4), .size = 3, .since = 4000 },
    { "cuMemcpyHtoD", 3, CU_SYNC(COMMAND, TRANSFER), .size = 3, .host = 2, CU_V2 },
    { "cuMemcpyHtoDAsync", 4, CU_ASYNC(COMMAND, TRANSFER, 4), .size = 3, .host = 2, CU_V2 },
    { "cuMemcpyDtoH", 3, CU_SYNC(COMMAND, TRANSFER), .size = 3, .host = 1, CU_V2 },
    { "cuMemcpyDtoHAsync", 4, CU_ASYNC(COMMAND, TRANSFER, 4), .size = 3, .host = 1, CU_V2 },
    { "cuMemcpyDtoD", 3, CU_SYNC(COMMAND, TRANSFER), .size = 3, CU_V2 },
    { "cuMemcpyDtoDAsync", 4, CU_ASYNC(COMMAND, TRANSFER, 4), .size = 3, CU_V2 },
    { "cuMemcpyHtoA", 4, CU_SYNC(COMMAND, TRANSFER), .size = 4, .host = 3, CU_V2 },
    { "cuMemcpyHtoAAsync", 5, CU_ASYNC(COMMAND, TRANSFER, 5), .size = 4, .host = 3, CU_V2 },
    { "cuMemcpyAtoH", 4, CU_SYNC(COMMAND, TRANSFER), .size = 4, .host = 1, CU_V2 },
    { "cuMemcpyAtoHAsync", 5, CU_ASYNC(COMMAND, TRANSFER, 5), .size = 4, .host = 1, CU_V2 },
    { "cuMemcpyDtoA", 4, CU_SYNC(COMMAND, TRANSFER), .size = 4, CU_V2 },
    { "cuMemcpyAtoD", 4, CU_SYNC(COMMAND, TRANSFER), .size = 4, CU_V2 },
    { "cuMemcpyAtoA", 5, CU_SYNC(COMMAND, TRANSFER), .size = 5, CU_V2 },
    { "cuMemcpyPeer", 5, CU_SYNC(COMMAND, TRANSFER), .size = 5, .since = 4000 },
    { "cuMemcpyPeerAsync", 6, CU_ASYNC(COMMAND, TRANSFER, 6), .size = 5, .since = 4000 },
    { "cuMemcpy2D", 1, CU_SYNC(COPY_2D, TRANSFER), CU_V2 },
    { "cuMemcpy2DUnaligned", 1, CU_SYNC(COPY_2D, TRANSFER), CU_V2 },
    { "cuMemcpy2DAsync", 2, CU_ASYNC(COPY_2D, TRANSFER, 2), CU_V2 },
    { "cuMemcpy3D", 1, CU_SYNC(COPY_3D, TRANSFER), CU_V2 },
    { "cuMemcpy3DAsync", 2, CU_ASYNC(COPY_3D, TRANSFER, 2), CU_V2 },
    { "cuMemcpy3DPeer", 1, CU_SYNC(COPY_3D, TRANSFER), .since = 4000 },
    { "cuMemcpy3DPeerAsync", 2, CU_ASYNC(COPY_3D, TRANSFER, 2), .since = 4000 },
    { "cuMemsetD8", 3, CU_SYNC(COMMAND, OTHER), .size = 3, CU_V2 },
    { "cuMemsetD16", 3, CU_SYNC(COMMAND, OTHER), .size = 3, .unit = 2, CU_V2 },
    { "cuMemsetD32", 3, CU_SYNC(COMMAND, OTHER), .size = 3, .unit = 4, CU_V2 },
    { "cuMemsetD8Async", 4, CU_ASYNC(COMMAND, OTHER, 4), .size = 3, .since = 3020 },
    { "cuMemsetD16Async", 4, CU_ASYNC(COMMAND, OTHER, 4), .size = 3, .unit = 2, .since = 3020 },
    { "cuMemsetD32Async", 4, CU_ASYNC(COMMAND, OTHER, 4), .size = 3, .unit = 4, .since = 3020 },
    { "cuLaunchKernel", 11, CU_ASYNC(COMMAND, KERNEL, 9), .since = 4000 },
    { "cuLaunchCooperativeKernel", 10, CU_ASYNC(COMMAND, KERNEL, 9), .since = 9000 },
    { "cuLaunchKernelEx", 4, CU_ASYNC(LAUNCH_CONFIGURED, KERNEL, 0), .since = 11060 },
    { "cuGraphLaunch", 2, CU_ASYNC(COMMAND, KERNEL, 2), .since = 10000 },
};
/* clang-format on */

enum { GPU_FUNCTION_COUNT = sizeof gpu_functions / sizeof *gpu_functions };
