"""What it costs to charge memory to Python's lines, beside memray and tracemalloc."""
from __future__ import annotations

import shutil
from pathlib import Path

from measure import Failure, run
from pairs import Spread, run_pairs
from subjects import MEMLOUPE, RECORDING, Bench
from tables import Target, print_table, progress

SCRIPTS = {"small objects": "objects.py", "numpy": "arrays.py"}


def find_commands() -> dict[str, list[str]]:
    """What precedes a script, alone and under each tool. All use memray's interpreter, if there is one."""
    memray = shutil.which("memray")
    python = str(Path(memray).with_name("python3")) if memray else "/usr/bin/python3"
    commands = {"native": [python],
                "memloupe": [MEMLOUPE, "run", "-o", RECORDING, "--", python],
                "tracemalloc": [python, "-X", "tracemalloc=25"]}
    if memray:
        commands["memray"] = [python, "-m", "memray", "run", "--quiet", "--force", "--native",
                              "--trace-python-allocators", "-o", "profile.bin"]
    return commands


def measure_tool(bench: Bench, alone: list[str], under: list[str]) -> tuple[float, Spread]:
    """The native time, and the time under the tool over that."""
    pairs = run_pairs(bench.repeats, lambda: run(alone, bench.folder), lambda: run(under, bench.folder))
    if any(first.output != second.output for first, second in pairs):
        raise Failure(f"the output of {' '.join(under)} is not the script's own")
    return (Spread.of(first.wall for first, _ in pairs).median,
            Spread.of(second.wall / first.wall for first, second in pairs))


def measure_python(bench: Bench) -> list[Target]:
    commands = find_commands()
    native = commands.pop("native")
    rows, targets = [], []
    for title, script in SCRIPTS.items():
        progress(f"Python, {title}")
        results = {tool: measure_tool(bench, [*native, script], [*command, script])
                   for tool, command in commands.items()}
        bench.ask_recording(f"SELECT count(*) FROM locations WHERE file LIKE '%/{script}'")
        rows.append([title, f"{results['memloupe'][0]:.2f} s",
                     *(f"{ratio:.2f}" for _, ratio in results.values())])
        added = {tool: ratio.median - 1 for tool, (_, ratio) in results.items()}
        targets.append(Target(f"Python, {title}: added time over the faster rival's",
                              added.pop("memloupe") / min(added.values()), 1 / 4))
    version = run([*native, "--version"], bench.folder).output.strip()
    print_table(f"{version}: wall time over native; only memloupe's includes a report",
                ["Workload", "Native", *commands], rows)
    return targets
