"""memloupe attach: records a running process, and leaves it as it was."""
from __future__ import annotations

import contextlib
import os
import random
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness import MEMLOUPE, RECORDING, Argument, Workspace
from reach_cases import CASES, bad_calls, counted, flowing, kinds_in, only_x86
from scenarios import built, children_of, definite, library, notices, query, verdicts

YAMA = Path("/proc/sys/kernel/yama/ptrace_scope")
is_root = os.geteuid() == 0
needs_root = pytest.mark.skipif(not is_root, reason="needs root")
pytestmark = [only_x86, pytest.mark.skipif(not is_root and YAMA.exists() and int(YAMA.read_text()) > 0,
                                           reason="needs the privilege to trace, which Yama withholds")]


class Target:
    """A program that prints "ready", and then answers each line."""

    def __init__(self, work: Workspace, *command: Argument, env: dict[str, str] | None = None) -> None:
        self.work = work
        self.process = work.start(*command, env=env)
        self.pid = self.process.pid
        assert self.process.stdout and self.process.stdout.readline() == "ready\n"

    def say(self, word: str) -> str:
        assert self.process.stdin and self.process.stdout
        print(word, file=self.process.stdin, flush=True)
        return str(self.process.stdout.readline())

    def attach(self, *flags: str) -> subprocess.Popen[str]:
        memloupe = self.work.start(MEMLOUPE, "attach", str(self.pid), "-o", RECORDING, *flags)
        assert memloupe.stderr
        line = memloupe.stderr.readline()
        assert f"recording process {self.pid}" in line
        return memloupe

    def end(self) -> None:
        assert self.process.communicate("", 30) == ("ok\n", "") and self.process.returncode == 0


def let_go(memloupe: subprocess.Popen[str]) -> str:
    memloupe.send_signal(signal.SIGINT)
    summary = memloupe.communicate(timeout=60)[1]
    assert memloupe.returncode == 0, summary
    return flowing(summary)


def code_of(pid: int) -> bytes:
    """All that the process can run of its files."""
    code = b""
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for fields in map(str.split, Path(f"/proc/{pid}/maps").read_text().splitlines()):
            if "x" in fields[1] and fields[-1].startswith("/"):
                start, end = (int(address, 16) for address in fields[0].split("-"))
                code += os.pread(memory.fileno(), end - start, start)
    return code


def state_of(pid: int) -> list[str]:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return [line for line in lines if line.startswith(("SigBlk", "SigIgn", "SigCgt", "TracerPid"))] + sorted(
        os.listdir(f"/proc/{pid}/fd"))


def busy(*flags: str) -> Path:
    return built(str(CASES / "attach.cpp"), "-O2", *flags)


def server(*flags: str, compiler: str | None = None) -> Path:
    return built("reach/server.c", *flags, compiler=compiler)


@pytest.mark.sanitized
@pytest.mark.parametrize("flags", [(), ("-static-pie",)], ids=["dynamic", "static"])
def test_one_request(work: Workspace, flags: tuple[str, ...]) -> None:
    target = Target(work, busy(*flags))
    before = code_of(target.pid), state_of(target.pid)
    memloupe = target.attach()
    assert target.say("request") == "done\n"
    assert "was running before memloupe attached" in let_go(memloupe)
    assert (code_of(target.pid), state_of(target.pid)) == before
    assert target.say("request") == "done\n"
    target.end()
    assert counted(work, "request") == (100, 33300) and bad_calls(work) == []
    # Stale pointers in the frames of the wait hold two. Without PIE the heap lies so low that the masked
    # links of glibc's older free chunks can hold more.
    assert dict(kinds_in(work, "request"))["definite"] >= 33300 - 4 * 333
    assert [kind for kind, _ in kinds_in(work, "churn") if kind == "definite"] == []


def test_many_rounds_leave_nothing_behind(work: Workspace) -> None:
    target = Target(work, busy())
    sizes = []
    for _ in range(12):
        work.memloupe("attach", str(target.pid), "-q", "--for", "0.001", "-o", RECORDING, check=True)
        sizes.append(len(Path(f"/proc/{target.pid}/maps").read_text().splitlines()))
    target.end()
    assert max(sizes) <= min(sizes) + 3


def tracer_of(pid: int) -> int:
    return int(Path(f"/proc/{pid}/status").read_text().split("TracerPid:")[1].split()[0])


def test_program_survives_memloupe_being_killed(work: Workspace) -> None:
    target = Target(work, busy())
    chance = random.Random(1)
    for _ in range(15):
        memloupe = work.start(MEMLOUPE, "attach", str(target.pid), "-q", "--for", "0.001", "-o", RECORDING)
        # The moments that matter are those in which its child traces.
        while memloupe.poll() is None and not (tracer := tracer_of(target.pid)):
            pass
        time.sleep(chance.uniform(0, 0.005))
        if memloupe.poll() is None and tracer_of(target.pid) == tracer:
            with contextlib.suppress(ProcessLookupError):
                os.kill(tracer, signal.SIGKILL)
        memloupe.kill()
        memloupe.communicate()
        assert target.say("request") == "done\n"
    memloupe = target.attach()
    assert target.say("request") == "done\n"
    let_go(memloupe)
    target.end()
    assert counted(work, "request") == (100, 33300)


def test_sleep_ends_on_time(work: Workspace) -> None:
    """Were it to begin again after each pause and scan, it would never end."""
    target = Target(work, work.compile_text("""
        #include <stdio.h>
        #include <time.h>
        int main(void) { puts("ready"); fflush(stdout); return nanosleep(&(struct timespec){ 1, 0 }, NULL); }
    """))
    for _ in range(100):
        if target.process.poll() is None:
            work.memloupe("attach", str(target.pid), "-q", "--for", "0.01", "-o", RECORDING)
    assert target.process.poll() == 0


@pytest.mark.parametrize("kind", ["glibc", "static", "musl", "static musl", "jemalloc"])
def test_older_blocks_threads_and_waits(work: Workspace, kind: str) -> None:
    musl_flags = ("-idirafter", "/usr/include", "-idirafter", "/usr/include/x86_64-linux-gnu")
    program = server(*(musl_flags if "musl" in kind else ()), *(["-static"] if "static" in kind else []),
                     compiler="musl-gcc" if "musl" in kind else None)
    preload = {"LD_PRELOAD": library("libjemalloc.so.2")} if kind == "jemalloc" else {}
    target = Target(work, program, env=preload)
    memloupe = target.attach()
    assert [target.say(word) for word in ("hold", "thread", "thread")] == ["done\n"] * 3
    let_go(memloupe)
    target.end()
    assert counted(work, "hold") == (2, 333) and counted(work, "lose") == (2, 666)
    assert notices(work) == ["attached"] and bad_calls(work) == []
    # jemalloc's older tables point at its blocks, and cannot be told from older blocks.
    if kind == "jemalloc":
        assert set(verdicts(work)) <= set(definite(222, 333, 666))
    # Without malloc_usable_size, it is not known how much of an older block has been freed.
    elif kind == "static musl":
        assert verdicts(work) == definite(666)
    else:
        assert verdicts(work) == definite(222, 666)


def test_ctl_and_a_second_memloupe(work: Workspace) -> None:
    target = Target(work, server())
    memloupe = target.attach()
    target.say("thread")
    assert "333 B in 1 block definitely lost" in work.memloupe("ctl", str(target.pid), "leaks").stdout
    second = work.memloupe("attach", str(target.pid))
    assert second.returncode == 125 and "being recorded already" in second.stderr
    work.memloupe("ctl", str(target.pid), "reset", check=True)
    target.say("hold")
    let_go(memloupe)
    target.end()
    assert counted(work, "lose") == (0, 0) and counted(work, "hold") == (2, 333)


def test_forked_child_is_recorded_and_let_go(work: Workspace) -> None:
    target = Target(work, server())
    code = code_of(target.pid)
    memloupe = target.attach()
    child = int(target.say("fork"))
    let_go(memloupe)
    assert code_of(child) == code
    os.kill(child, signal.SIGKILL)
    assert verdicts(work) == definite(444)


@pytest.mark.parametrize("word, ending", [("exit", "exit"), ("exec", "exec")])
def test_recording_ends_with_the_program(work: Workspace, word: str, ending: str) -> None:
    target = Target(work, server())
    memloupe = target.attach()
    assert target.say(word) == ("ready\n" if word == "exec" else "")
    assert memloupe.wait(30) == 0
    assert query(work, "SELECT ending FROM processes") == [{"ending": ending}]
    if word == "exec":
        target.end()
    else:
        assert target.process.wait() == 7 and verdicts(work) == definite(555)


def test_fatal_filter_is_refused(work: Workspace) -> None:
    target = Target(work, server())
    target.say("sandbox")
    result = work.memloupe("attach", str(target.pid))
    assert result.returncode == 125 and "seccomp filter" in result.stderr
    target.end()


@needs_root
def test_process_in_a_container(work: Workspace) -> None:
    (work.path / "root/proc").mkdir(parents=True)
    work.run("cp", server("-static"), "root/server", check=True)
    target = Target(work, "unshare", "--user", "--map-root-user", "--net", "--mount", "--pid", "--fork",
                    "--root=root", "--mount-proc=/proc", "/server")
    [target.pid] = children_of(target.pid)
    memloupe = target.attach()
    target.say("hold")
    let_go(memloupe)
    target.end()
    assert kinds_in(work, "hold") == [("definite", 222), ("reachable", 111)]


@needs_root
@pytest.mark.parametrize("caller, cause", [
    (("setpriv", "--bounding-set=-sys_ptrace"),
     "has capabilities that memloupe has not; memloupe lacks CAP_SYS_PTRACE"),
    (("setpriv", "--reuid=65534", "--inh-caps=+dac_override", "--ambient-caps=+dac_override"),
     "belongs to another user (0); run memloupe as root")], ids=["capability", "user"])
def test_denial_names_its_cause(work: Workspace, caller: tuple[str, ...], cause: str) -> None:
    target = Target(work, server())
    result = work.run(*caller, MEMLOUPE, "attach", str(target.pid), "-o", "/dev/null")
    assert result.returncode == 125 and cause in flowing(result.stderr)
    target.end()


@pytest.mark.parametrize("pid, complaint",
                         [("4194304", "No such process"), ("0", "no process 0"), ("x", "x")])
def test_bad_pid(work: Workspace, pid: str, complaint: str) -> None:
    result = work.memloupe("attach", pid)
    assert result.returncode == 125 and complaint in result.stderr and not list(work.path.iterdir())
