"""What a program pays when it is static or has its allocator linked in, over what its dynamic build pays
under memloupe; and how long attaching pauses a busy one."""
from __future__ import annotations

import platform
import re
import subprocess
from dataclasses import dataclass
from functools import partial

from measure import Failure, run
from pairs import Spread, run_pairs
from subjects import MEMLOUPE, RECORDING, Bench
from tables import Target, print_table, progress

LIMIT = 1.1
LONGEST_PAUSE = 50  # Milliseconds.


@dataclass(frozen=True)
class Comparison:
    name: str
    dynamic: tuple[str, ...]  # Flags of the linker.
    linked: tuple[str, ...]


COMPARISONS = [
    Comparison("jemalloc linked in", ("-ljemalloc",), ("-l:libjemalloc_pic.a", "-lm")),
    Comparison("static glibc", (), ("-static",)),
]
# The second does nothing but call malloc and free, so it shows the worst case.
PROGRAMS = {"churn": ("g++", "churn.cpp"), "calls": ("gcc", "calls.c")}


def measure_build(bench: Bench, program: str) -> tuple[float, int]:
    """The wall time under memloupe, and the number of allocations that it has seen."""
    wall = run(bench.under("memloupe", [f"./{program}", "1"]), bench.folder).wall
    return wall, bench.ask_recording("SELECT sum(allocations) FROM sites")


def compare(bench: Bench, comparison: Comparison, compiler: str, source: str) -> Spread:
    for output, flags in ("dynamic", comparison.dynamic), ("linked", comparison.linked):
        run([compiler, "-O2", "-g", "-pthread", source, "-o", output, *flags], bench.folder)
    pairs = run_pairs(bench.repeats, partial(measure_build, bench, "dynamic"),
                      partial(measure_build, bench, "linked"))
    if any(linked[1] < 0.99 * dynamic[1] for dynamic, linked in pairs):
        raise Failure(f"{comparison.name}: some allocations of {source} were not seen")
    return Spread.of(linked[0] / dynamic[0] for dynamic, linked in pairs)


def measure_pause(bench: Bench) -> Target:
    progress("attaching")
    pauses = []
    with subprocess.Popen([bench.compile("calls.c"), "2", "forever"], cwd=bench.folder) as program:
        try:
            for _ in range(4 * bench.repeats):
                command = [MEMLOUPE, "attach", str(program.pid), "--for", "0.01", "-o", RECORDING]
                said = subprocess.run(command, cwd=bench.folder, capture_output=True, text=True).stderr
                pause = re.search(r"paused for ([\d.]+) ms", said)
                if not pause or program.poll() is not None:
                    raise Failure(f"attaching has failed:\n{said}")
                pauses.append(float(pause[1]))
        finally:
            program.kill()
    print_table("Attaching to two threads that only allocate", ["Figure", "Median", "Longest"],
                [["Pause in ms", f"{Spread.of(pauses):.1f}", f"{max(pauses):.1f}"]])
    return Target(f"Longest pause of attach, over {LONGEST_PAUSE} ms", max(pauses) / LONGEST_PAUSE, 1)


def measure_reach(bench: Bench) -> list[Target]:
    if platform.machine() != "x86_64":
        return []
    rows, targets = [], []
    for comparison in COMPARISONS:
        progress(comparison.name)
        ratios = [compare(bench, comparison, *program) for program in PROGRAMS.values()]
        rows.append([comparison.name, *(f"{ratio:.2f}" for ratio in ratios)])
        targets.append(Target(f"Wall time, {comparison.name}, over the dynamic build",
                              max(ratio.median for ratio in ratios), LIMIT))
    print_table("Time under memloupe, over that of the dynamic build", ["Build", *PROGRAMS], rows)
    return [*targets, measure_pause(bench)]
