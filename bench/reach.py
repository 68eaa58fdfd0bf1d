"""What a program pays when its allocator is linked in, over what its dynamic build pays under memloupe."""
from __future__ import annotations

import platform
from dataclasses import dataclass
from functools import partial

from measure import Failure, run
from pairs import Spread, run_pairs
from subjects import Bench
from tables import Target, print_table, progress

LIMIT = 1.1


@dataclass(frozen=True)
class Comparison:
    name: str
    dynamic: tuple[str, ...]  # Flags of the linker.
    linked: tuple[str, ...]


COMPARISONS = [
    Comparison("jemalloc linked in", ("-ljemalloc",), ("-l:libjemalloc_pic.a", "-lm")),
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
    return targets
