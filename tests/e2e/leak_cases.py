"""The programs of tests/cases/leaks, whose first comments say how to build them and what they leak.

    // build: FLAGS       after the source, on the compiler's command line
    // plugin: N          also build it N times as a library, with PLUGIN defined as 1 to N
    // definite: BYTES    the total of that kind; so for `indirect` and `possible`
    // frame: NAME        part of a function's name in the stack of a definite leak
    // live: BYTES        the size of one row, whatever its kind

The answers are model-labelled.
"""
from __future__ import annotations

import re
import shlex
from pathlib import Path

from harness import ROOT, Row, Workspace, bytes_of, functions_of

CASES = sorted((ROOT / "tests" / "cases" / "leaks").glob("*.c*"))


def header_of(case: Path) -> dict[str, str]:
    return dict(re.findall(r"^// ([a-z]+): *(.*)$", case.read_text(), re.M))


def build_case(work: Workspace, case: Path, prefix: str = "") -> Path:
    """`prefix` selects a cross compiler, as "aarch64-linux-gnu-" does."""
    header = header_of(case)
    compiler = prefix + ("g++" if case.suffix == ".cpp" else "gcc")
    for number in range(1, int(header.get("plugin", 0)) + 1):
        work.compile(case, "-shared", "-fPIC", f"-DPLUGIN={number}", compiler=compiler,
                     output=f"plugin{number if number > 1 else ''}.so")
    return work.compile(case, *shlex.split(header.get("build", "")), output="prog", compiler=compiler)


def assert_verdict(case: Path, leaks: list[Row]) -> None:
    header = header_of(case)
    expected = {kind: int(header[kind]) for kind in ("definite", "indirect", "possible") if kind in header}
    assert expected or "live" in header, "the case states no answer"
    assert {kind: bytes_of(leaks, kind) for kind in expected} == expected

    shown = [row for row in leaks if not row["hidden_by"]]
    if "frame" in header:
        functions = [name for row in shown if row["kind"] == "definite" for name in functions_of(row)]
        assert any(header["frame"] in name for name in functions), functions
    if "live" in header:
        assert int(header["live"]) in [row["bytes"] for row in shown]
