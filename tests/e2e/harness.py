"""Builds programs and runs them, alone or under memloupe, in one test's own folder."""
from __future__ import annotations

import json
import os
import signal
import subprocess
from pathlib import Path
from typing import Any, Mapping, Sequence, Union

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ROOT / "tests" / "programs"
BUILD = Path(os.environ.get("MEMLOUPE_BUILD", ROOT / "build")).resolve()
MEMLOUPE = BUILD / "bin" / "memloupe"
MEMLOUPE_VALGRIND = BUILD / "bin" / "memloupe-valgrind"
RUNTIME = BUILD / "lib" / "memloupe" / "libmemloupe.so"
RECORDING = "run.mlp"

Argument = Union[str, Path]
Row = dict[str, Any]
Result = subprocess.CompletedProcess[str]


class Workspace:
    """A folder, and the commands that run in it. The `work` fixture gives each test a new one."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._started: list[subprocess.Popen[str]] = []

    def write(self, name: str, text: str) -> Path:
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def compile(self, source: Argument, *flags: Argument, output: str | None = None,
                compiler: str | None = None) -> Path:
        """Builds a file of tests/programs, or any absolute path. `flags` override the default, -g -O1."""
        path = PROGRAMS / source
        program = self.path / (output or path.stem)
        compiler = compiler or ("g++" if path.suffix == ".cpp" else "gcc")
        self.run(compiler, "-g", "-O1", "-pthread", "-I", ROOT / "include", path, "-o", program, *flags,
                 check=True)
        return program

    def compile_text(self, text: str, *flags: Argument, name: str = "program.c", output: str | None = None,
                     compiler: str | None = None) -> Path:
        """Builds source text; the suffix of `name` selects C or C++."""
        return self.compile(self.write(name, text), *flags, output=output, compiler=compiler)

    def start(self, *command: Argument, env: Mapping[str, str] | None = None,
              **options: Any) -> subprocess.Popen[str]:
        """Starts a command in a process group of its own, which is killed when the test ends.

        `env` adds to the environment. `options` go to Popen; all three streams are pipes by default.
        """
        defaults: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE,
                                    "stderr": subprocess.PIPE, "cwd": self.path, "start_new_session": True}
        process = subprocess.Popen([str(part) for part in command], env={**os.environ, **(env or {})},
                                   text=True, errors="backslashreplace", **{**defaults, **options})
        self._started.append(process)
        return process

    def run(self, *command: Argument, env: Mapping[str, str] | None = None, input: str | None = None,
            timeout: float = 120, check: bool = False, **options: Any) -> Result:
        """Runs a command to its end. A death by signal N is the status -N."""
        process = self.start(*command, env=env, **options)
        stdout, stderr = process.communicate(input, timeout)
        if check:
            assert process.returncode == 0, f"{process.args!r} gave {process.returncode}:\n{stderr}"
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def memloupe(self, *arguments: Argument, **options: Any) -> Result:
        return self.run(MEMLOUPE, *arguments, **options)

    def valgrind_mode(self, *arguments: Argument, **options: Any) -> Result:
        return self.run(MEMLOUPE_VALGRIND, *arguments, **options)

    def record(self, *command: Argument, flags: Sequence[Argument] = (), output: str = RECORDING,
               **options: Any) -> Result:
        return self.memloupe("run", "-o", output, *flags, "--", *command, **options)

    def record_unchanged(self, *command: Argument, **options: Any) -> Result:
        """Records a command, and checks that its status and standard output are what they are alone."""
        alone = self.run(*command, **options)
        recorded = self.record(*command, **options)
        assert (recorded.returncode, recorded.stdout) == (alone.returncode, alone.stdout), recorded.stderr
        return recorded

    def rows(self, command: str, *arguments: Argument, recording: Argument = RECORDING) -> list[Row]:
        """The rows of `memloupe COMMAND RECORDING ARGUMENTS --json`."""
        printed = self.memloupe(command, recording, *arguments, "--json", check=True).stdout
        return list(json.loads(printed)["rows"])

    def close(self) -> None:
        for process in self._started:
            # Once a group's leader has been waited for, its number may belong to someone else.
            if process.returncode is None:
                try:
                    os.killpg(process.pid, signal.SIGKILL)
                except ProcessLookupError:
                    process.kill()
                process.wait()
            for stream in process.stdin, process.stdout, process.stderr:
                if stream:
                    stream.close()


def bytes_of(leaks: Sequence[Row], kind: str) -> int:
    """The total of one kind among the rows of `memloupe leaks` that nothing hides."""
    return sum(row["bytes"] for row in leaks if row["kind"] == kind and not row["hidden_by"])


def functions_of(row: Row) -> list[str]:
    """The functions of a row's stack, innermost first; "" where one is unknown."""
    return [frame["function"] or "" for frame in row["stack"]]
