"""What `memloupe watch` costs the program that it shows."""
from __future__ import annotations

import os
import pty
import subprocess
import threading
import time
from contextlib import suppress
from statistics import median

from measure import Failure, children_cpu
from pairs import Spread, run_pairs
from subjects import MEMLOUPE, Bench
from tables import Target, print_table, progress

WATCHED = "lua", "python", "churn-2"
START_UP = 0.05


class Watcher:
    """`memloupe watch` on a terminal that nobody looks at."""

    def __init__(self, pid: int) -> None:
        self._terminal, other_end = pty.openpty()
        self._drawn = b""
        self._process = subprocess.Popen([MEMLOUPE, "watch", str(pid)], stdin=other_end, stdout=other_end,
                                         stderr=other_end, env={**os.environ, "TERM": "xterm"})
        os.close(other_end)
        self._reader = threading.Thread(target=self._read)
        self._reader.start()

    def _read(self) -> None:
        with suppress(OSError):
            while drawn := os.read(self._terminal, 1 << 16):
                self._drawn += drawn

    def quit(self) -> float:
        """Returns the CPU time that it used."""
        before = children_cpu()
        with suppress(OSError):
            os.write(self._terminal, b"q")
        status = self._process.wait()
        self._reader.join()
        os.close(self._terminal)
        if status != 0 or b"Allocations" not in self._drawn:
            raise Failure(f"watch showed no rates: {self._drawn[-300:]!r}")
        return children_cpu() - before


def record(bench: Bench, name: str, is_watched: bool) -> tuple[float, float]:
    """The wall time of a recorded run, and the watcher's own CPU time."""
    workload = bench.prepare(name)
    started = time.monotonic()
    with subprocess.Popen(["env", *workload.environment, *bench.under("memloupe", workload.command)],
                          cwd=bench.folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        time.sleep(START_UP)
        watcher = Watcher(process.pid) if is_watched else None
    wall = time.monotonic() - started
    cpu = watcher.quit() if watcher else 0
    if process.returncode != 0:
        raise Failure(f"status {process.returncode} from {name}")
    return wall, cpu


def measure_watch(bench: Bench) -> list[Target]:
    rows, ratios = [], []
    for name in [name for name in bench.workloads if name in WATCHED] or bench.workloads:
        progress(f"watching {name}")
        pairs = run_pairs(bench.repeats, lambda: record(bench, name, False),
                          lambda: record(bench, name, True))
        ratio = Spread.of(watched[0] / alone[0] for alone, watched in pairs)
        ratios.append(ratio.median)
        rows.append([name, f"{median(alone[0] for alone, _ in pairs):.2f} s", f"{ratio:.3f}",
                     f"{median(cpu / wall for _, (wall, cpu) in pairs):.2%}"])
    print_table("A recorded run that is watched", ["Workload", "Unwatched", "Watched over that",
                                                   "The watcher's share of a core"], rows)
    return [Target("Watched over unwatched, on average", sum(ratios) / len(ratios), 1.02)]
