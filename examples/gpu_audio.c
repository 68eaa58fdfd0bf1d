/* Doubles the volume of ten seconds of audio with OpenCL, in two ways. See docs/gpu.md.
 *
 *   gpu_audio           gives the device each period of 10 ms by itself, in a new buffer
 *   gpu_audio batched   gives it 32 periods at a time, in one buffer */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { SAMPLES = 480, PERIODS = 1024, BATCH = 32 };

static float audio[PERIODS][SAMPLES];
static cl_context context;
static cl_command_queue queue;
static cl_kernel gain;

static void check(cl_int status)
{
    if (status != CL_SUCCESS) {
        fprintf(stderr, "OpenCL error %d\n", status);
        exit(1);
    }
}

static void open_device(void)
{
    const char *source = "kernel void gain(global float *samples) { samples[get_global_id(0)] *= 2; }";
    cl_platform_id platform;
    cl_device_id device;
    cl_int status;
    check(clGetPlatformIDs(1, &platform, NULL));
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status);
    queue = clCreateCommandQueue(context, device, 0, &status);
    check(status);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
    check(status);
    check(clBuildProgram(program, 1, &device, "", NULL, NULL));
    gain = clCreateKernel(program, "gain", &status);
    check(status);
    check(clReleaseProgram(program));
}

static cl_mem new_buffer(size_t size)
{
    cl_int status;
    cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, size, NULL, &status);
    check(status);
    check(clSetKernelArg(gain, 0, sizeof(cl_mem), &buffer));
    return buffer;
}

static void amplify(cl_mem buffer, float *samples, size_t count)
{
    check(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, count * sizeof *samples, samples, 0, NULL, NULL));
    check(clEnqueueNDRangeKernel(queue, gain, 1, NULL, &count, NULL, 0, NULL, NULL));
    check(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, count * sizeof *samples, samples, 0, NULL, NULL));
    check(clFinish(queue));
}

static void process_one_by_one(void)
{
    for (size_t period = 0; period < PERIODS; period++) {
        cl_mem buffer = new_buffer(sizeof *audio);
        amplify(buffer, audio[period], SAMPLES);
        check(clReleaseMemObject(buffer));
    }
}

static void process_in_batches(void)
{
    cl_mem buffer = new_buffer(BATCH * sizeof *audio);
    for (size_t period = 0; period < PERIODS; period += BATCH)
        amplify(buffer, audio[period], (size_t)BATCH * SAMPLES);
    check(clReleaseMemObject(buffer));
}

static double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

int main(int count, char **arguments)
{
    open_device();
    for (size_t period = 0; period < PERIODS; period++)
        for (size_t i = 0; i < SAMPLES; i++)
            audio[period][i] = (float)((period + i) % 100);

    double started = seconds();
    if (count > 1 && strcmp(arguments[1], "batched") == 0)
        process_in_batches();
    else
        process_one_by_one();
    fprintf(stderr, "%.1f us for each period\n", (seconds() - started) * 1e6 / PERIODS);

    double sum = 0;
    for (size_t period = 0; period < PERIODS; period++)
        for (size_t i = 0; i < SAMPLES; i++)
            sum += audio[period][i];
    printf("sum %.0f\n", sum);
    check(clReleaseKernel(gain));
    check(clReleaseCommandQueue(queue));
    check(clReleaseContext(context));
    return 0;
}
