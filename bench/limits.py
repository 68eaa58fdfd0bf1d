"""How far a program gets past its limit."""
from __future__ import annotations

from subjects import Bench
from tables import Target


def measure_limits(bench: Bench) -> list[Target]:
    return []
