"""Builds the stand-in CUDA driver and the programs that use it, and judges the cases of tests/cases/gpu."""
from __future__ import annotations

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import ROOT, Row, Workspace, bytes_of, functions_of
from leak_cases import header_of
from scenarios import built

CASES = ROOT / "tests" / "cases" / "gpu"
NVCC = shutil.which("nvcc", path=f"{os.environ['PATH']}:/usr/local/cuda/bin")

needs_toolkit = pytest.mark.skipif(not NVCC, reason="the CUDA toolkit (nvcc) is not installed")


def toolkit_flags(variable: str) -> list[str]:
    """nvcc's own flags for the host compiler. Its path tells nothing, since it is often a wrapper script."""
    assert NVCC, "nvcc is neither in PATH nor in /usr/local/cuda/bin"
    steps = subprocess.run([NVCC, "--dryrun", "-E", "-x", "cu", os.devnull], capture_output=True, text=True,
                           check=True, timeout=60).stderr
    return shlex.split(" ".join(re.findall(rf"^#\$ {variable}=(.*)$", steps, re.MULTILINE)))


def toolkit_libraries() -> str:
    """A search path for the shared runtime, without the stubs, whose libcuda only serves the linker."""
    return ":".join(flag[2:] for flag in toolkit_flags("LIBRARIES")
                    if flag.startswith("-L") and not flag.endswith("/stubs"))


def function_table(work: Workspace) -> list[Row]:
    """The rows of src/ledger/gpu_functions.h."""
    numbers = ["argument_count", "since", "until", "size", "region", "image", "descriptor", "event",
               "blocking", "stream", "host", "callback"]
    values = "".join(f", f->{name}" for name in numbers)
    program = work.compile_text(f"""
        #include "ledger/gpu_functions.h"
        #include <stdio.h>
        int main(void) {{
            for (const struct gpu_function *f = gpu_functions; f < gpu_functions + GPU_FUNCTION_COUNT; f++)
                printf("%s,%s,%s{",%d" * len(numbers)}\\n", f->name, f->suffix, f->per_thread{values});
        }}
    """, f"-I{ROOT}/src")
    rows = [line.split(",") for line in work.run(program, check=True).stdout.split()]
    return [{"name": row[0], "suffix": row[1], "per_thread": row[2], **dict(zip(numbers, map(int, row[3:])))}
            for row in rows]


def standin(*flags: str, compiler: str | None = None) -> Path:
    """A folder with the stand-in, as libcuda.so.1 and libcuda.so."""
    library = built("gpu/cuda_standin.c", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", *flags,
                    compiler=compiler)
    for name in "libcuda.so.1", "libcuda.so":
        if not library.with_name(name).exists():
            library.with_name(name).symlink_to(library)
    return library.parent


def linking_to(folder: Path) -> tuple[str, ...]:
    return f"-L{folder}", "-lcuda", f"-Wl,-rpath,{folder}", "-ldl"


def cuda_program(*flags: str, compiler: str | None = None) -> Path:
    return built("gpu/cuda.c", *flags, *linking_to(standin("-Wl,-Bsymbolic", compiler=compiler)),
                 compiler=compiler)


def gpu_rows(work: Workspace) -> list[Row]:
    """The rows of `memloupe leaks` that are not the host's, and that nothing hides."""
    return [row for row in work.rows("leaks") if row["space"] != "host" and not row["hidden_by"]]


def gpu_sizes(work: Workspace) -> list[int]:
    return sorted(row["bytes"] for row in gpu_rows(work))


def assert_gpu_verdict(case: Path, leaks: list[Row]) -> None:
    """Besides the keys of leak_cases.py, `device` is the total of all spaces but the host."""
    header = header_of(case)
    shown = [row for row in leaks if not row["hidden_by"]]
    host = [row for row in shown if row["space"] == "host"]
    assert sum(row["bytes"] for row in shown if row["space"] != "host") == int(header["device"])
    assert [bytes_of(host, kind) for kind in ("definite", "indirect", "possible")] == [
        int(header["definite"]), 0, 0]
    errors = [row for row in shown if row["kind"] == "definite" or row["space"] != "host"]
    if "frame" in header:
        assert any(header["frame"] in name for row in errors for name in functions_of(row))
    else:
        assert not errors
