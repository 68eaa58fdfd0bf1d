"""How far from its limit a program is stopped, beside RLIMIT_CPU and timeout; and what --no-heap costs."""
from __future__ import annotations

import math
import os
import random
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from statistics import median
from typing import Iterator

from measure import Failure, run
from subjects import MEMLOUPE, RECORDING, Bench
from tables import Target, print_table, progress

MILLISECOND = 1e-3
MOST_OVERSHOOT = 10 * MILLISECOND
MOST_SLOWDOWN = 1.02
RUNS_PER_REPEAT = 34


@dataclass(frozen=True)
class Limiter:
    name: str
    command: str  # With {} for the limit in seconds.
    threads: int = 1
    whole_seconds: bool = False

    @property
    def is_ours(self) -> bool:
        return self.name.startswith("memloupe")


LIMITERS = [
    Limiter("memloupe --cpu-limit", f"run -q -o {RECORDING} --grace 10 --cpu-limit {{}}"),
    Limiter("memloupe --no-heap --cpu-limit", "run -q --no-heap --grace 10 --cpu-limit {}"),
    Limiter("memloupe --no-heap --cpu-limit, 4 threads", "run -q --no-heap --grace 10 --cpu-limit {}", 4),
    Limiter("RLIMIT_CPU", "prlimit --cpu={}:60", whole_seconds=True),
    Limiter("timeout", "timeout {}"),
]


@contextmanager
def spinners(bench: Bench, count: int) -> Iterator[None]:
    processes = [subprocess.Popen([bench.compile("spin.c")], cwd=bench.folder) for _ in range(count)]
    try:
        yield
    finally:
        for process in processes:
            process.kill()
            process.wait()


def overshoot(bench: Bench, limiter: Limiter) -> float:
    """By the program's own CPU clock, in its signal handler."""
    # A limit that varies cannot fall in step with the kernel's ticks.
    limit = 1 if limiter.whole_seconds else round(random.uniform(0.05, 0.07), 6)
    command = [MEMLOUPE] * limiter.is_ours + limiter.command.format(limit).split()
    result = subprocess.run([*command, bench.compile("spin.c"), str(limiter.threads)], cwd=bench.folder,
                            capture_output=True, text=True, timeout=120)
    if result.returncode not in (0, 124) or not result.stdout:
        raise Failure(f"status {result.returncode} from {limiter.name}\n{result.stderr}")
    return float(result.stdout.split()[0]) - limit


def percentile(values: list[float], share: float) -> float:
    return sorted(values)[math.ceil(len(values) * share) - 1]


def measure_overshoot(bench: Bench) -> list[Target]:
    rows, targets = [], []
    for load, count in ("idle", 0), ("loaded", 2 * len(os.sched_getaffinity(0))):
        with spinners(bench, count):
            for limiter in LIMITERS:
                progress(f"{limiter.name}, {load}")
                runs = bench.repeats * (2 if limiter.whole_seconds else RUNS_PER_REPEAT)
                values = [overshoot(bench, limiter) for _ in range(runs)]
                figures = min(values), percentile(values, 0.5), percentile(values, 0.99), max(values)
                rows.append([limiter.name, load, str(runs),
                             *(f"{figure / MILLISECOND:.1f}" for figure in figures)])
                if limiter.is_ours:
                    targets.append(Target(f"{limiter.name}, {load}: 99th percentile over 10 ms",
                                          figures[2] / MOST_OVERSHOOT, 1))
    print_table("CPU time past the limit, in ms; loaded is two spinning processes for each core",
                ["Limiter", "Machine", "Runs", "Least", "Median", "99th percentile", "Most"], rows)
    return targets


def measure_supervision(bench: Bench) -> list[Target]:
    progress("the cost of --no-heap")
    limits = "run -q --no-heap --cpu-limit 1h --wall-limit 1h --memory-limit 8G --result result.json".split()
    rows, targets = [], []
    for name, command in ("/bin/true", ("/bin/true",)), ("lua", bench.prepare("lua").command):
        pairs = [(run(command, bench.folder), run([MEMLOUPE, *limits, *command], bench.folder))
                 for _ in range(2 * bench.repeats)]
        walls = [median(one.wall for one in side) for side in zip(*pairs)]
        cpus = [median(one.cpu for one in side) for side in zip(*pairs)]
        rows.append([name, *(f"{time / MILLISECOND:.1f}" for time in (*walls, *cpus))])
        if name == "lua":
            targets.append(Target("lua: CPU time of --no-heap over native",
                                  median(limited.cpu / alone.cpu for alone, limited in pairs), MOST_SLOWDOWN))
    print_table("--no-heap with three limits, in ms, memloupe's own processes included",
                ["Program", "Wall, native", "Wall, limited", "CPU, native", "CPU, limited"], rows)
    return targets


def measure_limits(bench: Bench) -> list[Target]:
    return measure_overshoot(bench) + measure_supervision(bench)
