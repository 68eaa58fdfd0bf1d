"""Static programs and those for musl, into which the runtime is injected."""
from __future__ import annotations

import shlex
from pathlib import Path

import pytest

from harness import MEMLOUPE, Workspace, bytes_of, functions_of
from leak_cases import CASES as LEAK_CASES
from leak_cases import assert_verdict, header_of
from reach_cases import CASES, bad_calls, counted, flowing, kinds_in, only_x86
from scenarios import built, definite, lost, notices, query, verdicts

pytestmark = only_x86
OPTIMISED = ("-O2", "-fno-builtin")
BUILDS = {"static": (None, ("-static",)), "static-pie": (None, ("-static-pie",)),
          "musl": ("musl-gcc", ()), "static-musl": ("musl-gcc", ("-static",))}
# These use what musl does not have, or a linker that its wrapper cannot drive.
ONLY_GLIBC = {"exec-on-small-signal-stack", "jit-with-registered-frames", "suspended-coroutines",
              "folded-twin-functions"}


def builds_of_leak_cases() -> list[tuple[Path, str]]:
    """Each case that needs no loader, once for each libc; the two ways to link take turns."""
    chosen = []
    for number, case in enumerate(case for case in LEAK_CASES if "plugin" not in header_of(case)):
        chosen.append((case, ("static", "static-pie")[number % 2]))
        if case.suffix == ".c" and case.stem not in ONLY_GLIBC:
            chosen.append((case, ("static-musl", "musl")[number % 2]))
    return chosen


@pytest.mark.parametrize("case, build", builds_of_leak_cases(),
                         ids=lambda value: getattr(value, "stem", value))
def test_leak_case(work: Workspace, case: Path, build: str) -> None:
    compiler, flags = BUILDS[build]
    work.compile(case, *shlex.split(header_of(case).get("build", "")), *flags, output="prog",
                 compiler=compiler)
    work.record_unchanged("./prog", timeout=40)
    leaks = work.rows("leaks")
    # Without PIE the heap is at a random low address, and once in thousands an integer points into a block.
    if "-static" in flags and bytes_of(leaks, "possible") > int(header_of(case).get("possible", 0)):
        work.record_unchanged("./prog", timeout=40)
        leaks = work.rows("leaks")
    assert_verdict(case, leaks)


@pytest.mark.sanitized
@pytest.mark.parametrize("flag", ["-static", "-static-pie"])
def test_glibc(work: Workspace, flag: str) -> None:
    program = work.compile(CASES / "static-glibc.c", *OPTIMISED, flag)
    work.record_unchanged(program)
    assert (counted(work, "churn"), counted(work, "worker")) == ((2000, 200000), (1000, 100000))
    assert counted(work, "grow") == (60, 150300) and kinds_in(work, "keep") == [("reachable", 4000)]
    assert verdicts(work) == definite(12, 720) and bad_calls(work) == [] and notices(work) == []
    checked = work.valgrind_mode("--leak-check=full", "--error-exitcode=9", program)
    assert (checked.returncode, checked.stdout) == (9, "ok\n")
    assert "definitely lost: 732 bytes in 11 blocks" in checked.stderr and "Invalid" not in checked.stderr


def test_static_musl(work: Workspace) -> None:
    work.record_unchanged(work.compile(CASES / "static-musl.c", *OPTIMISED, "-static", compiler="musl-gcc"))
    assert (counted(work, "zeroed"), counted(work, "aligned")) == ((200, 20000), (4, 1024))
    assert kinds_in(work, "hold") == [("reachable", 3000)]
    assert verdicts(work) == definite(60) and bad_calls(work) == [] and notices(work) == []
    assert functions_of(lost(work)[0])[:4] == ["malloc", "strdup", "label", "main"]


def test_dynamic_musl(work: Workspace) -> None:
    source = CASES / "dynamic-musl.c"
    work.compile(source, *OPTIMISED, "-DPLUGIN", "-fPIC", "-shared", compiler="musl-gcc", output="plugin.so")
    program = work.compile(source, *OPTIMISED, compiler="musl-gcc")
    assert work.record(program, "./plugin.so", flags=["-q"]).stderr == ""
    assert kinds_in(work, "plugin_make") == definite(600) and kinds_in(work, "child") == definite(500)
    assert verdicts(work) == definite(500, 600)


@pytest.mark.parametrize("flags", [(), ("-l:libjemalloc.a",)], ids=["glibc", "jemalloc"])
def test_exception_passes_the_hook(work: Workspace, flags: tuple[str, ...]) -> None:
    work.record_unchanged(work.compile(CASES / "static-throw.cpp", "-O2", "-static", *flags))
    assert counted(work, "after") == (100, 4800) and verdicts(work) == definite(48) and notices(work) == []


@pytest.mark.parametrize("build", ["static", "static-musl"])
def test_double_free_in_valgrind_mode(work: Workspace, build: str) -> None:
    compiler, flags = BUILDS[build]
    program = work.compile_text("""#include <stdlib.h>
        int main(void) { char *volatile p = malloc(9); free(p); free(p); return 4; }""",
                                *flags, compiler=compiler)
    result = work.valgrind_mode(program)
    assert result.returncode == 4 and "Invalid free" in result.stderr
    assert "block of size 9 free'd" in result.stderr


@pytest.mark.parametrize("parent, child", [
    (None, "static"), (None, "musl"), ("static", None), ("static", "musl"),
    ("static-musl", "static-pie"), ("musl", "static-musl")])
def test_children_start_as_they_would_alone(work: Workspace, parent: str | None, child: str | None) -> None:
    programs = [built("reach/spawner.c", *BUILDS[build][1], compiler=BUILDS[build][0]) if build
                else built("reach/spawner.c") for build in (parent, child)]
    work.record_unchanged(*programs)
    assert sum(size for _, size in verdicts(work)) == 130 and notices(work) == []
    assert query(work, "SELECT id FROM processes WHERE NOT tracked") == []


def test_stripped_program_needs_its_debug_file(work: Workspace) -> None:
    program = work.compile(CASES / "static-glibc.c", *OPTIMISED, "-static")
    work.run("objcopy", "--only-keep-debug", program, "program.debug", check=True)
    work.run("objcopy", "--strip-all", "--add-gnu-debuglink=program.debug", program, check=True)
    work.record_unchanged(program)
    assert verdicts(work) == definite(12, 720)
    (work.path / "program.debug").unlink()
    said = flowing(work.record_unchanged(program).stderr)
    assert "it is stripped, and no debug file was found" in said and "No leaks" not in said


def test_program_runs_untracked_under_a_debugger(work: Workspace) -> None:
    program = built("reach/spawner.c", "-static")
    result = work.run(MEMLOUPE, "run", "-o", "run.mlp", "gdb", "-batch", "-nx", "-ex", "run", program)
    assert "exited normally" in result.stdout and "static" in notices(work)
