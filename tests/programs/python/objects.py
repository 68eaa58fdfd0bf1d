"""Holds many small objects, and buffers that look like objects, until it ends without shutting down."""
import ctypes
import gc
import os
import sys

COUNT = 20000


class Order:
    def __init__(self, number):
        self.number = number


class Point:
    __slots__ = "x", "y"


def strings():
    return [f"{number:040}" for number in range(COUNT)]


def orders():
    return [Order(None) for _ in range(COUNT)]


def mixed():
    return [kind() for _ in range(COUNT) for kind in (Point, set, object)]


def dropped(number):
    return len([(number, number), {}, float(number)])


def recycled():
    """What it keeps would come from the free lists that the call has just filled."""
    return [dropped(number) and [(number, number), {}, float(number)] for number in range(COUNT)]


def nested():
    """Freeing it needs a stack as deep, unless Python defers that."""
    nest = None
    for _ in range(40000):
        nest = [({0: nest},)]


def large():
    return bytes(30_000_000)


def renamed():
    """Each class takes the address of the one before."""
    for name in "First", "Second", "Third":
        kind = type(name, (), {})
        for _ in range(100):
            kind()
        del kind
        gc.collect()


def forgeries():
    """Each buffer is a copy of a complex number, which nothing else here makes, and has its size."""
    model = 1j
    image = ctypes.string_at(id(model), sys.getsizeof(model) - 1)
    whole = bytearray(image)
    return [(bytearray(image), whole[:], ctypes.create_string_buffer(image)) for _ in range(100)]


def address():
    """Only an integer has it."""
    malloc = ctypes.CDLL(None).malloc
    malloc.restype = ctypes.c_void_p
    return malloc(54321)


renamed()
nested()
kept = [strings(), recycled(), orders(), mixed(), forgeries(), address(), large()]
print(sys.getsizeof(kept[0][0]), flush=True)
os._exit(0)
