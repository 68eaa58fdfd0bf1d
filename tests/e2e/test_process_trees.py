"""Children are followed however they start, signals arrive once, and nothing shows in the environment."""
import os
import re
import shutil
import signal
import struct
from pathlib import Path

import pytest

from harness import MEMLOUPE, MEMLOUPE_VALGRIND, PROGRAMS, RECORDING
from scenarios import built, definite, notices, query, verdicts

WAYS = re.findall(r"SCENARIO\((by_\w+)", (PROGRAMS / "runtime" / "family.c").read_text())


@pytest.fixture
def family():
    return built("runtime/family.c")


def start_recording(work, *command):
    return work.start(MEMLOUPE, "run", "-o", RECORDING, "--", *command)


def own_leaks(work):
    """Those of our program, whatever shells and tools leave behind."""
    return sorted((row["kind"], row["bytes"]) for row in query(
        work, "SELECT kind, bytes FROM leaks JOIN processes p ON p.id = process"
              " WHERE kind != 'reachable' AND program LIKE '%/family'"))


@pytest.mark.sanitized
@pytest.mark.parametrize("way", WAYS)
def test_a_child_is_followed(work, family, way):
    assert work.record_unchanged(family, "leak", way).returncode == 0
    assert (own_leaks(work), notices(work)) == (definite(1001, 2002), [])
    assert len(query(work, "SELECT id FROM processes WHERE parent IS NULL")) == 1
    assert query(work, "SELECT id FROM processes WHERE ending = 'exit' AND status = 7")


@pytest.mark.sanitized
def test_an_inherited_leak_is_reported_once(work, family):
    work.record_unchanged(family, "leak", "three_children")
    assert own_leaks(work) == definite(1001, 2002, 2002, 2002)


@pytest.mark.parametrize("scenario", ["child_drops_inherited", "child_frees_inherited"])
def test_a_child_does_not_answer_for_its_parents_block(work, family, scenario):
    work.record_unchanged(family, scenario)
    assert (own_leaks(work), query(work, "SELECT * FROM bad_calls")) == (definite(2002), [])


@pytest.mark.parametrize("scenario", ["failed_fork", "children_killed_at_once"])
def test_a_child_that_never_ran_is_not_missed(work, family, scenario):
    assert work.record_unchanged(family, scenario).returncode == 0
    assert notices(work) == []


@pytest.mark.parametrize("preload", [None, "", "libm.so.6", "libm.so.6 libz.so.1"])
def test_the_environment_is_unchanged(work, preload):
    before = ["env", "-i", "A=1", *([] if preload is None else [f"LD_PRELOAD={preload}"]), "Z=2"]
    alone = work.run(*before, "/usr/bin/env", "/usr/bin/env").stdout
    assert work.record(*before, "/usr/bin/env", "/usr/bin/env").stdout == alone
    assert len(query(work, "SELECT id FROM processes WHERE tracked")) == 3


@pytest.mark.parametrize("namespace", ["--pid", "--net"])
def test_a_child_in_a_namespace(work, family, namespace):
    enter = ("unshare", "--map-root-user", "--fork", namespace)
    if work.run(*enter, "true").returncode:
        pytest.skip("needs the privilege to make namespaces")
    work.record_unchanged(*enter, family, "leak", "by_fork")
    assert (own_leaks(work), notices(work)) == (definite(1001, 2002), [])


def test_memloupe_can_record_memloupe(work, family):
    result = work.record(MEMLOUPE, "run", "-o", "inner.mlp", "--", family, "leak")
    assert result.returncode == 0, result.stderr
    assert [row["bytes"] for row in work.rows("leaks", recording="inner.mlp")] == [1001]


@pytest.mark.sanitized
@pytest.mark.parametrize("interrupt", [False, True], ids=["waited-for", "ctrl-c"])
def test_a_daemon(work, family, interrupt):
    run = start_recording(work, family, "become_daemon", "leak", "await_input")
    pid = int(run.stdout.readline())
    assert str(pid) in run.stderr.readline()
    if interrupt:
        os.killpg(run.pid, signal.SIGINT)
        run.wait(60)
        os.kill(pid, 0)
    run.communicate("\n", 60)
    assert run.returncode == 0
    assert ("unscanned" if interrupt else "definite", 1001) in verdicts(work)


@pytest.mark.parametrize("send", [os.kill, os.killpg], ids=["to-memloupe", "to-group"])
def test_each_signal_arrives_once(work, family, send):
    run = start_recording(work, family, "report_signals")
    assert run.stdout.readline() == "ready\n"
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGUSR1,
                   signal.SIGWINCH, signal.SIGALRM, signal.SIGRTMIN, signal.SIGRTMIN):
        send(run.pid, number)
        assert run.stdout.readline() == f"{number:d}\n"
    # The last in line, in memloupe and in the program, so any duplicate comes first.
    os.kill(run.pid, signal.SIGRTMAX)
    assert (run.stdout.read(), run.wait(60)) == ("", 0)


def test_the_program_outlives_a_killed_supervisor(work, family):
    run = start_recording(work, family, "await_input", "leak", "by_fork", "by_execl")
    run.stdout.readline()
    run.kill()
    run.wait()
    run.stdin.write("\n")
    run.stdin.close()
    assert run.stdout.read() == work.run(family, "by_fork", "by_execl").stdout
    assert run.stderr.read() == ""


def test_valgrind_mode_does_not_wait_for_a_killed_supervisor(work, family):
    run = work.start(MEMLOUPE_VALGRIND, "--leak-check=full", "--error-exitcode=9", family, "leak",
                     "await_input")
    run.stdout.readline()
    # The only other process whose standard error is this test's pipe, and that is not the test.
    pipe = os.readlink(f"/proc/{run.pid}/fd/2")
    (supervisor,) = [pid for pid in map(int, filter(str.isdigit, os.listdir("/proc")))
                     if pid != run.pid and standard_error_of(pid) == pipe]
    os.kill(supervisor, signal.SIGKILL)
    run.communicate("\n", 60)
    assert run.returncode == 0


def standard_error_of(pid):
    try:
        return os.readlink(f"/proc/{pid}/fd/2")
    except OSError:
        return None


def program_of_32_bits(work):
    """Exits with status 7. Written out, since 32-bit libraries may not be installed."""
    code = bytes.fromhex("b801000000" "bb07000000" "cd80")
    base, size = 0x8048000, 84 + len(code)
    path = work.path / "narrow"
    path.write_bytes(b"\x7fELF\1\1\1".ljust(16, b"\0") +
                     struct.pack("<HHIIIIIHHHHHH", 2, 3, 1, base + 84, 52, 0, 0, 52, 32, 1, 0, 0, 0) +
                     struct.pack("<8I", 1, 0, base, base, size, size, 5, 4096) + code)
    path.chmod(0o755)
    try:
        work.run(path)
    except OSError:
        pytest.skip("this processor or kernel runs no 32-bit x86 programs")
    return path


def setuid_program(work):
    if os.geteuid() != 0 or os.statvfs(work.path).f_flag & os.ST_NOSUID or \
            "NoNewPrivs:\t1" in Path("/proc/self/status").read_text():
        pytest.skip("needs the privilege to make and run a setuid program of another user")
    path = shutil.copy(built("runtime/family.c"), work.path)
    os.chown(path, 65534, 65534)
    os.chmod(path, 0o4755)
    return path


def family_with(*flags):
    return lambda work: built("runtime/family.c", *flags)


UNTRACKABLE = {
    "static": ("static", family_with("-static", "-s")),
    "static-pie": ("static", family_with("-static-pie", "-s")),
    "setuid": ("setuid", setuid_program),
    "32-bit": ("foreign", program_of_32_bits),
    "asan": ("sanitizer", family_with("-fsanitize=address")),
    "static-asan": ("sanitizer", family_with("-fsanitize=address", "-static-libasan")),
    "lsan": ("sanitizer", family_with("-fsanitize=leak")),
    "static-lsan": ("sanitizer", family_with("-fsanitize=leak", "-static-liblsan")),
    "static-tsan": ("sanitizer", family_with("-fsanitize=thread", "-static-libtsan")),
}


@pytest.mark.parametrize("parent", [(), ("sh", "-c", '"$@"; exit $?', "sh")], ids=["root", "child"])
@pytest.mark.parametrize("kind", UNTRACKABLE)
def test_an_untrackable_program_runs_and_is_named(work, kind, parent):
    notice, make = UNTRACKABLE[kind]
    result = work.record_unchanged(*parent, make(work), "by_fork", env={"LSAN_OPTIONS": "exitcode=0"})
    assert result.returncode in (0, 7) and "LD_PRELOAD" not in result.stderr
    assert notices(work) == (["not_injected"] if notice == "static" else []) + [notice]
    assert len(query(work, "SELECT id FROM processes WHERE NOT tracked")) == 1


def test_the_child_of_a_static_program_is_tracked(work, family):
    starter = "#include <unistd.h>\nint main(int n, char **v) { execv(v[1], v + 1); }"
    work.record_unchanged(work.compile_text(starter, "-static", "-s"), family, "child")
    assert own_leaks(work) == definite(2002)


@pytest.mark.parametrize("flags", [(), ("-static-libubsan",)], ids=["shared", "static"])
def test_a_sanitizer_without_an_allocator_is_no_obstacle(work, flags):
    work.record_unchanged(built("runtime/family.c", "-fsanitize=undefined", *flags), "leak")
    assert (own_leaks(work), notices(work)) == (definite(1001), [])


def test_valgrind_log_explains_a_static_program_before_it_starts(work):
    program = work.compile_text("""#include <stdio.h>
        int main(void) { FILE *log = fopen("log", "r"); for (int c; (c = getc(log)) != EOF;) putchar(c); }""",
                                "-static", "-s")
    assert "statically linked" in work.valgrind_mode("-q", "--log-file=log", program).stdout
