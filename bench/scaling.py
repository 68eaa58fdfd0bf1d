"""How memloupe's cost grows: with threads, with the heap and its stacks, and with live blocks to scan."""
from __future__ import annotations

from typing import Sequence

from measure import MIB, Failure, PeakMemory, Run, own_peak_memory, run
from subjects import Bench
from tables import Target, mebibytes, print_table, progress

BYTES_PER_STACK = 200
FIXED_ALLOWANCE = 4 * MIB
LIVE_BLOCKS = 10_000_000


def run_both_ways(bench: Bench, command: Sequence[str]) -> tuple[list[Run], list[Run]]:
    """Interleaved runs: the native ones, and those under memloupe."""
    progress(" ".join(command))
    pairs = [(run(command, bench.folder), run(bench.under("memloupe", command), bench.folder))
             for _ in range(bench.repeats)]
    return [native for native, _ in pairs], [profiled for _, profiled in pairs]


def measure_threads(bench: Bench) -> list[Target]:
    program = bench.compile("calls.c")
    rows, added = [], []
    for threads in "1", "2":
        native, profiled = run_both_ways(bench, [program, threads])
        calls = int(native[0].output)
        if bench.ask_recording("SELECT sum(allocations + frees) FROM processes") < calls:
            raise Failure("memloupe did not see every call")
        alone, watched = (min(result.cpu for result in runs) / calls * 1e9 for runs in (native, profiled))
        added.append(watched - alone)
        rows.append([threads, f"{alone:.1f}", f"{watched:.1f}", f"{watched - alone:.1f}"])
    print_table("CPU time of a call to malloc or free, in ns", ["Threads", "Native", "memloupe", "Added"],
                rows)
    return [Target("Added cost of a call, two threads over one", added[1] / added[0], 1.2)]


def measure_memory(bench: Bench) -> list[Target]:
    rows, shares = [], []
    memory = PeakMemory(bench.folder)
    for name in bench.workloads:
        progress(f"memory of {name}")
        workload = bench.prepare(name)
        command = memory.wrap(workload.command)
        run(["env", *workload.environment, *command], bench.folder)
        native = memory.read()
        supervisor = own_peak_memory(["env", *workload.environment, *bench.under("memloupe", command)],
                                     bench.folder)
        extra = memory.read() - native
        heap = bench.ask_recording("SELECT max(peak) FROM processes")
        stacks = bench.ask_recording("SELECT count(*) FROM sites")
        budget = heap / 3 + BYTES_PER_STACK * stacks + FIXED_ALLOWANCE
        shares.append(extra / budget)
        rows.append([name, mebibytes(native), mebibytes(heap), f"{stacks:,}", mebibytes(budget),
                     mebibytes(extra), f"{extra / budget:.2f}", mebibytes(supervisor)])
    print_table("memloupe's memory, in MiB", ["Workload", "Native", "Heap", "Stacks", "Budget",
                                              "Added to the program", "Over budget", "Supervisor"], rows)
    print(f"The budget is a third of the heap's peak in requested bytes, {BYTES_PER_STACK} bytes for each "
          f"stack in each thread that uses it, and {FIXED_ALLOWANCE // MIB} MiB.\n")
    return [Target("Memory added to the program over its budget, at worst", max(shares), 1)]


def allocation_time(result: Run) -> float:
    started, ended = map(float, result.output.split())
    return ended - started


def ending_time(result: Run) -> float:
    return result.ended - float(result.output.split()[1])


def measure_scan(bench: Bench) -> list[Target]:
    native, profiled = run_both_ways(bench, [bench.compile("live_blocks.c")])
    if bench.ask_recording("SELECT sum(blocks) FROM leaks WHERE kind = 'reachable'") < LIVE_BLOCKS:
        raise Failure("the scan did not reach every block")
    allocating = min(map(allocation_time, native))
    scanning = min(map(ending_time, profiled)) - min(map(ending_time, native))
    print_table("Ten million live blocks", ["Step", "Time"],
                [["Allocating them natively", f"{allocating:.3f} s"],
                 ["What memloupe adds after `main`: scan and report", f"{scanning:.3f} s"]])
    return [Target("Scanning over allocating natively", scanning / allocating, 2)]
