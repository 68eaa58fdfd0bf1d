/* Sends video frames to an OpenCL device, and leaks some of them. See docs/walkthroughs/gpu-leak.md. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdbool.h>
#include <stdio.h>

static unsigned char pixels[640 * 480];

static bool send_frame(cl_context context, cl_command_queue queue, bool is_blank)
{
    cl_mem frame = clCreateBuffer(context, CL_MEM_READ_ONLY, sizeof pixels, NULL, NULL);
    if (is_blank)
        return false;
    cl_int status = clEnqueueWriteBuffer(queue, frame, CL_TRUE, 0, sizeof pixels, pixels, 0, NULL, NULL);
    clReleaseMemObject(frame);
    return status == CL_SUCCESS;
}

int main(void)
{
    cl_platform_id platform;
    cl_device_id device;
    if (clGetPlatformIDs(1, &platform, NULL) != CL_SUCCESS ||
        clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL) != CL_SUCCESS) {
        fputs("There is no OpenCL device.\n", stderr);
        return 1;
    }
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    int sent = 0;
    for (int number = 0; number < 100; number++)
        sent += send_frame(context, queue, number % 10 == 0);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    printf("Sent %d frames\n", sent);
    return 0;
}
