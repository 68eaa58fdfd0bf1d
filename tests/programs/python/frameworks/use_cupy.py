import sys

import cupy


def spike():
    return int(cupy.ones(256 << 20, dtype=cupy.uint8).max())


def lose():
    cupy.cuda.runtime.malloc(7000001)


kept = cupy.ones((1024, 1024), dtype="f")
print(spike(), float((kept @ kept)[0, 0]))
if sys.argv[1:]:
    lose()
