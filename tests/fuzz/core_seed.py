"""Writes a small core file with a heap that can be walked, for the fuzzer to start from."""
import struct
import sys

PAGE = 4096
DATA, HEAP, STACK = 0x400000, 0x500000, 0x7000000
ARENA = DATA + 64


def page(words):
    memory = bytearray(PAGE)
    for address, value in words.items():
        struct.pack_into("<Q", memory, address % PAGE, value)
    return bytes(memory)


def note(kind, contents):
    head = struct.pack("<III", 5, len(contents), kind) + b"CORE\0\0\0\0"
    return head + contents + bytes(-len(contents) % 4)


# A thread's cache, then five chunks of 32 bytes: held, cached, in a fast bin, and two that are lost.
chunks = [HEAP + 0x290 + 32 * number for number in range(6)]
held, cached, fast, lost, indirect, top = chunks
last_bin = ARENA + 112 + 252 * 8
data = page({DATA: held + 16, DATA + 32: HEAP, ARENA + 16: fast, ARENA + 96: top, last_bin: last_bin - 16,
             last_bin + 8: last_bin - 16, ARENA + 2160: ARENA, ARENA + 2184: PAGE})
heap = page({HEAP + 8: 0x291, HEAP + 16 + 128: cached + 16, **{chunk + 8: 0x21 for chunk in chunks},
             top + 8: HEAP + PAGE - top + 1, cached + 16: HEAP >> 12, fast + 16: HEAP >> 12,
             lost + 16: indirect + 16})
stack = page({STACK + 3000: HEAP + 16})

status = bytearray(336)
struct.pack_into("<i", status, 32, 100)
struct.pack_into("<Q", status, 112 + 19 * 8, STACK + 1024)
struct.pack_into("<Q", status, 112 + 21 * 8, STACK + 3072)
files = struct.pack("<5Q", 1, PAGE, DATA, DATA + PAGE, 1) + b"/absent\0"
notes = note(1, bytes(status)) + note(0x46494c45, files)

start = 64 + 4 * 56
segments = struct.pack("<IIQQQQQQ", 4, 0, start, 0, 0, len(notes), 0, 4) + b"".join(
    struct.pack("<IIQQQQQQ", 1, 6, start + len(notes) + number * PAGE, address, 0, PAGE, PAGE, PAGE)
    for number, address in enumerate((DATA, HEAP, STACK)))
header = struct.pack("<16sHHIQQQIHHHHHH", b"\x7fELF\2\1\1", 4, 62, 1, 0, 64, 0, 0, 64, 56, 4, 0, 0, 0)
sys.stdout.buffer.write(header + segments + notes + data + heap + stack)
