"""Says how many of a recording's sites have a type, and draws some at random to check against the source.

Usage: types_sample.py RECORDING SOURCE_FOLDER [COUNT [SEED]]

A site is a line of the program's own code together with the type that its blocks were given, so that a line
counts once however many stacks reach it.
"""
import json
import os
import random
import subprocess
import sys
from pathlib import Path
from typing import Any

BUILD = Path(os.environ.get("MEMLOUPE_BUILD", Path(__file__).resolve().parents[1] / "build"))
MEMLOUPE = BUILD / "bin" / "memloupe"


def rows(recording: str, keys: str) -> list[dict[str, Any]]:
    printed = subprocess.check_output([str(MEMLOUPE), "top", recording, "--by", keys, "--json"])
    return list(json.loads(printed)["rows"])


def sites_of(stacks: list[dict[str, Any]]) -> list[dict[str, Any]]:
    sites = {str((row["file"], row["line"], row["type"])): row for row in stacks}
    return [sites[key] for key in sorted(sites)]


def print_shares(label: str, table: list[dict[str, Any]]) -> None:
    typed = sum(row["type"] is not None for row in table)
    texts = sum(row["type"] == "char[]" for row in table)
    print(f"{label}: {len(table)}, typed {typed} ({typed / len(table):.1%}), of which char[] {texts}")


def source_line(sources: dict[str, list[Path]], row: dict[str, Any]) -> str:
    """From the file whose path ends most like the recorded one."""
    wanted = Path(row["file"] or "?").parts[::-1]
    paths = sorted(sources.get(wanted[0], []),
                   key=lambda path: len(os.path.commonprefix([path.parts[::-1], wanted])))
    lines = paths[-1].read_text(errors="replace").split("\n") if paths and row["line"] else []
    return " ".join(" ".join(lines[row["line"] - 1:row["line"] + 1]).split()) if lines else "(no source)"


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    recording, folder = sys.argv[1:3]
    count, seed = (int(number) for number in (sys.argv[3:] + ["100", "1"][len(sys.argv) - 3:]))
    stacks = rows(recording, "stack,line,type")
    print_shares("all sites", sites_of(stacks))
    sites = sites_of([row for row in stacks if any(frame["file"] for frame in row["stack"][1:2])])
    print_shares("sites where the allocator's caller has debug information", sites)
    sources: dict[str, list[Path]] = {}
    for path in Path(folder).rglob("*.*"):
        sources.setdefault(path.name, []).append(path)
    for row in random.Random(seed).sample(sites, min(count, len(sites))):
        print(f"{Path(row['file'] or '?').name}:{row['line']}\t{row['type']}\t{source_line(sources, row)}")


if __name__ == "__main__":
    main()
