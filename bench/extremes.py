"""Whether time and memory grow linearly when one quantity is taken to an extreme. It needs 6 GiB."""
from __future__ import annotations

from measure import Failure, PeakMemory, run
from subjects import Bench
from tables import Target, mebibytes, print_table, progress

# What the workload calls it, its title, the extreme, and a query whose answer must reach that.
EXTREMES = [
    ("threads", "Threads", 1000, "SELECT count(DISTINCT thread) FROM sites"),
    ("children", "Short children", 10_000, "SELECT count(*) FROM processes WHERE tracked"),
    ("blocks", "Live blocks", 100_000_000, "SELECT sum(blocks) FROM leaks WHERE kind = 'reachable'"),
    ("recursion", "Depth of recursion", 100_000, "SELECT sum(blocks) FROM leaks WHERE kind = 'reachable'"),
    ("stacks", "Distinct stacks", 1_000_000, "SELECT count(DISTINCT stack) FROM sites"),
    ("bytes", "Bytes in one block", 5_000_000_000, "SELECT max(bytes) FROM leaks WHERE kind = 'reachable'"),
]
STEP = 5


def measure_extremes(bench: Bench) -> list[Target]:
    program = bench.compile("scale.c")
    memory = PeakMemory(bench.folder)
    table, targets = [], []
    for name, title, extreme, query in EXTREMES:
        progress(title.lower())
        costs = []
        for count in extreme // STEP, extreme:
            command = [program, name, str(count)]
            alone = run(memory.wrap(command), bench.folder).wall, memory.read()
            costs.append((run(memory.wrap(bench.under("memloupe", command)),
                              bench.folder).wall, memory.read()))
            lost = bench.ask_recording("SELECT sum(bytes) FROM leaks WHERE kind != 'reachable'")
            if lost != 77 or bench.ask_recording(query) < count:
                raise Failure(f"the recording of {count} {name} is wrong")
        (less_time, less_memory), (time, peak) = costs
        growth = time / less_time / STEP, peak / less_memory / STEP
        table.append([title, f"{extreme:,}", f"{alone[0]:.2f} s", f"{time:.2f} s", mebibytes(alone[1]),
                      mebibytes(peak), *(f"{ratio:.2f}" for ratio in growth)])
        targets.append(Target(f"{title}: cost of one, over that at a fifth", max(growth), 1.5))
    print_table("Extremes", ["Quantity", "Count", "Alone", "memloupe", "MiB alone", "MiB", "Growth of time",
                             "Growth of memory"], table)
    return targets
