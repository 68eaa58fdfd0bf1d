"""Whatever goes wrong around a run, there is no hang, no corrupt recording, and nothing left behind."""
import os
import random
import shutil
import signal
import sqlite3
import subprocess
import tempfile
import time
from contextlib import closing
from pathlib import Path

import pytest

from harness import BUILD, MEMLOUPE, RECORDING, bytes_of
from scenarios import built

NOBODY = 65534
BUSY = """import os, sys, threading
def churn():
    for round in range(300):
        rows = [str(number) * 9 for number in range(300)]
print(os.getpid(), flush=True)
threads = [threading.Thread(target=churn) for _ in range(3)]
[thread.start() for thread in threads]
for _ in range(5):
    os.system("true")
[thread.join() for thread in threads]
print("done")
"""
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs the privilege to become another user")


def start_busy(work):
    """The process of memloupe, and the pid of the program."""
    run = work.start(MEMLOUPE, "run", "-o", RECORDING, "--", "/usr/bin/python3", "-S", "-c", BUSY,
                     env={"PYTHONMALLOC": "malloc", "TMPDIR": str(work.path)})
    return run, int(run.stdout.readline())


def assert_whole(work):
    with closing(sqlite3.connect(work.path / RECORDING)) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    assert work.rows("top", "--by", "process")[0]["allocations"] > 1000


@pytest.mark.parametrize("seed", range(6))
def test_the_program_is_killed_at_a_random_moment(work, seed):
    run, pid = start_busy(work)
    program = os.pidfd_open(pid)
    time.sleep(random.Random(seed).uniform(0, 0.15))
    try:
        signal.pidfd_send_signal(program, signal.SIGKILL)
    except ProcessLookupError:
        pass  # It was quicker.
    os.close(program)
    output, errors = run.communicate(timeout=60)
    assert run.returncode == -signal.SIGKILL or (run.returncode, output) == (0, "done\n"), errors
    assert os.listdir(work.path) == [RECORDING]
    assert_whole(work)


@pytest.mark.parametrize("seed", range(6))
def test_the_supervisor_is_killed_at_a_random_moment(work, seed):
    run, _ = start_busy(work)
    time.sleep(random.Random(seed).uniform(0, 0.6))
    run.kill()
    # The pipes close only when every process of the run has gone.
    assert run.communicate(timeout=60)[0] == "done\n"
    assert os.listdir(work.path) in ([], [RECORDING])
    if os.listdir(work.path):
        assert_whole(work)


def in_own_mounts(work, script):
    if subprocess.run(["unshare", "-Urm", "mount", "-t", "tmpfs", "none", work.path]).returncode != 0:
        pytest.skip("needs the privilege to make a user and mount namespace")
    (work.path / "small").mkdir()
    return work.run("unshare", "-Urm", "sh", "-c", script, MEMLOUPE, built("runtime/traps.c"))


def test_a_full_output_folder(work):
    result = in_own_mounts(work, """mount -t tmpfs -o size=16k none small; echo older >small/run.mlp
        TMPDIR=$PWD "$0" run -o small/run.mlp -- "$1" leak; echo $?; ls -A small; cat small/run.mlp""")
    assert result.stdout == "125\nrun.mlp\nolder\n"
    assert "No space left" in result.stderr
    (rescued,) = work.path.glob("*/*.mlp")
    assert bytes_of(work.rows("leaks", recording=rescued), "definite") > 0


def test_full_temporary_and_cache_folders_are_not_needed(work):
    result = in_own_mounts(work, """mount -t tmpfs -o size=4k none small; echo full >small/filler
        mount --bind small /dev/shm
        TMPDIR=$PWD/small MEMLOUPE_CACHE_DIR=$PWD/small "$0" run -o run.mlp -- "$1" leak; echo $?
        find small -type f""")
    assert result.stdout == "0\nsmall/filler\n"
    assert bytes_of(work.rows("leaks"), "definite") > 0


def test_too_few_descriptors_are_refused(work):
    result = work.run("prlimit", "--nofile=12", MEMLOUPE, "run", "--", "echo", "ran")
    assert (result.returncode, result.stdout) == (125, "") and "ulimit -n" in result.stderr


def test_more_live_children_than_descriptors(work):
    script = f"for n in $(seq 60); do sleep 0.5 & done; {built('runtime/traps.c')} leak; wait"
    work.run("prlimit", "--nofile=48", MEMLOUPE, "run", "-o", RECORDING, "--", "sh", "-c", script,
             check=True, timeout=30)
    programs = work.rows("query", "SELECT program FROM processes WHERE tracked AND program LIKE '%/sleep'")
    assert len(programs) == 60
    assert bytes_of(work.rows("leaks"), "definite") > 0


@pytest.fixture
def public():
    """A read-only folder that any user can enter, with a copy of memloupe and of a program."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for part in "bin", "lib":
            shutil.copytree(BUILD / part, folder / part)
        shutil.copy(built("runtime/traps.c"), folder / "program")
        (folder / "open").mkdir()
        (folder / "open").chmod(0o777)
        folder.chmod(0o755)
        yield folder


def as_user(number, folder):
    return {"user": number, "group": number, "extra_groups": [], "cwd": folder}


@needs_root
def test_an_unprivileged_user_in_a_read_only_folder(work, public):
    options = as_user(NOBODY, public)
    refused = work.run("bin/memloupe", "run", "--", "echo", "ran", **options)
    assert (refused.returncode, refused.stdout) == (125, "") and "Permission denied" in refused.stderr
    work.run("bin/memloupe", "run", "--heat", "-o", "open/run.mlp", "--", "./program", "leak", check=True,
             **options)
    assert bytes_of(work.rows("leaks", recording=public / "open/run.mlp"), "definite") > 0


@needs_root
def test_another_user_can_neither_read_nor_control_a_run(work, public):
    owner, other = as_user(NOBODY, public), as_user(NOBODY - 1, public)
    run = work.start("bin/memloupe", "run", "-o", "open/run.mlp", "--", "sh", "-c", "echo $$; read line",
                     **owner)
    pid = run.stdout.readline().strip()
    (ledger,
     *_) = [path for path in Path(f"/proc/{pid}/map_files").iterdir() if "ledger" in os.readlink(path)]
    assert "Permission denied" in work.run("head", "-c8", ledger, **other).stderr
    for action in ["leaks"], ["reset"], ["snapshot", "-o", "open/taken.mlp"]:
        result = work.run("bin/memloupe", "ctl", pid, *action, **other)
        assert result.returncode != 0 and result.stdout == "" and "not permitted" in result.stderr
    work.run("bin/memloupe", "ctl", pid, "leaks", check=True, **owner)
    run.communicate("\n", 60)
    assert os.listdir(public / "open") == ["run.mlp"]
