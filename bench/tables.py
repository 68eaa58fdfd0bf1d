"""Prints results as Markdown on standard output, and progress on standard error."""
from __future__ import annotations

import sys
from dataclasses import dataclass
from typing import Sequence

from measure import MIB


@dataclass(frozen=True)
class Target:
    """A ratio of two figures from this run, and the most that it may be."""

    name: str
    ratio: float
    limit: float

    @property
    def met(self) -> bool:
        return 0 <= self.ratio <= self.limit  # A negative ratio is noise, and shows nothing.


def progress(text: str) -> None:
    print(f"bench: {text}", file=sys.stderr, flush=True)


def mebibytes(size: float) -> str:
    return f"{size / MIB:.1f}"


def print_table(title: str, heading: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    print(f"### {title}\n")
    for cells in heading, ["---"] + ["---:"] * (len(heading) - 1), *rows:
        print(f"| {' | '.join(cells)} |")
    print(flush=True)


def print_targets(targets: Sequence[Target]) -> None:
    print_table("Targets", ["Ratio", "Measured", "At most", "Result"],
                [[target.name, f"{target.ratio:.3f}", f"{target.limit:.3f}",
                  "met" if target.met else "missed"] for target in targets])
