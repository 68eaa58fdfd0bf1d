"""Steps whose cost should not follow the size of the process, each at one and at ten times a size."""
from __future__ import annotations

from statistics import median

from measure import Failure
from scaling import differences, run_both_ways
from subjects import Bench
from tables import Target, print_table

CHILDREN = 40
PARENTS = {"blocks": 200_000, "stacks": 50_000}
MAPPINGS = 3000  # Ten times as many, and their gaps, stay under the kernel's default limit.


def time_step(bench: Bench, what: str, count: int) -> tuple[float, float]:
    """The seconds that it takes alone, and those that memloupe adds."""
    alone, under = ([float(result.output) for result in runs]
                    for runs in run_both_ways(bench, [bench.compile("tenfold.c"), what, str(count)]))
    return median(alone), differences(alone, under).median


def measure_large_parents(bench: Bench) -> list[Target]:
    rows, targets = [], []
    for what, least in PARENTS.items():
        costs = []
        for count in least, 10 * least:
            alone, added = time_step(bench, what, count)
            if bench.ask_recording("SELECT sum(bytes) FROM leaks WHERE kind != 'reachable'") != 77 * CHILDREN:
                raise Failure(f"the children of a parent with {count} {what} have wrong verdicts")
            costs.append((alone, added))
            rows.append([f"{count:,} {what}", f"{alone * 1e3:.2f}", f"{added * 1e3:.2f}"])
        kernels, ours = (large - small for small, large in zip(*costs))
        targets.append(Target(f"Ten times the parent's {what}: what a child gains in cost from memloupe, "
                              "over what it gains natively", max(ours, 0) / kernels, 1))
    print_table("A child of a large parent that keeps two blocks and loses one, in ms",
                ["Parent", "Native", "Added"], rows)
    return targets


def measure_mappings(bench: Bench) -> list[Target]:
    rows, costs = [], []
    for count in MAPPINGS, 10 * MAPPINGS:
        alone, added = time_step(bench, "mappings", count)
        if bench.ask_recording("SELECT sum(size) FROM regions WHERE kind = 'mmap'") < count * 4096:
            raise Failure("memloupe did not see every mapping")
        costs.append(added)
        rows.append([f"{count:,}", f"{alone * 1e6:.2f}", f"{added * 1e6:.2f}"])
    print_table("A call to mmap, in µs", ["Mappings", "Native", "Added"], rows)
    return [Target("Added to mmap: growth with ten times the mappings", costs[1] / costs[0], 2)]
