"""How long the page, a comparison and the exports take for a recording of about a million stacks."""
from __future__ import annotations

from measure import run
from subjects import MEMLOUPE, NATIVE_ONLY, Bench
from tables import Target, print_table, progress

RECORDING = "stacks.mlp"
OUTPUT = "stacks.out"
COMMANDS = [["report"], ["diff", RECORDING],
            *(["export", "--format", name] for name in ("pprof", "callgrind", "massif"))]


def measure_reports(bench: Bench) -> list[Target]:
    progress("reports of a million stacks")
    run(["env", "PYTHONMALLOC=malloc", MEMLOUPE, "run", *NATIVE_ONLY, "-o", RECORDING,
         "/usr/bin/python3", "parse.py"],
        bench.folder)
    rows = []
    for command in COMMANDS:
        wall = run([MEMLOUPE, *command, RECORDING, "-o", OUTPUT], bench.folder).wall
        size = (bench.folder / OUTPUT).stat().st_size
        rows.append([" ".join(command), f"{wall:.1f} s", f"{size / 2 ** 20:.1f} MiB"])
    print_table("Reports of python's recording, one run each", ["Command", "Wall time", "Output"], rows)
    return []
