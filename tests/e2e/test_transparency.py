"""To its caller, `run` closes descriptors, stops and continues when the program does. To the program, the
supervisor is no child."""
import os
import signal
import sys
import time
from pathlib import Path

import pytest

from harness import MEMLOUPE, MEMLOUPE_VALGRIND, RECORDING

MODES = pytest.mark.parametrize("flags", [(), ("--wall-limit", "100s")], ids=["plain", "limits"])


def start(work, flags, script, **options):
    return work.start(MEMLOUPE, "run", "-o", RECORDING, *flags, "--", "bash", "-c", script, **options)


@MODES
def test_the_caller_sees_the_end_of_output(work, flags):
    reader, writer = os.pipe()
    run = start(work, flags, f"echo answer; exec >&- {writer}>&-; read line", pass_fds=[writer])
    os.close(writer)
    with open(reader) as extra:
        assert (run.stdout.read(), extra.read(), run.poll()) == ("answer\n", "", None)
    run.stdin.write("\n")
    run.stdin.close()
    assert RECORDING in run.stderr.read() and run.wait(60) == 0


@MODES
def test_a_writer_learns_that_input_is_closed(work, flags):
    run = start(work, flags, "exec <&-; exec sleep 100")
    with pytest.raises(BrokenPipeError):
        os.write(run.stdin.fileno(), bytes(1 << 20))
        os.write(run.stdin.fileno(), b"more")
    assert run.poll() is None
    run.terminate()
    run.wait(60)


@MODES
def test_the_caller_sees_the_end_of_standard_error(work, flags):
    run = start(work, flags, "exec 2>&-; read line")
    assert (run.stderr.read(), run.poll()) == ("", None)
    run.stdin.write("\n")
    run.stdin.close()
    assert run.wait(60) == 0 and RECORDING in run.stderr.read()


def test_a_program_that_closes_standard_error_to_exit_has_its_summary(work):
    assert RECORDING in work.record("sh", "-c", "exec 2>&-").stderr


def test_an_output_may_be_an_inherited_descriptor(work):
    result = work.record("true", flags=["--html", "/dev/fd/1"])
    assert result.returncode == 0 and "<html" in result.stdout


@pytest.fixture
def job(work):
    """Starts a script as a shell starts a job, and gives the program's pid too. Stop signals other than
    SIGSTOP do nothing to a group that has no parent in its session."""
    def start_job(flags, script):
        run = start(work, flags, f"echo $$; {script}", start_new_session=False, preexec_fn=os.setpgrp)
        return run, int(run.stdout.readline())
    return start_job


def await_stop(run):
    deadline = time.monotonic() + 60
    while not (change := os.waitid(os.P_PID, run.pid, os.WSTOPPED | os.WNOHANG)):
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return change.si_status


def is_stopped(pid):
    return "State:\tT" in Path(f"/proc/{pid}/status").read_text()


@MODES
@pytest.mark.parametrize("resume", ["memloupe", "group", "program"])
@pytest.mark.parametrize("number", [signal.SIGTSTP, signal.SIGSTOP], ids=["TSTP", "STOP"])
def test_run_stops_when_the_program_stops_itself(job, flags, number, resume):
    run, pid = job(flags, f"kill -{number:d} $$; echo on")
    assert await_stop(run) == number
    os.kill({"memloupe": run.pid, "group": -run.pid, "program": pid}[resume], signal.SIGCONT)
    assert (run.stdout.readline(), run.wait(60)) == ("on\n", 0)


@MODES
@pytest.mark.parametrize("send", [os.kill, os.killpg], ids=["to-memloupe", "to-group"])
def test_a_stop_signal_stops_both(job, flags, send):
    run, pid = job(flags, "while read line; do echo $line; done")
    send(run.pid, signal.SIGTSTP)
    assert await_stop(run) == signal.SIGTSTP and is_stopped(pid)
    send(run.pid, signal.SIGCONT)
    print("on", file=run.stdin, flush=True)
    assert run.stdout.readline() == "on\n"
    send(run.pid, signal.SIGTSTP)
    assert await_stop(run) == signal.SIGTSTP
    send(run.pid, signal.SIGCONT)
    run.communicate(timeout=60)
    assert run.returncode == 0


def test_run_goes_on_if_the_program_ignores_a_stop_signal(job):
    run, _ = job((), "trap '' TSTP; echo ready; read line")
    run.stdout.readline()
    os.killpg(run.pid, signal.SIGTSTP)
    run.communicate("\n", 60)
    assert run.returncode == 0


def test_a_stopped_run_still_answers(work, job):
    run, pid = job((), "kill -STOP $$")
    await_stop(run)
    assert work.memloupe("ctl", str(pid), "mark", "later").returncode == 0
    assert is_stopped(pid)


def test_a_stopped_program_meets_its_wall_limit(job):
    run, _ = job(("--wall-limit", "0.5s"), "kill -STOP $$")
    assert run.wait(60) == 124


REAPER = """#include <stdio.h>
    #include <sys/prctl.h>
    #include <sys/wait.h>
    #include <unistd.h>
    int main(void) {
        int children = 0, is_subreaper = 0;
        if (!fork()) _exit(0);
        while (wait(0) > 0) children++;
        prctl(PR_GET_CHILD_SUBREAPER, &is_subreaper);
        printf("%d %d %d", children, is_subreaper, getpid() == 1);
    }"""


def test_a_subreaper_does_not_adopt_the_supervisor(work):
    become = "import ctypes, os, sys; ctypes.CDLL(None).prctl(36, 1); os.execv(sys.argv[1], sys.argv[1:])"
    result = work.run(sys.executable, "-c", become, MEMLOUPE_VALGRIND, work.compile_text(REAPER))
    assert result.stdout == "1 1 0" and "ERROR SUMMARY" in result.stderr


def test_the_first_process_does_not_wait_for_the_supervisor(work):
    enter = ("unshare", "--map-root-user", "--pid", "--fork", "--kill-child", "--mount-proc")
    if work.run(*enter, "true").returncode:
        pytest.skip("needs the privilege to make namespaces")
    result = work.run(*enter, MEMLOUPE_VALGRIND, work.compile_text(REAPER))
    assert result.stdout == "1 0 1" and result.stderr.count("ERROR SUMMARY") == 2
