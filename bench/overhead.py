"""Time, memory and file size of real programs under each tool."""
from __future__ import annotations

from dataclasses import dataclass
from statistics import geometric_mean
from typing import Callable

from measure import KIB, Failure, PeakMemory, run
from subjects import Bench
from tables import Target, mebibytes, print_table, progress


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float
    memory: int
    file_size: int


# By workload, then by tool. A tool that failed on a workload has no entry there.
Costs = dict[str, dict[str, Cost]]


def measure_workload(bench: Bench, name: str) -> dict[str, Cost]:
    """The fastest run of each tool. They take turns, so that a busy spell hurts all alike."""
    workload = bench.prepare(name)
    memory = PeakMemory(bench.folder)
    expected = run(["env", *workload.environment, *workload.command], bench.folder).output
    runs: dict[str, list[Cost]] = {tool: [] for tool in ("native", *bench.tools)}
    for repeat in range(bench.repeats):
        for tool in list(runs):
            if tool == "valgrind" and repeat > 0:  # Too slow to repeat.
                continue
            progress(f"{name}, {tool}, run {repeat + 1}")
            command = memory.wrap(["env", *workload.environment, *bench.under(tool, workload.command)])
            try:
                result = run(command, bench.folder)
                # heaptrack prints its own lines around the program's.
                if not (expected in result.output if tool == "heaptrack" else expected == result.output):
                    raise Failure(f"the output of {name} under {tool} is not its own")
                if tool == "memloupe":
                    bench.ask_recording("SELECT sum(allocations) FROM processes")
                runs[tool].append(Cost(result.wall, result.cpu, memory.read(), bench.take_profile_size()))
            except Failure as failure:
                if tool in ("native", "memloupe"):
                    raise
                progress(str(failure))
                bench.take_profile_size()
                del runs[tool]
    return {tool: min(costs, key=lambda cost: cost.wall) for tool, costs in runs.items()}


def mean_ratio(costs: Costs, tool: str, figure: Callable[[Cost], float]) -> float:
    return geometric_mean(figure(row[tool]) / figure(row["native"]) for row in costs.values())


def survived_by(costs: Costs, tool: str) -> Costs:
    return {name: row for name, row in costs.items() if tool in row}


def wall(cost: Cost) -> float:
    return cost.wall


def print_ratios(bench: Bench, costs: Costs, title: str, figure: Callable[[Cost], float]) -> None:
    rows = [[name, f"{figure(row['native']):.2f} s",
             *(f"{figure(row[tool]) / figure(row['native']):.2f}" if tool in row else "fails"
               for tool in bench.tools)] for name, row in costs.items()]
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
    tools = ["native", *bench.tools]
    print_table("Peak resident memory of the largest process, in MiB", ["Workload", *tools],
                [[name, *(mebibytes(row[tool].memory) if tool in row else "fails" for tool in tools)]
                 for name, row in costs.items()])
    writers = [tool for tool in bench.tools if tool in ("memloupe", "heaptrack")]
    print_table("File size, in KiB", ["Workload", *writers],
                [[name, *(f"{row[tool].file_size // KIB:,}" if tool in row else "fails" for tool in writers)]
                 for name, row in costs.items()])


def measure_overhead(bench: Bench) -> list[Target]:
    costs = {name: measure_workload(bench, name) for name in bench.workloads}
    print_ratios(bench, costs, "Wall time over native, report included", wall)
    print_ratios(bench, costs, "CPU time over native, report included", lambda cost: cost.cpu)
    print_sizes(bench, costs)
    if "memloupe" not in bench.tools:
        return []

    targets = [Target("Wall time over native", mean_ratio(costs, "memloupe", wall), 1.35)]
    if shared := survived_by(costs, "sample"):
        targets.append(Target("Wall time with --sample over native", mean_ratio(shared, "sample", wall),
                              1.02))
    if shared := survived_by(costs, "heaptrack"):
        added = (mean_ratio(shared, "memloupe", wall) - 1) / (mean_ratio(shared, "heaptrack", wall) - 1)
        targets.append(Target("Added time over heaptrack's", added, 1 / 8))
    if shared := survived_by(costs, "lsan"):
        targets.append(Target("Wall time over LeakSanitizer's",
                              mean_ratio(shared, "memloupe", wall) / mean_ratio(shared, "lsan", wall), 1))
    return targets
