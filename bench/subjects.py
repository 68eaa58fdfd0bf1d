"""What the benchmark runs: the workloads, and the tools that it runs them under."""
from __future__ import annotations

import json
import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Sequence

from measure import Failure, run

SOURCES = Path(__file__).resolve().parent / "workloads"
BUILD = Path(os.environ.get("MEMLOUPE_BUILD", SOURCES.parents[1] / "build")).resolve()
MEMLOUPE = str(BUILD / "bin" / "memloupe")
MEMLOUPE_VALGRIND = str(BUILD / "bin" / "memloupe-valgrind")
RECORDING = "profile.mlp"
# The python workload is here as a C program with a million stacks. python_lines.py measures Python as such.
NATIVE_ONLY = "--python", "off"

TOOLS = ("memloupe", "sample", "heaptrack", "lsan", "valgrind")


@dataclass(frozen=True)
class Workload:
    command: tuple[str, ...]
    source: str | None = None  # To compile first.
    environment: tuple[str, ...] = ()


WORKLOADS = {
    "lua": Workload(("lua5.4", "trees.lua")),
    "python": Workload(("/usr/bin/python3", "parse.py"), environment=("PYTHONMALLOC=malloc",)),
    "sqlite": Workload(("sqlite3", ":memory:", ".read orders.sql")),
    "jq": Workload(("jq", "-n", "-f", "records.jq")),
    "clang": Workload(("clang++", "-O1", "-c", "unit.cpp", "-o", "/dev/null")),
    "churn-1": Workload(("./churn", "1"), "churn.cpp"),
    "churn-2": Workload(("./churn", "2"), "churn.cpp"),
}


class Bench:
    """A scratch copy of the workloads, and the user's choices."""

    def __init__(self, folder: Path, workloads: Sequence[str], tools: Sequence[str], repeats: int) -> None:
        shutil.copytree(SOURCES, folder, dirs_exist_ok=True)
        self.folder = folder
        self.workloads = workloads
        self.tools = tools
        self.repeats = repeats
        self._lsan = run(["gcc", "-print-file-name=liblsan.so"], folder).output.strip()

    def compile(self, source: str) -> str:
        program = self.folder / Path(source).stem
        if not program.exists():
            compiler = "g++" if source.endswith(".cpp") else "gcc"
            run([compiler, "-O2", "-g", "-pthread", source, "-o", program.name], self.folder)
        return f"./{program.name}"

    def prepare(self, name: str) -> Workload:
        workload = WORKLOADS[name]
        if workload.source:
            self.compile(workload.source)
        return workload

    def under(self, tool: str, command: Sequence[str]) -> list[str]:
        """The command line that runs `command` under a tool, up to and including the tool's report."""
        prefixes: dict[str, list[str]] = {
            "native": [],
            "memloupe": [MEMLOUPE, "run", *NATIVE_ONLY, "-o", RECORDING, "--"],
            "sample": [MEMLOUPE, "run", *NATIVE_ONLY, "--sample", "512K", "-o", RECORDING, "--"],
            "heaptrack": ["sh", "-c", 'heaptrack -o profile "$@" && heaptrack_print profile.* >&2', "sh"],
            "lsan": ["env", f"LD_PRELOAD={self._lsan}", "LSAN_OPTIONS=exitcode=0"],
            "valgrind": ["valgrind", "--leak-check=full"],
        }
        return [*prefixes[tool], *command]

    def take_profile_size(self) -> int:
        """The size of the file that the last tool left, which is then deleted."""
        size = 0
        for path in self.folder.glob("profile.*"):
            size += path.stat().st_size
            path.unlink()
        return size

    def ask_recording(self, query: str) -> int:
        """The one number that a query of memloupe's last recording gives."""
        rows = json.loads(run([MEMLOUPE, "query", RECORDING, query, "--json"], self.folder).output)["rows"]
        (value,) = rows[0].values()
        if not value:
            raise Failure(f"the recording has nothing for: {query}")
        return int(value)
