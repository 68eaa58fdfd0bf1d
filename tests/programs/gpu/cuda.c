/* Scenarios for the stand-in CUDA driver. What each loses has a size of its own. */
#include "../runtime/scenario.h"
#include "cuda_api.h"

#include <dlfcn.h>
#include <memloupe.h>
#include <pthread.h>

#define OK(call) CHECK((call) == 0)

typedef int (*allocator)(address *, size_t);

static context primary;
static address block;
static volatile address kept;

KEEP static void start(void)
{
    OK(cuInit(0));
    OK(cuDevicePrimaryCtxRetain(&primary, 0));
    OK(cuCtxSetCurrent(primary));
}

KEEP static void forget(void)
{
    block = 0;
    scrub();
}

KEEP static void lose_device(allocator allocate, size_t size)
{
    OK(allocate(&block, size));
    forget();
}

SCENARIO(every_way_in)
{
    int (*query)(const char *, void **, int, uint64_t, int *) = dlsym(RTLD_DEFAULT, "cuGetProcAddress_v2");
    int (*old_query)(const char *, void **, int, uint64_t);
    void *function;
    start();
    lose_device(cuMemAlloc_v2, 101);
    lose_device(dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuMemAlloc_v2"), 102);
    lose_device(dlsym(RTLD_NEXT, "cuMemAlloc_v2"), 103);
    /* As CUDA's runtime does, it asks for the function that it is asking. */
    OK(query("cuGetProcAddress", (void **)&old_query, 11030, 0, NULL));
    OK(query("cuGetProcAddress", (void **)&query, 12000, 0, NULL));
    OK(query("cuMemAlloc", &function, 3020, 0, NULL));
    lose_device(function, 104);
    OK(old_query("cuMemAlloc", &function, 11040, 0));
    lose_device(function, 105);
    OK(query("", &function, 0, 0, NULL));
    CHECK(!function);
    OK(cuMemAlloc_v2(&block, 5000));
    OK(query("cuMemFree", &function, 13000, PER_THREAD_FORM, NULL));
    OK(((int (*)(address))function)(block));
    OK(cuMemAlloc_v2(&block, 6000));
    OK(cuMemcpyHtoD_v2(block, "x", 1));
    OK(cuMemFree_v2(block));
    forget();
}

#ifndef MINIMAL
SCENARIO(versions_and_forms)
{
    int (*allocate_32_bit)(unsigned *, unsigned);
    int (*allocate[2])(address *, size_t, stream);
    int (*release)(address, stream);
    unsigned narrow;
    start();
    OK(cuGetProcAddress("cuMemAlloc", (void **)&allocate_32_bit, 3010, 0));
    OK(allocate_32_bit(&narrow, 7));
    OK(cuGetProcAddress("cuMemAllocAsync", (void **)&allocate[0], 12040, 1));
    OK(cuGetProcAddress("cuMemAllocAsync", (void **)&allocate[1], 11020, PER_THREAD_FORM));
    OK(cuGetProcAddress("cuMemFreeAsync", (void **)&release, 11020, PER_THREAD_FORM));
    OK(allocate[0](&block, 201, NULL));
    CHECK(standin_per_thread_calls() == 0);
    OK(allocate[1](&block, 202, NULL));
    OK(allocate[1](&block, 5000, NULL));
    OK(release(block, NULL));
    CHECK(standin_per_thread_calls() == 3);
    forget();
}

SCENARIO(every_kind)
{
    size_t pitch;
    start();
    for (int is_freed = 1; is_freed >= 0; is_freed--) {
        OK(cuMemAllocPitch_v2(&block, &pitch, 600, 3, 4));
        OK(is_freed && cuMemFree_v2(block));
        OK(cuMemAllocManaged(&block, 301, 1));
        OK(is_freed && cuMemFree_v2(block));
        OK(cuMemHostAlloc((void **)&block, 302, 0));
        OK(is_freed && cuMemFreeHost((void *)block));
        OK(cuMemAllocHost_v2((void **)&block, 303));
        OK(is_freed && cuMemFreeHost((void *)block));
        OK(cuMemAllocAsync(&block, 304, NULL));
        OK(is_freed && cuMemFree_v2(block));
        OK(cuMemAllocFromPoolAsync(&block, 305, NULL, NULL));
        OK(is_freed && cuMemFreeAsync(block, NULL));
        OK(cuArrayCreate_v2(&block, &(struct array_2d){ 10, 5, FORMAT_FLOAT, 2 }));
        OK(is_freed && cuArrayDestroy(block));
        OK(cuArray3DCreate_v2(&block, &(struct array_3d){ 10, 5, 3, FORMAT_UINT8, 4, 0 }));
        OK(is_freed && cuArrayDestroy(block));
    }
    OK(cuMipmappedArrayCreate(&block, &(struct array_3d){ 8, 4, 2, FORMAT_UINT8, 1, LAYERED }, 9));
    forget();
}

SCENARIO(virtual_memory)
{
    const struct physical on_second = { .type = 1, .location_type = 1, .location = 1 };
    const address range = 0x7000000000;
    address handles[2];
    start();
    for (int i = 0; i < 2; i++) {
        OK(cuMemCreate(&handles[i], 4096, &on_second, 0));
        OK(cuMemMap(range + 8192 * i, 4096, 0, handles[i], 0));
        OK(cuMemRelease(handles[i]));
    }
    OK(cuMemUnmap(range, 3 * 4096));
    OK(cuMemCreate(&block, 401, &on_second, 0));
    OK(cuMemMap(range, 401, 0, block, 0));
    OK(cuMemRetainAllocationHandle(&block, (void *)range));
    OK(cuMemRelease(block));
    OK(cuMemUnmap(range, 401));
    OK(cuMemCreate(&block, 402, &on_second, 0));
    OK(cuMemMap(kept = range, 402, 0, block, 0));
    OK(cuMemRelease(block));
    forget();
}

SCENARIO(contexts_end)
{
    context second;
    address ordered;
    start();
    lose_device(cuMemAlloc_v2, 501);
    OK(cuMemAllocAsync(&ordered, 5000, NULL));
    OK(cuDevicePrimaryCtxReset_v2(0));
    OK(cuMemFree_v2(ordered));
    /* This gets the lost block's address. */
    OK(cuMemAlloc_v2(&block, 100));
    OK(cuMemFree_v2(block));
    OK(cuCtxCreate_v2(&second, 0, 1));
    lose_device(cuMemAlloc_v2, 502);
    OK(cuCtxDestroy_v2(second));
    OK(cuCtxSetCurrent(primary));
    lose_device(cuMemAlloc_v2, 503);
    OK(cuDevicePrimaryCtxRelease_v2(0));
}

SCENARIO(failed_calls)
{
    address late;
    start();
    CHECK(cuMemAlloc_v2(&block, (size_t)1 << 40) == INVALID_VALUE);
    OK(cuMemAlloc_v2(&late, 5000));
    OK(cuMemHostAlloc((void **)&block, 601, 0));
    CHECK(cuMemFree_v2(block) == INVALID_VALUE);
    standin_shut_down();
    CHECK(cuMemFree_v2(late) == DEINITIALIZED);
    forget();
}

SCENARIO(holders)
{
    start();
    OK(cuMemAlloc_v2(&block, 701));
    kept = block + 100;
    sink = malloc(24);
    OK(cuMemAlloc_v2(sink, 702));
    sink = NULL;
    OK(cuMemAlloc_v2(&block, 703));
    memloupe_ignore((void *)block);
    OK(cuMemAlloc_v2(&block, 704));
    memloupe_name_type((void *)block, "samples");
    forget();
}

SCENARIO(check_midway)
{
    start();
    OK(cuMemAlloc_v2(&block, 5000));
    scrub();
    printf("%d\n", (int)memloupe_check_leaks());
    OK(cuMemFree_v2(block));
}

KEEP static void lose_in_callback(void *data)
{
    (void)data;
    lose(801);
}

SCENARIO(callback)
{
    start();
    OK(cuLaunchHostFunc(NULL, lose_in_callback, NULL));
    /* As after a tail call, no frame of the program's is left. */
    OK(cuLaunchHostFunc(NULL, (void (*)(void *))(void *)strdup, "a text of 21 letters."));
    scrub();
}

SCENARIO(tool)
{
    lose(901);
}

SCENARIO(tools_of_the_driver)
{
    start();
    const char *const ways[] = { "spawn", "system", "exec", "fork" };
    for (int i = 0; i < 4; i++)
        OK(standin_run_tool(ways[i], (char *[]){ program_path, "tool", NULL }));
}

SCENARIO(own_child)
{
    start();
    OK(cuMemAlloc_v2(&block, 5000));
    pid_t child = fork();
    if (!child) {
        lose(902);
        exit(0);
    }
    status_of(child);
    OK(cuMemFree_v2(block));
}

static address mailbox[4];

static void *trade(void *index)
{
    OK(cuCtxSetCurrent(primary));
    for (int round = 0; round < 5000; round++) {
        address fresh;
        OK(cuMemAlloc_v2(&fresh, 100));
        fresh = __atomic_exchange_n(&mailbox[((size_t)index + round) % 4], fresh, __ATOMIC_SEQ_CST);
        OK(fresh && cuMemFree_v2(fresh));
    }
    return NULL;
}

SCENARIO(threads)
{
    pthread_t traders[4];
    start();
    for (size_t i = 0; i < 4; i++)
        OK(pthread_create(&traders[i], NULL, trade, (void *)i));
    for (size_t i = 0; i < 4; i++)
        OK(pthread_join(traders[i], NULL));
    for (size_t i = 0; i < 4; i++)
        OK(cuMemFree_v2(mailbox[i]));
}

KEEP static void launch(unsigned blocks, stream order)
{
    void *kernel = launch;
    OK(cuLaunchKernel(kernel, blocks, 1, 1, 5, 6, 7, 8, order, &kernel, &kernel));
}

SCENARIO(commands)
{
    static char pageable[2000], registered[3000];
    void *pinned;
    stream order;
    size_t nodes;
    start();
    OK(cuStreamCreate(&order, 0));
    OK(cuMemHostAlloc(&pinned, 64 << 10, 0));
    OK(cuMemHostRegister_v2(registered, sizeof registered, 0));
    for (int round = 0; round < 100; round++) {
        OK(cuMemAlloc_v2(&block, 64 << 10));
        OK(cuMemcpyHtoD_v2(block, pageable, sizeof pageable));
        OK(cuMemcpyAsync(block, (address)(round % 2 ? pageable : registered), 1000, order));
        OK(cuMemcpy2D_v2(&(struct copy_2d){ .from_type = ON_HOST, .from_host = pinned, .to_type = ON_DEVICE,
                                            .to_device = block, .width = 1024, .height = 32 }));
        launch(round == 0 ? 9000 : round > 97 ? 500 : 40, order);
        OK(cuMemcpyDtoHAsync_v2(pinned, block, 64 << 10, order));
        OK(cuStreamSynchronize(order));
        OK(cuMemFree_v2(block));
    }
    OK(cuStreamBeginCapture_v2(order, 0));
    launch(1, order);
    OK(cuMemAllocAsync(&block, 5000, order));
    OK(cuStreamEndCapture(order, &nodes));
    OK(cuMemHostUnregister(registered));
    OK(cuMemFreeHost(pinned));
    printf("%zu nodes, %d events\n", nodes, standin_live_events());
}

SCENARIO(allocate_in_graph)
{
    stream order;
    size_t nodes;
    start();
    OK(cuStreamCreate(&order, 0));
    OK(cuStreamBeginCapture_v2(order, 0));
    OK(cuMemAllocAsync(&block, 5000, order));
    OK(cuStreamEndCapture(order, &nodes));
    OK(cuMemAlloc_v2(&block, 100));
    OK(cuMemFree_v2(block));
}

SCENARIO(add_node)
{
    void *node;
    start();
    OK(cuGraphAddNode_v2(&node, NULL, NULL, NULL, 0, &(int){ atoi(getenv("NODE_TYPE")) }));
    OK(cuMemAlloc_v2(&block, 100));
    OK(cuMemFree_v2(block));
}

SCENARIO(more_arguments)
{
    void *pinned, *function;
    start();
    OK(cuMemHostAlloc(&pinned, 100, 0));
    OK(cuGetProcAddress_v2("cuMemFreeHost", &function, 13990, 0, NULL));
    OK(((int (*)(void *, long, long, long))function)(pinned, 1, 2, 3));
}

SCENARIO(pinned_holders)
{
    start();
    OK(cuMemHostAlloc((void **)&block, 64, 0));
    *(void **)block = malloc(1101);
    kept = block;
    OK(cuMemHostAlloc((void **)&block, 65, 0));
    *(void **)block = malloc(1102);
    forget();
}

SCENARIO(only_initialise)
{
    OK(cuInit(0));
}
#endif

MAIN
