"""Prints a size and then Python's own stack, innermost first, for each allocation that is to be found.

The answers are model-labelled: only the block of 7000001 bytes is a leak.
"""
import asyncio
import ctypes
import sys
import threading

import numpy

libc = ctypes.CDLL(None)
libc.malloc.argtypes = [ctypes.c_size_t]
libc.malloc.restype = ctypes.c_void_p
libc.free.argtypes = [ctypes.c_void_p]


def expect(size):
    """Prints the caller's stack. Call it on the line that allocates."""
    frame, stack = sys._getframe(1), []
    while frame:
        stack.append(f"{frame.f_code.co_name}:{frame.f_lineno}")
        frame = frame.f_back
    print(size, *stack)
    return size


def array():
    return numpy.empty(expect(8000008), dtype=numpy.uint8)


def lose():
    # Returned as a double, so that no copy of the address is kept in a Python object.
    malloc = ctypes.CDLL(None).malloc
    malloc.restype = ctypes.c_double
    malloc(expect(7000001))
    libc.free(libc.malloc(expect(7000002)))


def generate():
    yield libc.malloc(expect(7000003))


class Buffer:
    def __init__(self, wanted):
        if wanted:
            libc.free(libc.malloc(expect(7000004)))


@ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
def compare(left, right):
    libc.free(libc.malloc(expect(7000005)))
    return 0


def worker():
    libc.free(libc.malloc(expect(7000006)))


async def wait():
    await asyncio.sleep(0)
    libc.free(libc.malloc(expect(7000007)))


def größe():
    try:
        raise KeyError
    except KeyError:
        return [
            libc.free(libc.malloc(expect(7000008)))
            for _ in range(1)]


def main():
    lose()
    array()
    for block in generate():
        libc.free(block)
    for i in range(200):
        Buffer(i == 199)
    libc.qsort((ctypes.c_int * 2)(), 2, 4, compare)
    thread = threading.Thread(target=worker)
    thread.start()
    thread.join()
    asyncio.run(wait())
    größe()
    exec("pass\n" + "\n" * 5000 + "x = 0\n" * 200 + "libc.free(libc.malloc(expect(7000009)))")
    for i in range(20):
        source = "\n" * i + f"def made{i:02}(): libc.free(libc.malloc(expect({7100000 + i})))\nmade{i:02}()"
        exec(compile(source, "<made>", "exec"), globals(), {})


main()
