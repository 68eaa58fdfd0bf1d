"""Helps with the programs of tests/cases/reach, whose first comments have the answers. Those are
model-labelled."""
import platform

import pytest

from harness import ROOT, Workspace, functions_of
from scenarios import query, sites_in

CASES = ROOT / "tests" / "cases" / "reach"

only_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86-64 processor")


def counted(work: Workspace, function: str) -> tuple[int, int]:
    """The calls and bytes of the stacks through a function."""
    row = sites_in(work, function)
    return row["allocations"], row["allocated"]


def kinds_in(work: Workspace, function: str) -> list[tuple[str, int]]:
    """The verdicts on the blocks whose stacks pass through a function."""
    return sorted((row["kind"], row["bytes"]) for row in work.rows("leaks")
                  if {function, f"{function}()"} & set(functions_of(row)))


def bad_calls(work: Workspace) -> list[str]:
    return [row["kind"] for row in query(work, "SELECT kind FROM bad_calls")]


def flowing(text: str) -> str:
    """Without the line breaks of a note."""
    return " ".join(text.split())
