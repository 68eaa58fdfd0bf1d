"""Judges the types in a recording by the marks in a program's source.

A line that allocates ends in `/* type: A|B */`. In a name, * stands for any text; a lone ? means that no
type can be known.
"""
from __future__ import annotations

import re
from pathlib import Path

from harness import ROOT, Workspace

CASES = ROOT / "tests" / "cases" / "types"


def marks_of(source: Path) -> dict[int, str]:
    found = (re.search(r"/\* type: (.*) \*/", line) for line in source.read_text().split("\n"))
    return {number: match[1] for number, match in enumerate(found, 1) if match}


def matches(name: str, mark: str) -> bool:
    patterns = (".*".join(map(re.escape, choice.split("*"))) for choice in mark.replace(" ", "").split("|"))
    return any(re.fullmatch(pattern, name.replace(" ", "")) for pattern in patterns)


def types_by_line(work: Workspace, source: Path) -> dict[int, set[str]]:
    """Each stack counts for its innermost marked line."""
    found: dict[int, set[str]] = {line: set() for line in marks_of(source)}
    for row in work.rows("top", "--by", "stack,type"):
        lines = [frame["line"] for frame in row["stack"]
                 if Path(frame["file"] or "").name == source.name and frame["line"] in found]
        if lines and row["type"]:
            found[lines[0]].add(row["type"])
    return found


def assert_types(work: Workspace, source: Path, most_unknown: int = 1) -> None:
    marks = marks_of(source)
    found = types_by_line(work, source)
    wrong = {line: names for line, names in found.items()
             if not all(matches(name, marks[line]) for name in names)}
    unknown = [line for line, names in found.items() if not names and marks[line] != "?"]
    assert not wrong
    assert len(unknown) <= most_unknown, unknown
