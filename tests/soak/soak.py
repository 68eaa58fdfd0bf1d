"""Runs real programs alone, under memloupe, with --heat and under Valgrind, and prints a table in Markdown.

Exits with 1 if memloupe changed a program's output or status, tracked nothing, named no generated code, or
reported a wrong access.
Differences from Valgrind's verdicts are shown, for a reader to judge.
"""
from __future__ import annotations

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from programs import PREPARATIONS, PROGRAMS, Program

HERE = Path(__file__).resolve().parent
BINARIES = Path(os.environ.get("MEMLOUPE_BUILD", HERE.parents[1] / "build")).resolve() / "bin"
MEMLOUPE = str(BINARIES / "memloupe")
RECORDING = "soak.mlp"
KINDS = "definitely", "indirectly", "possibly"
# Valgrind's usual heap is so low that counters and hashes pass for pointers into it.
HIGH_HEAP = "--aspace-minaddr=0x200000000"


def outcome(command: list[str]) -> tuple[int, bytes]:
    result = subprocess.run(["timeout", "--kill-after=5", "300", *command], stdin=subprocess.DEVNULL,
                            stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    return result.returncode, result.stdout


def ask(query: str) -> int:
    status, output = outcome([MEMLOUPE, "query", RECORDING, query, "--json"])
    return 0 if status else int(json.loads(output)["rows"][0]["answer"] or 0)


def lost_bytes(program: Program, checker: str) -> str:
    """Of each kind, in the first process and its forks."""
    with tempfile.TemporaryDirectory() as logs:
        os.chmod(logs, 0o777)  # A server's workers are another user.
        outcome(program.command([checker, HIGH_HEAP, "--leak-check=full", f"--log-file={logs}/%p"]))
        text = "".join(path.read_text(errors="replace") for path in Path(logs).iterdir())
    if "HEAP SUMMARY" not in text:
        return "failed"
    totals = [re.findall(rf"{kind} lost: ([\d,]+) bytes", text) for kind in KINDS]
    return " / ".join(f"{sum(int(number.replace(',', '')) for number in total):,}" for total in totals)


def judge(program: Program, alone: tuple[int, bytes], flags: list[str]) -> str:
    Path(RECORDING).unlink(missing_ok=True)
    if outcome(program.command([MEMLOUPE, "run", "-o", RECORDING, *flags, "--"])) != alone:
        return "changed"
    if not ask("SELECT sum(allocations) AS answer FROM processes"):
        return "not tracked"
    if flags and program.generated:
        if program.generated.encode() not in outcome([MEMLOUPE, "heat", RECORDING, "-n", "0", "--json"])[1]:
            return "code not named"
    return "same"


def judge_heap_checks(program: Program, alone: tuple[int, bytes]) -> str:
    """In Valgrind mode, where client requests are answered too."""
    with tempfile.TemporaryDirectory() as logs:
        os.chmod(logs, 0o777)
        checked = outcome(program.command([str(BINARIES / "memloupe-valgrind"), "-q", "--trace-children=yes",
                                           f"--log-file={logs}/%p"]))
        text = "".join(path.read_text(errors="replace") for path in Path(logs).iterdir())
    errors = re.findall(r"^==\d+== (?:Invalid|Syscall param|Source and destination|Illegal)", text, re.M)
    if errors:
        print(text, file=sys.stderr)
    return f"{len(errors)} errors" if errors else "same" if checked == alone else "changed"


def soak(program: Program, compare: bool) -> bool:
    alone = outcome(program.command([]))
    if not alone[1]:
        sys.exit(f"soak: {program.name} printed nothing, and gave status {alone[0]}")
    results = [judge(program, alone, []), judge(program, alone, ["--heat"]),
               judge_heap_checks(program, alone)]
    calls = ask("SELECT sum(allocations) AS answer FROM processes")
    ours = lost_bytes(program, str(BINARIES / "memloupe-valgrind"))
    theirs = lost_bytes(program, "valgrind") if compare else "not run"
    print(f"| {program.name} | {' | '.join(results)} | {calls:,} | {ours} | "
          f"{'same' if theirs == ours else theirs} |", flush=True)
    return set(results) == {"same"} and ours != "failed"


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev soak", description=__doc__)
    parser.add_argument("names", nargs="*", help="the starts of programs' names (default: all)")
    parser.add_argument("--no-valgrind", action="store_true", help="leave out the slow comparison")
    options = parser.parse_args()
    chosen = [program for program in PROGRAMS if program.name.startswith(tuple(options.names or [""]))]
    if not chosen:
        parser.error(f"the programs are {', '.join(program.name for program in PROGRAMS)}")
    os.environ.pop("DEBUGINFOD_URLS", None)
    with tempfile.TemporaryDirectory(prefix="memloupe-soak-") as folder:
        shutil.copytree(HERE / "inputs", folder, dirs_exist_ok=True)
        os.chdir(folder)
        for line in PREPARATIONS:
            subprocess.run(line, shell=True, check=True)
        print("| Program | `run` | `run --heat` | Heap checks | Allocations | Lost bytes | Under Valgrind |")
        print("| --- | --- | --- | --- | ---: | ---: | ---: |")
        return int(not all([soak(program, not options.no_valgrind) for program in chosen]))


if __name__ == "__main__":
    sys.exit(main())
