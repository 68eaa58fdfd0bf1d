"""The programs of tests/programs/reports, which the tests of commands and reports share."""
from pathlib import Path

from harness import PROGRAMS, Workspace


def every_kind(work: Workspace, *flags: str) -> Path:
    return work.compile("reports/every_kind.c", "-O0", *flags)


def bad_calls(work: Workspace) -> Path:
    return work.compile("reports/bad_calls.cpp", "-O0", "-w")


def line_of(mark: str) -> int:
    """The line of every_kind.c that has this comment."""
    lines = (PROGRAMS / "reports" / "every_kind.c").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if f"/* {mark} */" in line)
