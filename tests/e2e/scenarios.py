"""Helps with the programs of tests/programs/runtime, whose first argument names the scenario to play."""
from __future__ import annotations

import functools
import re
import subprocess
import tempfile
from pathlib import Path

from harness import RUNTIME, Row, Workspace

CHECKED_RUNTIME = RUNTIME.with_name("libmemloupe-checked.so")

_folder = tempfile.TemporaryDirectory(prefix="memloupe-programs-")


@functools.lru_cache(maxsize=None)
def built(source: str, *flags: str, compiler: str | None = None) -> Path:
    """As Workspace.compile, but once for all tests."""
    work = Workspace(Path(tempfile.mkdtemp(dir=_folder.name)))
    try:
        return work.compile(source, "-D_GNU_SOURCE", *flags, compiler=compiler)
    finally:
        work.close()


def library(name: str) -> str:
    """The path of an installed shared library, such as "libjemalloc.so.2". "libm.so." is any version."""
    listing = subprocess.check_output(["/sbin/ldconfig", "--print-cache"], text=True)
    paths = re.findall(rf"^\s*{re.escape(name)}\d* .*=> (.*)$", listing, re.M)
    assert paths, f"{name} is not installed"
    return str(paths[0])


def process_state(pid: int | str) -> str | None:
    """The kernel's letter for it, such as "T" or "Z"; None once it is gone."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]
    except (FileNotFoundError, ProcessLookupError):
        return None


def children_of(pid: int | str) -> set[int]:
    return set(map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split()))


def query(work: Workspace, sql: str) -> list[Row]:
    return work.rows("query", sql, "--limit", "0")


def lost(work: Workspace) -> list[Row]:
    """The rows of `memloupe leaks` that are neither reachable nor hidden."""
    return [row for row in work.rows("leaks") if row["kind"] != "reachable" and not row["hidden_by"]]


def verdicts(work: Workspace) -> list[tuple[str, int]]:
    """The kind and bytes of each of those, sorted."""
    return sorted((row["kind"], row["bytes"]) for row in lost(work))


def definite(*sizes: int) -> list[tuple[str, int]]:
    return [("definite", size) for size in sorted(sizes)]


def notices(work: Workspace) -> list[str]:
    return sorted(row["kind"] for row in query(work, "SELECT kind FROM notices"))


def sites_in(work: Workspace, function: str) -> Row:
    """The summed figures of the sites whose stacks pass through a function."""
    columns = ", ".join(f"coalesce(sum({name}), 0) AS {name}" for name in
                        ("allocations", "allocated", "temporary", "peak", "live", "live_blocks"))
    return query(work, f"SELECT {columns} FROM sites"
                       " WHERE stack IN (SELECT stack FROM stack_frames"
                       f" WHERE function IN ('{function}', '{function}()'))")[0]


def comparisons(work: Workspace) -> int:
    """How many stacks the checked runtime compared, with MEMLOUPE_CROSSCHECK_LOG set to this file."""
    return sum(map(int, (work.path / "comparisons").read_text().split()))
