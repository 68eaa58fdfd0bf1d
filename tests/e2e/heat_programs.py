"""Builds and records the programs whose heat is known."""
import functools
import subprocess

from harness import MEMLOUPE, ROOT
from scenarios import built

BOARD = str(ROOT / "bench" / "workloads" / "board.c")
BOARD_CACHE = "16K,4,32"


@functools.lru_cache(maxsize=None)
def exact_flags():
    return tuple(subprocess.check_output([MEMLOUPE, "cflags"], text=True).split())


def record_exact(work, source, *arguments, cache=BOARD_CACHE, compiler=None):
    program = built(source, "-O2", "-Werror", *exact_flags(), compiler=compiler)
    return work.record(program, *arguments, flags=["--heat", "--cache", cache], check=True)


def by_name(rows):
    """Heap sites go by their types, which differ in these programs."""
    return {row["type"] or row["object"]: row for row in reversed(rows)}
