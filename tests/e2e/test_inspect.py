"""`memloupe inspect` walks the heap of a process that was never tracked, or of its core."""
from __future__ import annotations

import os
import platform
import re
from pathlib import Path

import pytest

from harness import RECORDING, Workspace, bytes_of
from scenarios import built

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="inspect needs an x86-64 processor")


def start(work: Workspace, program, *arguments, **options):
    server = work.start(program, *arguments, **options)
    assert server.stdout.readline() == "ready\n"
    return server


def inspect(work: Workspace, subject):
    result = work.memloupe("inspect", str(subject), "-o", RECORDING)
    if "Yama" in result.stderr and os.geteuid():
        pytest.skip("this user may not trace its own processes")
    return result


def assert_heap_is_known(work: Workspace, has_names: bool = True) -> None:
    leaks = work.rows("leaks")
    assert bytes_of(leaks, "indirect") == 400 * 1000
    assert sorted((row["bytes"] // row["blocks"], row["blocks"], row["type"])
                  for row in leaks if row["kind"] == "definite") == [(72, 400, "Request"), (303088, 1, None)]
    owners = {row["path"]: row for row in work.rows("owners")}
    [process] = work.rows("query", "SELECT live FROM processes")
    assert sum(row["retained"] for row in owners.values() if not row["depth"]) == process["live"]
    regions = work.rows("maps")
    assert [row["size"] for row in regions if row["kind"] == "live"] == [process["live"]]
    assert sum(row["resident"] for row in regions) == work.rows("query", "SELECT * FROM scans")[0]["resident"]
    if has_names:
        assert owners["server.sessions[].history"]["retained"] == 500 * 2040
        assert (owners["local"]["retained"], owners["local"]["scope"]) == (24008, "local, in main")
        assert 1 << 20 <= owners["server.aligned"]["retained"] < (1 << 20) + (1 << 17)
        types = {row["type"]: row for row in work.rows("top", "--by", "type")}
        assert (types["Order"]["live"], types["Session"]["live"]) == (500 * 104, 500 * 40)
        assert types["Order"]["allocations"] is None and types["Order"]["peak"] is None


@pytest.mark.sanitized
def test_a_live_process_goes_on_unharmed(work: Workspace) -> None:
    server = start(work, built("runtime/inspected.cpp"), env={"WITH_EPOLL": "1"})
    result = inspect(work, server.pid)
    assert result.returncode == 0 and "was paused for" in result.stderr, result.stderr
    resident = int(re.search(r"^Rss: +(\d+)", Path(f"/proc/{server.pid}/smaps_rollup").read_text(), re.M)[1])
    assert server.communicate("x") == ("1 0\n", "") and server.returncode == 0
    assert_heap_is_known(work)
    assert abs(work.rows("query", "SELECT * FROM scans")[0]["resident"] / 1024 - resident) < resident / 10
    assert work.memloupe("check", RECORDING, "--max-peak", "1G").returncode == 2
    for command in ["summary"], ["report"], ["growth"], ["export", "--format", "sarif"]:
        work.memloupe(command[0], RECORDING, *command[1:], check=True)


def test_a_stripped_static_program(work: Workspace) -> None:
    server = start(work, built("runtime/inspected.cpp", "-static", "-s"))
    assert inspect(work, server.pid).returncode == 0
    assert_heap_is_known(work, has_names=False)


def test_threads_that_allocate_meanwhile_cause_no_false_leak(work: Workspace) -> None:
    server = start(work, built("runtime/inspected.cpp"), "busy")
    for _ in range(3):
        result = inspect(work, server.pid)
        assert result.returncode == 0, result.stderr
        lost = {row["type"] or row["bytes"] for row in work.rows("leaks", "--kinds", "definite")}
        assert lost <= {"Request", 303088}
    assert server.communicate("x") == ("1 0\n", "")


@pytest.mark.sanitized
def test_a_core_and_its_damaged_forms(work: Workspace) -> None:
    server = start(work, built("runtime/inspected.cpp"), env={"MALLOC_ARENA_MAX": "2"})
    if work.run("gcore", "-o", "core", str(server.pid)).returncode and os.geteuid():
        pytest.skip("this user may not trace its own processes")
    core = work.path / f"core.{server.pid}"
    assert inspect(work, core).returncode == 0
    assert_heap_is_known(work)
    assert "both the core and the output" in work.memloupe("inspect", core, "-o", core).stderr
    os.truncate(core, core.stat().st_size // 2)
    for subject, cause in ((core, "cut short"), (built("runtime/inspected.cpp"), "not a core file"),
                           (work.write("empty", ""), "not a core file"), ("absent", "No such file")):
        result = inspect(work, subject)
        assert result.returncode == 2 and cause in result.stderr
    assert work.rows("leaks")


@pytest.mark.parametrize("how, cause", [("jemalloc", "libjemalloc.so.2 has an allocator of its own"),
                                        ("musl", "no heap of glibc"), ("overflow", "makes no sense")])
def test_what_cannot_be_walked_is_refused(work: Workspace, how: str, cause: str) -> None:
    program = work.compile_text("""#include <stdio.h>
        #include <stdlib.h>
        #include <string.h>
        #include <unistd.h>
        int main(int count, char **arguments) {
            char *volatile block = malloc(24), *volatile next = malloc(100);
            memset(block, 'x', strcmp(arguments[1], "overflow") ? 24 : 32 * count);
            return write(1, "ready\\n", 6) < 0 || read(0, block, 1) < 0;
        }""", "-w", compiler="musl-gcc" if how == "musl" else None)
    server = start(work, program, how, env={"LD_PRELOAD": "libjemalloc.so.2"} if how == "jemalloc" else {})
    result = inspect(work, server.pid)
    assert result.returncode == 2 and cause in result.stderr and not (work.path / RECORDING).exists()
    server.communicate("x")
    assert server.returncode == 0
