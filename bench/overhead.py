"""Time, memory and file size of real programs under each tool."""
from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from statistics import geometric_mean, median
from typing import Callable

from measure import KIB, Failure, PeakMemory, run
from pairs import Spread, run_pair
from subjects import Bench
from tables import Target, mebibytes, print_table, progress


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float
    memory: int
    file_size: int


# The pairs of runs, alone and under the tool: by workload, then by tool. A tool that failed has no entry.
Pairs = list[tuple[Cost, Cost]]
Costs = dict[str, dict[str, Pairs]]
Figure = Callable[[Cost], float]


def measure_run(bench: Bench, name: str, tool: str, expected: str) -> Cost:
    workload = bench.prepare(name)
    memory = PeakMemory(bench.folder)
    command = memory.wrap(["env", *workload.environment, *bench.under(tool, workload.command)])
    result = run(command, bench.folder)
    # heaptrack prints its own lines around the program's.
    if not (expected in result.output if tool == "heaptrack" else expected == result.output):
        raise Failure(f"the output of {name} under {tool} is not its own")
    if tool == "memloupe":
        bench.ask_recording("SELECT sum(allocations) FROM processes")
    return Cost(result.wall, result.cpu, memory.read(), bench.take_profile_size())


def measure_workload(bench: Bench, name: str) -> dict[str, Pairs]:
    """The tools take turns, so that a busy spell hurts all alike."""
    workload = bench.prepare(name)
    expected = run(["env", *workload.environment, *workload.command], bench.folder).output
    pairs: dict[str, Pairs] = {tool: [] for tool in bench.tools}
    for repeat in range(bench.repeats):
        for tool in list(pairs):
            if tool == "valgrind" and repeat > 0:  # Too slow to repeat.
                continue
            progress(f"{name}, {tool}, pair {repeat + 1}")
            try:
                pairs[tool].append(run_pair(repeat, partial(measure_run, bench, name, "native", expected),
                                            partial(measure_run, bench, name, tool, expected)))
            except Failure as failure:
                if tool == "memloupe":
                    raise
                progress(str(failure))
                bench.take_profile_size()
                del pairs[tool]
    return pairs


def wall(cost: Cost) -> float:
    return cost.wall


def ratio(pairs: Pairs, figure: Figure = wall) -> Spread:
    return Spread.of(figure(under) / figure(alone) for alone, under in pairs)


def mean_ratio(costs: Costs, tool: str, figure: Figure = wall) -> float:
    return geometric_mean(ratio(row[tool], figure).median for row in costs.values())


def native_median(row: dict[str, Pairs], figure: Figure) -> float:
    return median(figure(alone) for pairs in row.values() for alone, _ in pairs)


def survived_by(costs: Costs, tool: str) -> Costs:
    return {name: row for name, row in costs.items() if tool in row}


def print_ratios(bench: Bench, costs: Costs, title: str, figure: Figure) -> None:
    rows = [[name, f"{native_median(row, figure):.2f} s",
             *(f"{ratio(row[tool], figure):.2f}" if tool in row else "fails" for tool in bench.tools)]
            for name, row in costs.items()]
    # A mean is only comparable with others over the same workloads.
    subsets = {"Geometric mean": costs}
    for tool in bench.tools:
        if 0 < len(survived_by(costs, tool)) < len(costs):
            subsets[f"Geometric mean where {tool} runs"] = survived_by(costs, tool)
    for label, subset in subsets.items():
        rows.append([label, "", *(f"{mean_ratio(subset, tool, figure):.2f}"
                                  if survived_by(subset, tool) == subset else "" for tool in bench.tools)])
    print_table(title, ["Workload", "Native", *bench.tools], rows)


def print_sizes(bench: Bench, costs: Costs) -> None:
    print_table("Peak resident memory of the largest process, in MiB", ["Workload", "native", *bench.tools],
                [[name, mebibytes(native_median(row, lambda cost: cost.memory)),
                  *(mebibytes(median(under.memory for _, under in row[tool])) if tool in row else "fails"
                    for tool in bench.tools)] for name, row in costs.items()])
    writers = [tool for tool in bench.tools if tool in ("memloupe", "heaptrack")]
    print_table("File size, in KiB", ["Workload", *writers],
                [[name, *(f"{median(under.file_size for _, under in row[tool]) / KIB:,.0f}"
                          if tool in row else "fails" for tool in writers)] for name, row in costs.items()])


def measure_overhead(bench: Bench) -> list[Target]:
    costs = {name: row for name in bench.workloads if (row := measure_workload(bench, name))}
    if not costs:
        raise Failure("no tool ran any workload")
    print_ratios(bench, costs, "Wall time over native, report included", wall)
    print_ratios(bench, costs, "CPU time over native, report included", lambda cost: cost.cpu)
    print_sizes(bench, costs)
    if "memloupe" not in bench.tools:
        return []

    targets = [Target("Wall time over native", mean_ratio(costs, "memloupe"), 1.28)]
    if "python" in costs:
        targets.append(Target("Python: time over native", ratio(costs["python"]["memloupe"]).median, 1.8))
    if shared := survived_by(costs, "sample"):
        targets.append(Target("Wall time with --sample over native", mean_ratio(shared, "sample"), 1.02))
    if shared := survived_by(costs, "heaptrack"):
        added = (mean_ratio(shared, "memloupe") - 1) / (mean_ratio(shared, "heaptrack") - 1)
        targets.append(Target("Added time over heaptrack's", added, 1 / 8))
    if shared := survived_by(costs, "lsan"):
        targets.append(Target("Wall time over LeakSanitizer's",
                              mean_ratio(shared, "memloupe") / mean_ratio(shared, "lsan"), 1))
    return targets
