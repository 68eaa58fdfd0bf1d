"""How the time of `memloupe merge` grows with the number of recordings."""
from __future__ import annotations

from statistics import median

from measure import MIB, Failure, PeakMemory, run
from subjects import MEMLOUPE, RECORDING, Bench
from tables import Target, mebibytes, print_table, progress

COUNTS = 100, 1000


def measure_merge(bench: Bench) -> list[Target]:
    progress("recording 1,000 ranks")
    (bench.folder / "ranks").mkdir()
    for rank in range(COUNTS[-1]):
        run(["env", f"PMIX_RANK={rank}", MEMLOUPE, "run", "-q", "-o", "ranks/%r.mlp", "--", "jq", "-n",
             f"[range({rank})] | length"], bench.folder)
    table, rates = [], []
    for count in COUNTS:
        files = [f"ranks/{rank}.mlp" for rank in range(count)]
        size = sum((bench.folder / file).stat().st_size for file in files)
        memory = PeakMemory(bench.folder)
        command = memory.wrap([MEMLOUPE, "merge", *files, "-o", RECORDING])
        time = median(run(command, bench.folder).wall for _ in range(bench.repeats))
        if bench.ask_recording("SELECT count(DISTINCT rank) FROM ranks") != count:
            raise Failure("the merged recording lacks ranks")
        rates.append(time / size)
        table.append([f"{count:,}", mebibytes(size), mebibytes((bench.folder / RECORDING).stat().st_size),
                      mebibytes(memory.read()), f"{time:.2f} s", f"{1000 * rates[-1] * MIB:.1f} ms"])
    print_table("Merging", ["Recordings", "MiB in", "MiB out", "MiB resident", "Time", "For each MiB"], table)
    return [Target("Time to merge a byte, of 1,000 recordings over 100", rates[1] / rates[0], 1.25)]
