/* A stand-in for libcuda.so.1: the documented behaviour of a few entry points, and a real driver's habits. It
 * lists all that is live in its data, heap and mappings, reuses addresses at once, and leaks memory of its own. Device memory cannot
 * be read. The device's clock is imaginary: a byte takes 1 ns, and a kernel 1 us for each block.
 *
 * With -DMINIMAL it has nothing that a program could do without. */
#include "cuda_api.h"

#include <dlfcn.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { DEVICES = 2, BLOCK_LIMIT = 256, BLOCK_ROOM = 1 << 20, PITCH_UNIT = 512 };
enum kind { UNUSED, DEVICE, MANAGED, PINNED, ORDERED, ARRAY, PHYSICAL };

struct context {
    int device, references;
};

struct stream {
    int is_capturing;
    size_t nodes;
};

struct event {
    uint64_t time;
};

static struct block {
    address start;
    enum kind kind;
    context owner;
} *blocks;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct context primaries[DEVICES] = { { 0 }, { 1 } };
static __thread context current;
static char *arena;
static address last_mapped, own_scratch;
static volatile address listed[BLOCK_LIMIT], *mapped_list;
static _Atomic uint64_t device_clock;
static _Atomic int live_events, per_thread_calls, is_shut_down;
static void *volatile sink;

int cuInit(unsigned flags)
{
    if (!blocks) {
        blocks = calloc(BLOCK_LIMIT, sizeof *blocks);
        arena = mmap(NULL, (size_t)BLOCK_LIMIT * BLOCK_ROOM, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        mapped_list = mmap(NULL, sizeof listed, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        sink = malloc(777);
        sink = NULL;
    }
    return flags ? INVALID_VALUE : 0;
}

static int take(address *out, size_t size, enum kind kind)
{
    if (!current && kind != PHYSICAL)
        return INVALID_CONTEXT;
    if (!size || size > BLOCK_ROOM)
        return INVALID_VALUE;
    pthread_mutex_lock(&lock);
    struct block *block = blocks;
    while (block->kind)
        block++;
    *out = (address)arena + (size_t)(block - blocks) * BLOCK_ROOM;
    *block = (struct block){ *out, kind, kind == ORDERED || kind == PHYSICAL ? NULL : current };
    listed[block - blocks] = mapped_list[block - blocks] = *out;
    if (kind == PINNED || kind == MANAGED)
        mprotect((void *)*out, BLOCK_ROOM, PROT_READ | PROT_WRITE);
    pthread_mutex_unlock(&lock);
    return 0;
}

static struct block *block_around(address pointer)
{
    size_t index = (pointer - (address)arena) / BLOCK_ROOM;
    return index < BLOCK_LIMIT && blocks[index].kind ? &blocks[index] : NULL;
}

static int give(address start, unsigned kinds)
{
    if (is_shut_down)
        return DEINITIALIZED;
    pthread_mutex_lock(&lock);
    struct block *block = block_around(start);
    int is_valid = block && block->start == start && kinds & 1U << block->kind;
    if (is_valid)
        *block = (struct block){ 0 };
    pthread_mutex_unlock(&lock);
    return is_valid ? 0 : INVALID_VALUE;
}

static int end_context(context ended)
{
    for (struct block *block = blocks; block < blocks + BLOCK_LIMIT; block++)
        if (block->owner == ended)
            *block = (struct block){ 0 };
    return 0;
}

static int work(stream order, uint64_t nanoseconds)
{
    if ((address)order > PER_THREAD_FORM && order->is_capturing)
        order->nodes++;
    else
        device_clock += nanoseconds;
    return 0;
}

/* It takes device memory for itself, through its own export. */
int cuCtxSetCurrent(context chosen)
{
    current = chosen;
    if (!own_scratch && cuMemAlloc_v2(&own_scratch, 999) == 0)
        block_around(own_scratch)->owner = NULL;
    return 0;
}

int cuDeviceGet(int *out, int number) { return *out = number, 0; }
int cuDriverGetVersion(int *out) { return *out = 13000, 0; }
int cuDevicePrimaryCtxRetain(context *out, int device) { return (*out = &primaries[device])->references++, 0; }
int cuDevicePrimaryCtxRelease_v2(int device) { return --primaries[device].references ? 0 : end_context(&primaries[device]); }
int cuMemAlloc_v2(address *out, size_t size) { return take(out, size, DEVICE); }
int cuMemFree_v2(address block) { return give(block, 1 << DEVICE | 1 << MANAGED | 1 << ORDERED); }
int cuMemcpyHtoD_v2(address to, const void *from, size_t size) { return block_around(to) && from ? work(NULL, size) : INVALID_VALUE; }

#ifndef MINIMAL
int cuCtxGetCurrent(context *out) { return *out = current, 0; }
int cuCtxGetDevice(int *out) { return current ? (*out = current->device, 0) : INVALID_CONTEXT; }
int cuDeviceGetName(char *name, int size, int device) { return snprintf(name, (size_t)size, "Stand-in %d", device), 0; }
int cuCtxSynchronize(void) { return 0; }
int cuCtxDestroy_v2(context ended) { return end_context(ended), free(ended), current = NULL, 0; }
int cuDevicePrimaryCtxReset_v2(int device) { return end_context(&primaries[device]); }
int cuMemAllocManaged(address *out, size_t size, unsigned flags) { return flags ? take(out, size, MANAGED) : INVALID_VALUE; }
int cuMemHostAlloc(void **out, size_t size, unsigned flags) { return (void)flags, take((address *)out, size, PINNED); }
int cuMemAllocHost_v2(void **out, size_t size) { return cuMemHostAlloc(out, size, 0); }
int cuMemFreeHost(void *block) { return give((address)block, 1 << PINNED); }
int cuMemHostRegister_v2(void *start, size_t size, unsigned flags) { return start && size && !flags ? 0 : INVALID_VALUE; }
int cuMemHostUnregister(void *start) { return start ? 0 : INVALID_VALUE; }
int cuMemAllocAsync(address *out, size_t size, stream order) { return work(order, 0), take(out, size, ORDERED); }
int cuMemAllocAsync_ptsz(address *out, size_t size, stream order) { return per_thread_calls++, cuMemAllocAsync(out, size, order); }
int cuMemAllocFromPoolAsync(address *out, size_t size, void *pool, stream order) { return (void)pool, cuMemAllocAsync(out, size, order); }
int cuMemFreeAsync(address block, stream order) { return (void)order, cuMemFree_v2(block); }
int cuMemFreeAsync_ptsz(address block, stream order) { return per_thread_calls++, cuMemFreeAsync(block, order); }
int cuArrayCreate_v2(address *out, const struct array_2d *shape) { return take(out, shape->width, ARRAY); }
int cuArray3DCreate_v2(address *out, const struct array_3d *shape) { return take(out, shape->width, ARRAY); }
int cuMipmappedArrayCreate(address *out, const struct array_3d *shape, unsigned levels) { return take(out, shape->width * levels, ARRAY); }
int cuArrayDestroy(address array) { return give(array, 1 << ARRAY); }
int cuMemCreate(address *out, size_t size, const struct physical *properties, uint64_t flags) { return properties && !flags ? take(out, size, PHYSICAL) : INVALID_VALUE; }
int cuMemRetainAllocationHandle(address *out, void *mapped) { return *out = last_mapped, mapped ? 0 : INVALID_VALUE; }
int cuMemRelease(address handle) { return block_around(handle) ? 0 : INVALID_VALUE; }
int cuMemMap(address start, size_t size, size_t offset, address handle, uint64_t flags) { return last_mapped = handle, start && size && !offset && !flags ? 0 : INVALID_VALUE; }
int cuMemUnmap(address start, size_t size) { return start && size ? 0 : INVALID_VALUE; }
int cuMemcpyDtoHAsync_v2(void *to, address from, size_t size, stream order) { return to && block_around(from) ? work(order, size) : INVALID_VALUE; }
int cuMemcpyAsync(address to, address from, size_t size, stream order) { return to && from ? work(order, size) : INVALID_VALUE; }
int cuMemcpy2D_v2(const struct copy_2d *copy) { return work(NULL, copy->width * copy->height); }
int cuPointerGetAttribute(void *out, int attribute, address pointer) { return (void)attribute, block_around(pointer) ? (*(int *)out = ON_DEVICE, 0) : INVALID_VALUE; }
int cuLaunchHostFunc(stream order, void (*function)(void *), void *data) { return function(data), work(order, 0); }
int cuGraphAddNode_v2(void **node, void *graph, void *after, void *edges, size_t count, const int *type) { return *node = graph, after || edges || count || !type; }
int cuStreamCreate(stream *out, unsigned flags) { return (void)flags, *out = calloc(1, sizeof **out), 0; }
int cuStreamBeginCapture_v2(stream order, int mode) { return (void)mode, order->is_capturing = 1, 0; }
int cuStreamEndCapture(stream order, size_t *nodes) { return *nodes = order->nodes, order->is_capturing = 0; }
int cuStreamIsCapturing(stream order, int *out) { return *out = (address)order > PER_THREAD_FORM && order->is_capturing, 0; }
int cuStreamSynchronize(stream order) { return (void)order, 0; }
int cuEventCreate(event *out, unsigned flags) { return (void)flags, live_events++, *out = calloc(1, sizeof **out), 0; }
int cuEventRecord(event marked, stream order) { return marked->time = device_clock, work(order, 0); }
int cuEventElapsedTime(float *out, event start, event end) { return *out = (float)(end->time - start->time) / 1e6F, 0; }
int cuEventDestroy_v2(event ended) { return live_events--, free(ended), 0; }

int cuCtxCreate_v2(context *out, unsigned flags, int device)
{
    *out = current = calloc(1, sizeof *current);
    current->device = device;
    return flags ? INVALID_VALUE : 0;
}

int cuMemAllocPitch_v2(address *out, size_t *pitch, size_t width, size_t height, unsigned element)
{
    *pitch = (width + PITCH_UNIT - 1) / PITCH_UNIT * PITCH_UNIT;
    return element ? cuMemAlloc_v2(out, *pitch * height) : INVALID_VALUE;
}

int cuLaunchKernel(void *kernel, unsigned x, unsigned y, unsigned z, unsigned block_x, unsigned block_y,
                   unsigned block_z, unsigned shared, stream order, void **arguments, void **extra)
{
    /* The tests pass these, so that an argument that went astray shows. */
    if (block_x != 5 || block_y != 6 || block_z != 7 || shared != 8 || *arguments != kernel || *extra != kernel)
        return INVALID_VALUE;
    return work(order, 1000ULL * x * y * z);
}

/* Not the exported function, as a driver is free to choose. */
static int allocate_by_query(address *out, size_t size) { return take(out, size, DEVICE); }
static int allocate_32_bit(unsigned *out, unsigned size) { return *out = size, 0; }
static int release_primary_7000(int device) { return cuDevicePrimaryCtxRelease_v2(device); }
/* As if a later release had added three arguments. */
static int free_with_more(void *block, long a, long b, long c) { return a == 1 && b == 2 && c == 3 ? cuMemFreeHost(block) : INVALID_VALUE; }
static int refuse_private_table(void) { return NOT_SUPPORTED; }
#endif

int cuGetProcAddress_v2(const char *name, void **function, int version, uint64_t flags, int *found)
{
    const struct {
        const char *name;
        int since;
        void *function, *per_thread;
    } known[] = {
        { "cuInit", 2000, cuInit },
        { "cuDriverGetVersion", 2020, cuDriverGetVersion },
        { "cuGetProcAddress", 11030, cuGetProcAddress },
        { "cuGetProcAddress", 12000, cuGetProcAddress_v2 },
        { "cuMemFree", 3020, cuMemFree_v2 },
#ifdef MINIMAL
        { "cuMemAlloc", 3020, cuMemAlloc_v2 },
#else
        { "cuGetExportTable", 3000, refuse_private_table },
        { "cuMemAlloc", 2000, allocate_32_bit },
        { "cuMemAlloc", 3020, allocate_by_query },
        { "cuMemAllocAsync", 11020, cuMemAllocAsync, cuMemAllocAsync_ptsz },
        { "cuMemFreeAsync", 11020, cuMemFreeAsync, cuMemFreeAsync_ptsz },
        { "cuMemFreeHost", 13990, free_with_more },
        { "cuDevicePrimaryCtxRelease", 7000, release_primary_7000 },
#endif
    };
    *function = NULL;
    for (size_t i = 0; i < sizeof known / sizeof *known; i++)
        if (strcmp(known[i].name, name) == 0 && version >= known[i].since)
            *function = flags == PER_THREAD_FORM && known[i].per_thread ? known[i].per_thread : known[i].function;
    if (found)
        *found = !*function;
    return 0;
}

int cuGetProcAddress(const char *name, void **function, int version, uint64_t flags)
{
    cuGetProcAddress_v2(name, function, version, flags, NULL);
    return *function ? 0 : NOT_FOUND;
}

int standin_live_events(void) { return live_events; }
int standin_per_thread_calls(void) { return per_thread_calls; }
void standin_shut_down(void) { is_shut_down = 1; }

/* As a driver runs its compiler. Returns the wait status. */
int standin_run_tool(const char *how, char *const *arguments)
{
    pid_t child = 0;
    if (strcmp(how, "spawn") == 0) {
        posix_spawn(&child, arguments[0], NULL, NULL, arguments, environ);
    } else if (strcmp(how, "system") == 0) {
        char command[1000];
        snprintf(command, sizeof command, "%s %s", arguments[0], arguments[1]);
        int status = system(command);
        return sink ? -1 : status;
    } else if (!(child = fork())) {
        sink = malloc(888);
        sink = NULL;
        if (strcmp(how, "exec") == 0)
            execv(arguments[0], arguments);
        exit(0);
    }
    int status = -1;
    waitpid(child, &status, 0);
    return status;
}
