/* Repeats one pattern of calls to the drivers of gpu_driver.c, and prints the nanoseconds for each call. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

uintptr_t clCreateCommandQueue(uintptr_t context, uintptr_t device, uint64_t properties, int *status);
uintptr_t clCreateBuffer(uintptr_t context, uint64_t flags, size_t size, void *host, int *status);
int clReleaseMemObject(uintptr_t buffer), clReleaseEvent(uintptr_t event);
int clFinish(uintptr_t queue), clReleaseCommandQueue(uintptr_t queue);
int clEnqueueWriteBuffer(uintptr_t queue, uintptr_t buffer, unsigned blocking, size_t offset, size_t size,
                         const void *data, unsigned waits, const void *wait_list, uintptr_t *event);
int cuMemAlloc_v2(uintptr_t *block, size_t size), cuMemFree_v2(uintptr_t block);

enum { ROUNDS = 500000, CALLS_PER_ROUND = 2 };

static uintptr_t queue;

static void cuda_memory(void)
{
    uintptr_t block;
    cuMemAlloc_v2(&block, 1920);
    cuMemFree_v2(block);
}

static void opencl_memory(void)
{
    clReleaseMemObject(clCreateBuffer(8, 0, 1920, NULL, NULL));
}

static void opencl_events(void)
{
    uintptr_t event;
    clEnqueueWriteBuffer(queue, 8, 0, 0, 1920, "", 0, NULL, &event);
    clReleaseEvent(event);
}

static void opencl_commands(void)
{
    clEnqueueWriteBuffer(queue, 8, 0, 0, 1920, "", 0, NULL, NULL);
    clFinish(queue);
}

static double cpu_time(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

int main(int count, char **arguments)
{
    const char *name = arguments[count - 1];
    void (*round)(void) = !strcmp(name, "cuda-memory")     ? cuda_memory
                          : !strcmp(name, "opencl-memory") ? opencl_memory
                          : !strcmp(name, "opencl-events") ? opencl_events
                                                           : opencl_commands;
    queue = clCreateCommandQueue(8, 8, 0, NULL);
    double started = cpu_time();
    for (int i = 0; i < ROUNDS; i++)
        round();
    printf("%f %d\n", (cpu_time() - started) / ROUNDS / CALLS_PER_ROUND, ROUNDS);
    return clReleaseCommandQueue(queue);
}
