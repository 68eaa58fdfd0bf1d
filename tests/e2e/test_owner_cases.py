"""The programs in tests/cases/owners, whose headers say what each path retains (model-labelled)."""
from __future__ import annotations

import re
from pathlib import Path

import pytest

from harness import ROOT, Row, Workspace

CASES = sorted((ROOT / "tests" / "cases" / "owners").iterdir())
BUILDS = {
    ".c": [("gcc", "-O0"), ("gcc", "-O2"), ("clang", "-O2")],
    ".cpp": [("g++", "-O0"), ("g++", "-O2"), ("clang++", "-O2", "-stdlib=libc++")],
    ".rs": [("rustc", "-Copt-level=0"), ("rustc", "-Copt-level=2")],
}


def claims(source: Path, key: str) -> list[str]:
    lines = re.findall(rf"^// {key}: (.*)$", source.read_text(), re.M)
    return [claim for line in lines for claim in line.split(", ")]


def build(work: Workspace, source: Path, compiler: str, *flags: str) -> Path:
    if compiler == "rustc":
        work.run("rustc", "-g", *flags, "--crate-name", "program", source, check=True)
        return work.path / "program"
    noipa = ["-Dnoipa=noinline"] if compiler.startswith("clang") else []
    standard = ["-std=c++17"] if source.suffix == ".cpp" else []
    return work.compile(source, *flags, *noipa, *standard, compiler=compiler)


def assert_adds_up(work: Workspace, rows: list[Row]) -> None:
    [process] = work.rows("query", "SELECT live, live_blocks FROM processes")
    top = [row for row in rows if row["depth"] == 0]
    assert (sum(row["retained"] for row in top), sum(row["blocks"] for row in top)) == tuple(process.values())


def case(source: Path, how: tuple[str, ...]):
    is_rich = source.stem.startswith(("every", "rust", "words")) and how == BUILDS[source.suffix][0]
    return pytest.param(source, how, id="-".join([source.stem, *how]),
                        marks=pytest.mark.sanitized if is_rich else ())


@pytest.mark.parametrize("source, how", [
    case(source, how) for source in CASES for how in BUILDS[source.suffix]])
def test_case(work: Workspace, source: Path, how: tuple[str, ...]) -> None:
    work.record(build(work, source, *how), check=True)
    rows = work.rows("owners")
    tree = work.memloupe("owners", "--limit", "0").stdout
    by_path = {row["path"]: row for row in rows}
    for claim in claims(source, "owns"):
        path, _, amount = claim.rpartition("=")
        least, _, most = amount.partition("..")
        found = by_path.get(path, {}).get("retained", -1)
        assert int(least) <= found <= int(most or least), f"{claim}\n{tree}"
    for claim in claims(source, "types"):
        path, _, name = claim.partition("=")
        assert by_path[path]["type"] == name, tree
    for path in claims(source, "nothing"):
        assert path not in by_path, tree
    assert not [path for path in by_path if re.search(r"\._[M_]|\.buf\.|\.ptr\b", path)]
    assert_adds_up(work, rows)

    rings = [row["ring"] for row in work.rows("leaks", "--kinds", "definite")]
    members = claims(source, "ring")
    if members in ([], ["none"]):
        assert not any(rings) and (rings or not members)
    else:
        assert rings and all(set(members) <= set(ring or ()) for ring in rings), rings
        advice = "Weak" if source.suffix == ".rs" else "weak_ptr"
        assert f"should be a {advice}." in " ".join(work.memloupe("leaks").stdout.split())
