"""Runs the terminal sessions that a page of the manual shows, and compares what they print.

In a `console` block, a line that starts with "$ " is a command and the lines after it are its output, in
which "..." stands for any text. A `diff` block is an edit that the reader makes. All blocks of a page run
in one shell, in a copy of examples/.
"""
from __future__ import annotations

import os
import re
import shutil
from dataclasses import dataclass

from harness import MEMLOUPE, ROOT, Workspace

END_OF_STEP = "--end of step--"
UNITS = {"B": 1, "KiB": 2**10, "MiB": 2**20, "GiB": 2**30}
FIGURE = r"(\d[\d,]*(?:\.\d+)?)(?: (B|[KMG]iB)\b)?"

# What differs from run to run: times, process ids, addresses, resident memory and rates.
VOLATILE = re.compile(r"\b[\d.]+ (?:ms|s|sec)\b|pid \d+|==\d+==|\.\d+\.mlp|0x[\dA-Fa-f]+"
                      r"|[\d.]+ \w+ of RAM|^Gained .* \[", re.M)


@dataclass
class Step:
    command: str
    output: str = ""


def steps_of(page: str) -> list[Step]:
    steps = []
    for kind, block in re.findall(r"^```(console|diff)\n(.*?)^```", page, re.M | re.S):
        if kind == "diff":
            steps.append(Step(f"patch --quiet --fuzz=0 -p0 <<'END'\n{block}END"))
        else:
            steps += [Step(*shown.split("\n", 1)) for shown in re.split(r"^\$ ", block, flags=re.M)[1:]]
    return steps


def run_steps(work: Workspace, steps: list[Step]) -> list[str]:
    """What each step prints, on either stream."""
    shutil.copytree(ROOT / "examples", work.path, dirs_exist_ok=True)
    separator = f'\nlast_status=$?; echo "{END_OF_STEP}"; (exit $last_status)\n'
    script = "exec 2>&1\n" + separator.join(step.command for step in steps)
    # The distribution's Python is the one that has numpy.
    path = f"{MEMLOUPE.parent}:/usr/bin:{os.environ['PATH']}"
    return work.run("bash", "-c", script, env={"PATH": path}).stdout.split(f"{END_OF_STEP}\n")


def steady(text: str) -> str:
    """Leaves out what is volatile, and the spaces that align columns."""
    return re.sub(r" +", " ", re.sub(r"^ +| +$", "", VOLATILE.sub("~", text), flags=re.M)).strip()


def value_of(number: str, unit: str | None) -> float:
    return float(number.replace(",", "")) * UNITS[unit or "B"]


def agrees(shown: str, printed: str, tolerance: float = 0) -> bool:
    """The words must be the same, and the figures may differ by `tolerance` times the one shown."""
    pattern = ""
    expected = []
    for piece in re.split(r"(\s*\.\.\.\s*)", steady(shown)):
        if piece.strip() == "...":
            pattern += ".*?"
        elif tolerance:
            pattern += FIGURE.join(map(re.escape, re.split(FIGURE, piece)[::3]))
            expected += [value_of(*figure) for figure in re.findall(FIGURE, piece)]
        else:
            pattern += re.escape(piece)
    match = re.fullmatch(pattern, steady(printed), re.S)
    if not match:
        return False
    found = map(value_of, match.groups()[::2], match.groups()[1::2])
    return all(ours == theirs or abs(ours - theirs) <= tolerance * theirs
               for ours, theirs in zip(found, expected))
