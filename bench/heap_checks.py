"""What real programs pay in Valgrind mode, where their reads and writes are checked."""
from __future__ import annotations

import re
from functools import partial
from statistics import geometric_mean, median

from measure import Failure, PeakMemory, run
from pairs import Spread, run_pairs
from subjects import MEMLOUPE_VALGRIND, Bench
from tables import Target, mebibytes, print_table, progress

LOG = "profile.log"


def measure_run(bench: Bench, name: str, checker: list[str]) -> tuple[float, int, str]:
    """The wall time, the peak memory and the output."""
    workload = bench.prepare(name)
    memory = PeakMemory(bench.folder)
    result = run(memory.wrap(["env", *workload.environment, *checker, *workload.command]), bench.folder)
    return result.wall, memory.read(), result.output


def guarded_share(bench: Bench, name: str) -> str:
    log = (bench.folder / LOG).read_text()
    share = re.search(r"\(([\d.]+%)\) were guarded", log)
    if not share or "Invalid" in log:
        raise Failure(f"{name} was not checked, or has a wrong access:\n{log}")
    return share[1]


def measure_heap_checks(bench: Bench) -> list[Target]:
    checker = [MEMLOUPE_VALGRIND, "--leak-check=full", f"--log-file={LOG}"]
    rows, ratios = [], []
    for name in bench.workloads:
        progress(f"{name}, with checks of the heap")
        pairs = run_pairs(bench.repeats, partial(measure_run, bench, name, []),
                          partial(measure_run, bench, name, checker))
        if any(alone[2] != checked[2] for alone, checked in pairs):
            raise Failure(f"the output of {name} with checks of the heap is not its own")
        ratio = Spread.of(checked[0] / alone[0] for alone, checked in pairs)
        ratios.append(ratio.median)
        rows.append([name, f"{ratio:.2f}", mebibytes(median(alone[1] for alone, _ in pairs)),
                     mebibytes(median(checked[1] for _, checked in pairs)), guarded_share(bench, name)])
    print_table("memloupe-valgrind --leak-check=full",
                ["Workload", "Time over native", "MiB alone", "MiB checked", "Blocks guarded"], rows)
    return [Target("Wall time with checks of the heap over native", geometric_mean(ratios), 3)]
