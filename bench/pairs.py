"""Paired runs: a figure is the median over pairs of neighbouring runs, with its quartiles.

A shared machine's speed drifts from second to second. Two neighbouring runs drift together, so their ratio
is steadier than either, and the quartiles show whether a difference of a few percent means anything.
"""
from __future__ import annotations

import statistics
from dataclasses import dataclass
from typing import Callable, Iterable, TypeVar

Result = TypeVar("Result")


@dataclass(frozen=True)
class Spread:
    low: float
    median: float
    high: float

    @staticmethod
    def of(values: Iterable[float]) -> Spread:
        figures = list(values)
        if len(figures) == 1:
            return Spread(*figures * 3)
        return Spread(*statistics.quantiles(figures, n=4, method="inclusive"))

    def __format__(self, style: str) -> str:
        return f"{self.median:{style}} ({self.low:{style}}–{self.high:{style}})"


def run_pair(number: int, first: Callable[[], Result], second: Callable[[], Result]) -> tuple[Result, Result]:
    """Every other pair runs backwards, so that neither side always follows the other."""
    if number % 2 == 0:
        return first(), second()
    later = second()
    return first(), later


def run_pairs(count: int, first: Callable[[], Result],
              second: Callable[[], Result]) -> list[tuple[Result, Result]]:
    return [run_pair(number, first, second) for number in range(count)]
