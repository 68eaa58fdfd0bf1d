"""The fixed cost of a run, which is all that a suite of short tests sees, against Valgrind's."""
from __future__ import annotations

import os
import re
import shutil
from statistics import median

from measure import Failure, run
from pairs import Spread
from subjects import MEMLOUPE_VALGRIND, Bench
from tables import Target, print_table, progress

LEAKING_TESTS = 100


def measure_startup(bench: Bench) -> list[Target]:
    progress("/bin/true")
    commands = {"native": ["/bin/true"], "memloupe run": bench.under("memloupe", ["/bin/true"]),
                "memloupe-valgrind": [MEMLOUPE_VALGRIND, "/bin/true"], "valgrind": ["valgrind", "/bin/true"]}
    rounds = [{name: run(command, bench.folder).wall for name, command in commands.items()}
              for _ in range(3 * bench.repeats)]
    print_table("/bin/true", ["Tool", "Wall time, in ms"],
                [[name, f"{Spread.of(times[name] * 1000 for times in rounds):.1f}"] for name in commands])
    return [Target(f"/bin/true: {name} over Valgrind",
                   median(times[name] / times["valgrind"] for times in rounds), 1 / 20)
            for name in ("memloupe run", "memloupe-valgrind")]


def time_memcheck(bench: Bench, checker: str) -> float:
    """Starts with an empty cache of names, as a fresh CI machine does."""
    progress(f"CTest suite under {checker}")
    cache = bench.folder / "suite-cache"
    shutil.rmtree(cache, ignore_errors=True)
    result = run(["env", f"MEMLOUPE_CACHE_DIR={cache}", "ctest", "-j1", "-T", "memcheck", "--overwrite",
                  f"MemoryCheckCommand={checker}"], bench.folder / "suite-build")
    defects = re.findall(r"^(\w[\w ]*) - (\d+)$", result.output.rpartition("checking results:")[2], re.M)
    if defects != [("Memory Leak", str(LEAKING_TESTS))]:
        raise Failure(f"{checker} found {defects}, not {LEAKING_TESTS} leaks")
    return result.wall


def measure_ctest(bench: Bench) -> list[Target]:
    valgrind = shutil.which("valgrind")
    if not valgrind:
        raise Failure("Valgrind is not installed")
    progress("building the CTest suite")
    run(["cmake", "-G", "Ninja", "-S", "suite", "-B", "suite-build"], bench.folder)
    run(["cmake", "--build", "suite-build", "-j", str(os.cpu_count())], bench.folder)

    native = run(["ctest", "-j1"], bench.folder / "suite-build").wall
    ours = median(time_memcheck(bench, MEMLOUPE_VALGRIND) for _ in range(bench.repeats))
    theirs = time_memcheck(bench, valgrind)  # Too slow to repeat.
    print_table("CTest, 200 short tests, half of them leaking", ["Checker", "Wall time", "Speed-up"],
                [[name, f"{time:.2f} s", f"{theirs / time:.1f}×"]
                 for name, time in (("none", native), ("memloupe-valgrind", ours), ("valgrind", theirs))])
    return [Target("CTest suite: memloupe-valgrind over Valgrind", ours / theirs, 1 / 30)]
