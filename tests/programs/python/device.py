"""Loses one buffer on an OpenCL device, and frees another."""
import ctypes

import pyopencl


def lose(context):
    buffer = pyopencl.Buffer(context, pyopencl.mem_flags.READ_WRITE, 70001)
    ctypes.CDLL("libOpenCL.so.1").clRetainMemObject(ctypes.c_void_p(buffer.int_ptr))


def use(context):
    pyopencl.Buffer(context, pyopencl.mem_flags.READ_WRITE, 70002)


def main():
    context = pyopencl.Context(pyopencl.get_platforms()[0].get_devices())
    lose(context)
    use(context)


main()
