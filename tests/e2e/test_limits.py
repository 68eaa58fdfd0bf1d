"""run --cpu-limit, --wall-limit, --memory-limit, --heap-limit, --no-heap and --result.

How soon a limit acts is for the benchmark; here it must act, and never early.
"""
from __future__ import annotations

import ctypes.util
import json
import os
import select
import signal
from pathlib import Path
from typing import Any, Callable

import pytest

from harness import MEMLOUPE, RECORDING, Argument, Result, Row, Workspace, bytes_of, functions_of
from scenarios import built

MIB = 1 << 20
LOST = 7777 + 3333
BOTH_MODES = pytest.mark.parametrize("mode", ["", "--no-heap"])


@pytest.fixture(scope="module")
def hog(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return Workspace(tmp_path_factory.mktemp("hog")).compile("hog.c")


def judge(work: Workspace, flags: str, *command: Argument, **options: Any) -> tuple[Result, Row]:
    """The output's pipes end only when every process has, so a survivor shows as a timeout."""
    run = work.record(*command, flags=[*flags.split(), "--result", "result.json"], **options)
    return run, json.loads((work.path / "result.json").read_text())


def assert_stopped(run: Result, result: Row, kind: str) -> None:
    assert (run.returncode, result["verdict"]) == (124, f"{kind}-limit"), run.stderr
    figure = {"cpu": "cpu_time", "wall": "wall_time", "memory": "peak_memory"}[kind]
    assert result[figure] >= result[f"{kind}_limit"]


@pytest.mark.sanitized
@pytest.mark.parametrize("flags, way, kind, killer", [
    ("--cpu-limit 0.1s --grace 1h", "spin", "cpu", signal.SIGXCPU),
    ("--cpu-limit 0.1s --grace 20ms", "deaf", "cpu", signal.SIGKILL),
    ("--memory-limit 48M", "hoard", "memory", signal.SIGKILL),
    ("--memory-limit 48M", "hoard-without-main", "memory", signal.SIGKILL),
])
def test_a_limit_gives_the_profile_of_that_moment(work: Workspace, hog: Path, flags: str, way: str, kind: str,
                                                  killer: int) -> None:
    run, result = judge(work, flags, hog, way)
    assert_stopped(run, result, kind)
    assert result["signal"] == killer and result["heap_tracked"]
    assert f"was stopped at the {kind.replace('cpu', 'CPU')} limit" in run.stderr
    leaks = work.rows("leaks")
    assert bytes_of(leaks, "definite") == (0 if way == "hoard-without-main" else LOST)
    if kind == "memory":
        largest = max(leaks, key=lambda row: row["bytes"])
        assert largest["kind"] == "reachable" and largest["bytes"] > 40 * MIB
        assert "hoard" in functions_of(largest)
    assert run.stderr.splitlines()[1:5] == work.memloupe("summary", RECORDING).stdout.splitlines()[:4]


def test_the_signal_to_halt_goes_to_a_thread_and_not_to_the_process(work: Workspace) -> None:
    """Else one thread could take it after the kernel has woken another, whose wait would end in EINTR."""
    run, result = judge(work, "--wall-limit 0.5s", built("runtime/pending_control.c"), input="")
    assert_stopped(run, result, "wall")
    assert "SigPnd:\t0000000100000000\nShdPnd:\t0000000000000000" in run.stderr


def test_every_process_is_scanned_at_the_wall_limit(work: Workspace, hog: Path) -> None:
    run, result = judge(work, "--wall-limit 1.5s", "sh", "-c", f"{hog} sleep & {hog} sleep")
    assert_stopped(run, result, "wall")
    lost = [row for row in work.rows("leaks") if row["kind"] == "definite" and "lose" in functions_of(row)]
    assert sum(row["bytes"] for row in lost) == 2 * LOST and len({row["pid"] for row in lost}) == 2


@BOTH_MODES
def test_threads_add_up_and_a_handler_gets_its_grace(work: Workspace, hog: Path, mode: str) -> None:
    run, result = judge(work, f"{mode} --cpu-limit 0.15 --grace 1h", hog, "threads", "4")
    assert_stopped(run, result, "cpu")
    _, number, _, seconds = run.stdout.split()
    assert int(number) == signal.SIGXCPU and float(seconds) >= 0.15 and result["exit_status"] == 7


@BOTH_MODES
@pytest.mark.parametrize("way", ["children 0.02", "children 0.0002", "unwaited 0.03", "daemon"])
def test_children_count_however_they_end(work: Workspace, hog: Path, mode: str, way: str) -> None:
    run, result = judge(work, f"{mode} --cpu-limit 0.15 --grace 0", hog, *way.split())
    assert_stopped(run, result, "cpu")
    if not way.startswith("unwaited"):
        assert "unwaited_children" not in [warning["kind"] for warning in result["warnings"]]


@BOTH_MODES
def test_cpu_time_counts_each_child_once(work: Workspace, hog: Path, mode: str) -> None:
    before = os.times()
    run, result = judge(work, mode, "sh", "-c", f"{hog} children 0.02 5; {hog} burn 0.05")
    after = os.times()
    everything = after.children_user + after.children_system - before.children_user - before.children_system
    assert (run.returncode, result["verdict"]) == (0, "ok")
    assert 0.15 <= result["cpu_time"] <= everything + 0.02


@BOTH_MODES
@pytest.mark.parametrize("way", ["sleeping-daemon", "hop"])
def test_nothing_survives(work: Workspace, hog: Path, mode: str, way: str) -> None:
    run, result = judge(work, f"{mode} --wall-limit 0.15", hog, way)
    assert_stopped(run, result, "wall")
    assert "survivors" not in [warning["kind"] for warning in result["warnings"]]


@pytest.mark.parametrize("kill", [os.kill, os.killpg])
def test_nothing_survives_memloupe(work: Workspace, hog: Path, kill: Callable[[int, int], None]) -> None:
    process = work.start(MEMLOUPE, "run", "--no-heap", "--wall-limit", "2min", hog, "sleeping-daemon")
    assert process.stdout
    daemon = os.pidfd_open(int(process.stdout.readline()))
    kill(process.pid, signal.SIGKILL)
    assert select.select([daemon], [], [], 60)[0]
    os.close(daemon)


def test_a_child_that_memloupe_inherited_is_left_alone(work: Workspace, hog: Path) -> None:
    script = f"cat <&3 >echoed & exec {MEMLOUPE} run --no-heap --wall-limit 50ms {hog} sleep"
    process = work.start("sh", "-c", f"exec 3<&0; {script}")
    assert process.wait(60) == 124
    process.communicate("alive\n", 60)
    assert (work.path / "echoed").read_text() == "alive\n"


def test_a_reused_pid_is_not_signalled(work: Workspace, hog: Path) -> None:
    """In a pid namespace, a stranger is given the number of a child that the keeper has seen."""
    isolate = ["unshare", "--user", "--map-root-user", "--pid", "--fork", "--mount-proc"]
    if work.run(*isolate, "sh", "-c", "echo 9 >/proc/sys/kernel/ns_last_pid").returncode != 0:
        pytest.skip("needs the privilege to make a pid namespace")
    work.write("program", f"sleep 0.1 & wait; echo $! >ended; read go <go; exec {hog} spin")
    run = work.run(*isolate, "sh", "-c", f"""
        mkfifo ended go
        {MEMLOUPE} run --no-heap --cpu-limit 0.1 sh program & judge=$!
        read old <ended
        echo $((old - 1)) >/proc/sys/kernel/ns_last_pid
        sleep 100 & stranger=$!
        echo >go
        wait $judge; echo $? $((stranger - old))
        kill -USR1 $stranger; wait $stranger; kill -l $?""")
    assert run.stdout == "124 0\nUSR1\n"


def test_static_stripped_programs_are_limited(work: Workspace) -> None:
    program = work.compile("hog.c", "-static", "-s")
    for flags, way, kind in ("--cpu-limit 50ms", "spin", "cpu"), ("--memory-limit 32M", "hoard", "memory"):
        run, result = judge(work, f"{flags} --heap-limit 1M", program, way)
        assert_stopped(run, result, kind)
        assert "statically linked, so its heap was not tracked" in run.stderr and not result["heap_tracked"]
        assert "heap_limit_not_applied" in [warning["kind"] for warning in result["warnings"]]


@BOTH_MODES
@pytest.mark.parametrize("way, is_over", [
    ("spike 56", True), ("spread 16", True),
    ("spike 36", False), ("reserve 900", False), ("share 32", False), ("vfork 32", False),
    ("small-blocks 42", False),  # The block map would add a quarter.
])
def test_memory_is_what_is_resident_counted_once(work: Workspace, hog: Path, mode: str, way: str,
                                                 is_over: bool) -> None:
    run, result = judge(work, f"{mode} --memory-limit 48M", hog, *way.split())
    if is_over:
        assert_stopped(run, result, "memory")
    else:
        assert (run.returncode, result["verdict"]) == (0, "ok"), run.stderr
        assert result["peak_memory"] >= (0 if way.startswith("reserve") else int(way.split()[1]) * MIB)


def test_the_scan_and_the_block_map_are_shown_apart(work: Workspace, hog: Path) -> None:
    run, result = judge(work, "", hog, "small-blocks", "32")
    assert result["memloupe_memory"] >= 8 * MIB and "of memloupe's tables" in run.stderr
    assert result["memloupe_cpu_time"] > 0 and "of leak scans" in run.stderr
    assert float(run.stdout) <= result["cpu_time"] < float(run.stdout) + result["memloupe_cpu_time"]


@BOTH_MODES
@pytest.mark.parametrize("script, status, expected", [
    ("cat", 0, ("ok", 0, None)), ("cat; exit 3", 3, ("failed", 3, None)),
    ("cat; kill -SEGV $$", -signal.SIGSEGV, ("signal", None, signal.SIGSEGV)),
])
def test_within_its_limits_a_program_runs_as_ever(work: Workspace, mode: str, script: str, status: int,
                                                  expected: tuple[str, int | None, int | None]) -> None:
    run, result = judge(work, f"{mode} --cpu-limit 1h --wall-limit 1h --memory-limit 1G", "sh", "-c", script,
                        input="text")
    assert (run.returncode, run.stdout) == (status, "text")
    assert (result["verdict"], result["exit_status"], result["signal"]) == expected


def test_no_heap_leaves_the_program_and_the_folder_untouched(work: Workspace) -> None:
    script = "env; ls /proc/self/fd; grep -c memloupe.so /proc/self/maps; grep ^Sig[BI] /proc/self/status"
    run = work.memloupe("run", "--no-heap", "--cpu-limit", "1h", "sh", "-c", script)
    assert run.stdout == work.run("sh", "-c", script).stdout
    assert "the heap was not tracked" in run.stderr and "by the kernel's ticks" in run.stderr
    assert not list(work.path.iterdir())


def test_signals_pass_through_the_keeper(work: Workspace) -> None:
    script = "trap 'exit 9' TERM; echo ready; while :; do sleep 0.01; done"
    process = work.start(MEMLOUPE, "run", "--no-heap", "--wall-limit", "2min", "sh", "-c", script)
    assert process.stdout and process.stdout.readline() == "ready\n"
    process.terminate()
    assert process.wait(60) == 9
    script = f"trap 'echo heard' USR1; {MEMLOUPE} run --no-heap sh -c 'kill -USR1 $PPID'; :"
    assert work.run("sh", "-c", script).stdout == "heard\n"


@pytest.mark.parametrize("allocator", ["c", "jemalloc", "tcmalloc_minimal"])
def test_the_heap_limit_makes_every_kind_of_allocation_fail(work: Workspace, allocator: str) -> None:
    library = ctypes.util.find_library(allocator)
    program = work.compile("heap_limit.cpp", "-Wl,--no-as-needed", f"-l:{library}")
    run, result = judge(work, "--heap-limit 1M", program)
    assert (run.returncode, run.stdout, result["verdict"]) == (0, "done\n", "ok")
    assert result["refused_allocations"] >= 19
    assert "first 2.0 MiB for ask_too_much" in run.stderr
    assert work.rows("query", "SELECT peak FROM processes")[0]["peak"] <= MIB


def test_the_heap_limit_reaches_children(work: Workspace) -> None:
    script = "lua5.4 -e \"print(pcall(string.rep, 'x', 3e7))\"; true"
    run, result = judge(work, "--heap-limit 20M", "sh", "-c", script)
    assert run.stdout == "false\tnot enough memory\n" and result["refused_allocations"]


@pytest.mark.sanitized
@pytest.mark.parametrize("flags, message", [
    ("--cpu-limit 0", "a limit must be above 0"), ("--wall-limit soon", '"soon" is not a time'),
    ("--memory-limit -5", '"-5" is not a size'), ("--grace 1", "--cpu-limit, which is not given"),
    ("--no-heap --heap-limit 1M", "--heap-limit needs the runtime"),
    ("--result missing/result.json", "cannot write the result missing/result.json"),
])
def test_bad_options_are_refused_before_the_program_starts(work: Workspace, flags: str, message: str) -> None:
    run = work.record("echo", "started", flags=flags.split())
    assert (run.returncode, run.stdout) == (125, "") and message in run.stderr


def test_a_program_that_cannot_start_is_no_verdict(work: Workspace) -> None:
    work.write("script", "#!/missing\n").chmod(0o755)
    run = work.record("./script", flags=["--cpu-limit", "1", "--result", "result.json"])
    assert run.returncode == 127 and not (work.path / "result.json").exists()
