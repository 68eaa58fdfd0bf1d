"""What a large recording costs to make and to read, at one and ten times the size."""
from __future__ import annotations

from dataclasses import dataclass
from typing import Sequence

from measure import MIB, Failure, own_peak_memory, run
from subjects import MEMLOUPE, RECORDING, Bench
from tables import Target, mebibytes, print_table, progress

STACKS = 200_000
CHILDREN = 10_000
# In units of the time that Python takes alone. Each is half of what release 0.1.0 took.
MOST_TIME = {"top": 0.41, "leaks": 0.035, "report": 1.2}


@dataclass(frozen=True)
class Recorded:
    private: int  # The supervisor's peak, without the ledgers that it shares with the program.
    size: int


def record(bench: Bench, command: Sequence[str]) -> Recorded:
    progress(" ".join(command))
    private = own_peak_memory(bench.under("memloupe", command), bench.folder, "RssAnon")
    return Recorded(private, (bench.folder / RECORDING).stat().st_size)


def time_views(bench: Bench) -> dict[str, float]:
    return {view: run([MEMLOUPE, view, RECORDING, *(["-o", "page.html"] if view == "report" else [])],
                      bench.folder).wall for view in MOST_TIME}


def measure_stacks(bench: Bench) -> list[Target]:
    workload = bench.prepare("python")
    python = ["env", *workload.environment, *workload.command]
    alone = run(python, bench.folder).wall
    commands = [python, *([bench.compile("scale.c"), "stacks", str(size * STACKS)] for size in (1, 10))]
    rows, costs = [], []
    for title, command in zip(("python", "synthetic", "synthetic"), commands):
        recorded, times = record(bench, command), time_views(bench)
        costs.append((recorded, times))
        rows.append([title, f"{bench.ask_recording('SELECT count(*) FROM stacks'):,}",
                     mebibytes(recorded.private), mebibytes(recorded.size),
                     *(f"{time:.2f} s" for time in times.values())])
    print_table("Many stacks, one run each", ["Program", "Stacks", "Supervisor's MiB", "File's MiB",
                                              *MOST_TIME], rows)
    (of_python, python_times), (small, _), (large, _) = costs
    return [Target("Python's supervisor, over 100 MiB", of_python.private / (100 * MIB), 1),
            Target("Python's recording, over 23.5 MiB", of_python.size / (23.5 * MIB), 1),
            *(Target(f"{view} of Python's recording, over Python alone", python_times[view] / alone, most)
              for view, most in MOST_TIME.items()),
            Target("Supervisor's memory for a stack, at ten times over one",
                   large.private / small.private / 10, 1.25)]


def measure_children(bench: Bench) -> list[Target]:
    rows, peaks = [], []
    for count in CHILDREN, 10 * CHILDREN:
        recorded = record(bench, [bench.compile("scale.c"), "children", str(count)])
        if bench.ask_recording("SELECT count(scan) FROM processes") != count + 1:
            raise Failure("memloupe did not check every child")
        peaks.append(recorded.private)
        rows.append([f"{count:,}", mebibytes(recorded.private), mebibytes(recorded.size)])
    print_table("Children that each keep a block", ["Children", "Supervisor's MiB", "File's MiB"], rows)
    return [Target("Supervisor's memory, at ten times the children", peaks[1] / peaks[0], 1.25)]
