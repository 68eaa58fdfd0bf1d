/* The part of CUDA's driver API that the stand-in implements, so that no toolkit is needed. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef uintptr_t address;
typedef struct context *context;
typedef struct stream *stream;
typedef struct event *event;

enum { INVALID_VALUE = 1, DEINITIALIZED = 4, INVALID_CONTEXT = 201, NOT_FOUND = 500, NOT_SUPPORTED = 801 };
enum { PER_THREAD_FORM = 2, FORMAT_FLOAT = 0x20, FORMAT_UINT8 = 0x01, LAYERED = 1, ON_HOST = 1, ON_DEVICE = 2 };

struct array_2d {
    size_t width, height;
    unsigned format, channels;
};

struct array_3d {
    size_t width, height, depth;
    unsigned format, channels, flags;
};

struct physical {
    int type, handle_types, location_type, location;
    void *rest[2];
};

struct copy_2d {
    size_t from_x, from_y;
    int from_type;
    const void *from_host;
    address from_device;
    void *from_array;
    size_t from_pitch, to_x, to_y;
    int to_type;
    void *to_host;
    address to_device;
    void *to_array;
    size_t to_pitch, width, height;
};

int cuInit(unsigned flags);
int cuGetProcAddress(const char *name, void **function, int version, uint64_t flags);
int cuGetProcAddress_v2(const char *name, void **function, int version, uint64_t flags, int *found);
int cuCtxCreate_v2(context *out, unsigned flags, int device);
int cuCtxDestroy_v2(context ended);
int cuCtxSetCurrent(context chosen);
int cuCtxSynchronize(void);
int cuDevicePrimaryCtxRetain(context *out, int device);
int cuDevicePrimaryCtxRelease_v2(int device);
int cuDevicePrimaryCtxReset_v2(int device);
int cuMemAlloc_v2(address *out, size_t size);
int cuMemAllocPitch_v2(address *out, size_t *pitch, size_t width, size_t height, unsigned element);
int cuMemAllocManaged(address *out, size_t size, unsigned flags);
int cuMemAllocAsync(address *out, size_t size, stream order);
int cuMemAllocFromPoolAsync(address *out, size_t size, void *pool, stream order);
int cuMemFree_v2(address block);
int cuMemFreeAsync(address block, stream order);
int cuMemHostAlloc(void **out, size_t size, unsigned flags);
int cuMemAllocHost_v2(void **out, size_t size);
int cuMemFreeHost(void *block);
int cuMemHostRegister_v2(void *start, size_t size, unsigned flags);
int cuMemHostUnregister(void *start);
int cuArrayCreate_v2(address *out, const struct array_2d *shape);
int cuArray3DCreate_v2(address *out, const struct array_3d *shape);
int cuArrayDestroy(address array);
int cuMipmappedArrayCreate(address *out, const struct array_3d *shape, unsigned levels);
int cuMemCreate(address *out, size_t size, const struct physical *properties, uint64_t flags);
int cuMemRetainAllocationHandle(address *out, void *mapped);
int cuMemRelease(address handle);
int cuMemMap(address start, size_t size, size_t offset, address handle, uint64_t flags);
int cuMemUnmap(address start, size_t size);
int cuMemcpyHtoD_v2(address to, const void *from, size_t size);
int cuMemcpyDtoHAsync_v2(void *to, address from, size_t size, stream order);
int cuMemcpyAsync(address to, address from, size_t size, stream order);
int cuMemcpy2D_v2(const struct copy_2d *copy);
int cuLaunchKernel(void *kernel, unsigned x, unsigned y, unsigned z, unsigned block_x, unsigned block_y,
                   unsigned block_z, unsigned shared, stream order, void **arguments, void **extra);
int cuGraphAddNode_v2(void **node, void *graph, void *after, void *edges, size_t count, const int *type);
int cuLaunchHostFunc(stream order, void (*function)(void *), void *data);
int cuStreamCreate(stream *out, unsigned flags);
int cuStreamBeginCapture_v2(stream order, int mode);
int cuStreamEndCapture(stream order, size_t *nodes);
int cuStreamSynchronize(stream order);

/* The stand-in's own. */
int standin_live_events(void);
int standin_per_thread_calls(void);
void standin_shut_down(void);
int standin_run_tool(const char *how, char *const *arguments);
