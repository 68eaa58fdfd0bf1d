"""The programs of tests/cases/errors, whose comments say what is wrong with them and where.

    // error: KIND        `read`, `write`, `any` or `none`
    // build: FLAGS       after the source, on the compiler's command line
    /* access: here */    a line that the report must name; so for `block` and `freed`

The answers are model-labelled.
"""
from __future__ import annotations

import re
import shlex
from pathlib import Path

from harness import ROOT, Workspace
from leak_cases import header_of

CASES = sorted((ROOT / "tests" / "cases" / "errors").glob("*.c*"))
FLAGS = "-q", "--error-exitcode=99", "--num-callers=30"


def build_case(work: Workspace, case: Path, prefix: str = "") -> Path:
    return work.compile(case, "-O0", "-w", *shlex.split(header_of(case).get("build", "")), output="prog",
                        compiler=prefix + ("g++" if case.suffix == ".cpp" else "gcc"))


def assert_report(case: Path, status: int, log: str) -> None:
    error = header_of(case)["error"]
    if error == "none":
        assert (status, log) == (0, "")
        return
    assert status == 99 and (error == "any" or f"Invalid {error}" in log), log
    for number, line in enumerate(case.read_text().splitlines(), 1):
        if re.search(r"/\* (access|block|freed): here \*/", line):
            assert f"{case.name}:{number})" in log, log
