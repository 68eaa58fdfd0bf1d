"""Runs one command, and says what it cost."""
from __future__ import annotations

import os
import resource
import shlex
import signal
import subprocess
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Sequence

TIMEOUT = 1800
KIB = 1 << 10
MIB = 1 << 20


class Failure(Exception):
    """A run went wrong, so its figures mean nothing: a crash looks very fast."""


@dataclass(frozen=True)
class Run:
    wall: float
    cpu: float  # Of the command and all the processes that it waited for.
    ended: float  # On the monotonic clock.
    output: str


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run(command: Sequence[str], folder: Path) -> Run:
    # Files, since a pipe would make us wait for whatever the command leaves behind, and compete with it.
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        cpu_before, started = children_cpu(), time.monotonic()
        process = subprocess.Popen(command, cwd=folder, stdin=subprocess.DEVNULL, stdout=output,
                                   stderr=errors, start_new_session=True)
        # Popen.wait(timeout) polls, which is too coarse for a run of milliseconds.
        watchdog = threading.Timer(TIMEOUT, os.killpg, (process.pid, signal.SIGKILL))
        watchdog.start()
        try:
            status = process.wait()
            ended = time.monotonic()
        finally:
            watchdog.cancel()
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)
        output.seek(0)
        errors.seek(0)
        if status != 0:
            complaint = errors.read().decode(errors="replace")[-500:]
            raise Failure(f"status {status} from {shlex.join(command)}\n{complaint}")
        return Run(ended - started, children_cpu() - cpu_before, ended,
                   output.read().decode(errors="replace"))


class PeakMemory:
    """The resident peak of a command's largest process.

    GNU time measures it, since a child of ours would start with Python's own peak.
    """

    def __init__(self, folder: Path) -> None:
        self._path = folder / "peak-memory.txt"

    def wrap(self, command: Sequence[str]) -> list[str]:
        return ["/usr/bin/time", "--format=%M", f"--output={self._path}", *command]

    def read(self) -> int:
        return int(self._path.read_text().split()[-1]) * KIB


def own_peak_memory(command: Sequence[str], folder: Path, figure: str = "VmHWM") -> int:
    """The peak of a figure in the status of the command's first process, read every millisecond."""
    peak = 0
    with subprocess.Popen(command, cwd=folder, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
                          stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            for line in Path(f"/proc/{process.pid}/status").read_text(errors="replace").splitlines():
                if line.startswith(f"{figure}:"):
                    peak = max(peak, int(line.split()[1]) * KIB)
            time.sleep(0.001)
    if process.returncode != 0:
        raise Failure(f"status {process.returncode} from {shlex.join(command)}")
    return peak
