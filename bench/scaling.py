"""How memloupe's cost grows: with threads, blocks, stacks, children and the depth of recursion."""
from __future__ import annotations

from statistics import median
from typing import Sequence

from measure import KIB, MIB, Failure, PeakMemory, Run, own_peak_memory, run
from pairs import Spread, run_pairs
from subjects import MEMLOUPE, RECORDING, Bench
from tables import Target, mebibytes, print_table, progress

BYTES_PER_STACK = 200
FIXED_ALLOWANCE = 4 * MIB
LIVE_BLOCKS = 10_000_000
EQUAL_BLOCKS_HEAP = 256 * MIB
BLOCK_SIZES = 32, 256, KIB, 4 * KIB, 64 * KIB, MIB
CHILDREN = 2000
MOST_MILLISECONDS_PER_CHILD = 0.25
RECURSION_DEPTH = 100_000


def run_both_ways(bench: Bench, command: Sequence[str]) -> tuple[list[Run], list[Run]]:
    """Interleaved runs: the native ones, and those under memloupe."""
    progress(" ".join(command))
    pairs = run_pairs(bench.repeats, lambda: run(command, bench.folder),
                      lambda: run(bench.under("memloupe", command), bench.folder))
    return [native for native, _ in pairs], [profiled for _, profiled in pairs]


def differences(alone: Sequence[float], under: Sequence[float]) -> Spread:
    return Spread.of(more - less for less, more in zip(alone, under))


def measure_threads(bench: Bench) -> list[Target]:
    program = bench.compile("calls.c")
    rows, added = [], []
    for threads in "1", "2":
        native, profiled = run_both_ways(bench, [program, threads])
        calls = int(native[0].output)
        if bench.ask_recording("SELECT sum(allocations + frees) FROM processes") < calls:
            raise Failure("memloupe did not see every call")
        alone, under = ([result.cpu / calls * 1e9 for result in runs] for runs in (native, profiled))
        extra = differences(alone, under)
        added.append(extra.median)
        rows.append([threads, f"{median(alone):.1f}", f"{median(under):.1f}", f"{extra:.1f}"])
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


def measure_block_map(bench: Bench) -> list[Target]:
    rows, shares = [], []
    for size in BLOCK_SIZES:
        alone, under = ([int(result.output) / EQUAL_BLOCKS_HEAP for result in runs]
                        for runs in run_both_ways(bench, [bench.compile("equal_blocks.c"), str(size)]))
        added = differences(alone, under)
        rows.append([f"{size:,}", f"{added:.1%}"])
        if size >= KIB:
            shares.append(added.median)
    print_table(f"Resident memory added to {EQUAL_BLOCKS_HEAP // MIB} MiB of equal blocks",
                ["Bytes in a block", "Added"], rows)
    return [Target("Memory added to blocks of 1 KiB and more, at worst", max(shares), 0.05)]


def measure_forks(bench: Bench) -> list[Target]:
    alone, under = ([float(result.output) * 1000 for result in runs]
                    for runs in run_both_ways(bench, [bench.compile("forks.c"), str(CHILDREN)]))
    if bench.ask_recording("SELECT count(*) FROM processes WHERE tracked") <= CHILDREN:
        raise Failure("memloupe did not see every child")
    added = differences(alone, under)
    print_table("A child that exits at once, in ms", ["Children", "Native", "memloupe", "Added"],
                [[f"{CHILDREN:,}", f"{median(alone):.2f}", f"{median(under):.2f}", f"{added:.2f}"]])
    return [Target(f"Added to a child that exits at once, over {MOST_MILLISECONDS_PER_CHILD} ms",
                   added.median / MOST_MILLISECONDS_PER_CHILD, 1)]


def measure_recursion(bench: Bench) -> list[Target]:
    alone, under = ([result.wall for result in runs] for runs in
                    run_both_ways(bench, [bench.compile("scale.c"), "recursion", str(RECURSION_DEPTH)]))
    if bench.ask_recording("SELECT sum(blocks) FROM leaks WHERE kind = 'reachable'") < RECURSION_DEPTH:
        raise Failure("memloupe did not see every block")
    ratio = Spread.of(more / less for less, more in zip(alone, under))
    print_table("One block at each level of a recursion", ["Depth", "Native", "memloupe", "Ratio"],
                [[f"{RECURSION_DEPTH:,}", f"{median(alone):.3f} s", f"{median(under):.3f} s",
                  f"{ratio:.1f}"]])
    return [Target("Deep recursion: wall time over native", ratio.median, 40)]


def allocation_time(result: Run) -> float:
    started, ended = map(float, result.output.split())
    return ended - started


def ending_time(result: Run) -> float:
    return result.ended - float(result.output.split()[1])


def measure_scan(bench: Bench) -> list[Target]:
    program = bench.compile("live_blocks.c")

    def recorded(owners: str, *arguments: str) -> list[str]:
        return [MEMLOUPE, "run", "-q", "-o", RECORDING, "--owners", owners, "--", program, *arguments]

    progress("ten million live blocks")
    rounds = [(run([program], bench.folder), run(recorded("none"), bench.folder),
               run(recorded("end"), bench.folder)) for _ in range(bench.repeats)]
    if bench.ask_recording("SELECT max(blocks) FROM owner_blocks") < LIVE_BLOCKS:
        raise Failure("the scan did not reach every block")
    native, plain, with_owners = ([ending_time(each[index]) for each in rounds] for index in range(3))
    allocating = median(allocation_time(each[0]) for each in rounds)
    scanning, owning = differences(native, plain), differences(native, with_owners)
    base = own_peak_memory(recorded("none"), bench.folder)
    tenth, whole = ((own_peak_memory(recorded("end", str(blocks)), bench.folder) - base) / blocks
                    for blocks in (LIVE_BLOCKS // 10, LIVE_BLOCKS))
    print_table("Ten million live blocks", ["Step", "Cost"],
                [["Allocating them natively", f"{allocating:.3f} s"],
                 ["What memloupe adds after `main`, with `--owners none`", f"{scanning:.3f} s"],
                 ["The same with the tree of owners", f"{owning:.3f} s"],
                 ["The supervisor's memory for each block", f"{whole:.1f} B; {tenth:.1f} B for a million"]])
    return [Target("Scanning over allocating natively", scanning.median / allocating, 2),
            Target("Scanning with owners over scanning without", owning.median / scanning.median, 3),
            Target("Bytes for each block of the graph", whole, 48)]
