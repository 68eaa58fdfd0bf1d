"""`memloupe watch`, in a real terminal."""
import os
import re
import shlex
import signal
import time

import pytest

from harness import MEMLOUPE, MEMLOUPE_VALGRIND, RECORDING
from scenarios import built, query


class Terminal:
    """A tmux server of the test's own, with `watch` in its one pane."""

    def __init__(self, work):
        self.work = work

    def tmux(self, *arguments, check=True):
        return self.work.run("tmux", "-u", "-f", "/dev/null", "-S", "tmux.socket", *arguments, check=check,
                             env={"LC_ALL": "C.UTF-8", "SHELL": "/bin/sh"}).stdout

    def watch(self, pid, prefix=""):
        self.tmux("new-session", "-d", "-x", "120", "-y", "20",
                  f"{prefix} {shlex.quote(str(MEMLOUPE))} watch {pid}; echo status $?; read line")

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def shows(self, pattern):
        deadline = time.monotonic() + 30
        while not (found := re.search(pattern, screen := self.tmux("capture-pane", "-p"))):
            assert time.monotonic() < deadline, f"no {pattern} in:\n{screen}"
            time.sleep(0.05)
        return found


@pytest.fixture
def terminal(work):
    terminal = Terminal(work)
    yield terminal
    terminal.tmux("kill-server", check=False)


def start(work, program=None, prefix=(MEMLOUPE, "run", "-o", RECORDING, "--")):
    process = work.start(*prefix, program or built("runtime/watched.c"))
    assert process.stdout.readline() == "ready\n"
    return process


def test_lines_are_shown_sorted_and_opened_without_a_scan(work, terminal):
    process = start(work)
    terminal.watch(process.pid)
    terminal.shows(r"watched, pid \d+.*\nHeap 6[56]\.\d MiB +Resident [\d.]+ MiB.*\n"
                   r"Growth \+.*/s +Allocations [1-9]\d*/s.*\nFastest \+.*/s at pile_up \(watched.c:\d+\)\n"
                   r" +\[held\].*\n +64.0 MiB +1 .*make_table")
    terminal.press("b")
    terminal.shows(r"\[blocks\].*\n +976.6 KiB +100,000 .*make_crumbs")
    terminal.press("g")
    terminal.shows(r"\[growth\].*\n.*\+.*/s +\+.*pile_up")
    terminal.press("Enter")
    terminal.shows(r"Stacks of pile_up.*\n.* through\n +malloc\n +> pile_up .*\n +serve_request .*\n +main ")
    terminal.press("Escape")
    terminal.shows(r"\[growth\]")
    terminal.press("Down", "Enter")
    terminal.shows(r"Stacks of make_table.*\n64.0 MiB through")
    process.communicate("")
    terminal.shows("The process has ended")
    terminal.press("q")
    terminal.shows("status 0")
    assert process.returncode == 0
    assert [row["trigger"] for row in query(work, "SELECT trigger FROM scans")] == ["end"]


def test_a_key_takes_a_snapshot_in_valgrind_mode_too(work, terminal):
    process = start(work, prefix=[MEMLOUPE_VALGRIND, "-q"])
    terminal.watch(process.pid)
    terminal.shows(r"64.0 MiB .*make_table \(watched.c")
    terminal.press("s")
    name = terminal.shows(r"Wrote (\S+\.mlp)")[1]
    rows = work.rows("top", "--by", "function", "--sort", "live", recording=name)
    assert rows[0]["function"] == "make_table"


def test_a_resized_terminal_and_a_stopped_process(work, terminal):
    process = start(work)
    terminal.watch(process.pid)
    pid = int(terminal.shows(r"pid (\d+)")[1])
    terminal.tmux("resize-window", "-x", "30", "-y", "5")
    terminal.shows("Too small")
    terminal.tmux("resize-window", "-x", "60", "-y", "9")
    terminal.shows(r"\[held\] +growth +line\n +64.0 MiB +make_table.*\n.*make_crumbs.*\n\nq quit")
    os.kill(pid, signal.SIGSTOP)
    terminal.shows("The process is stopped")
    os.killpg(process.pid, signal.SIGCONT)
    terminal.shows(r"\n\nq quit")


def test_a_symbol_stays_text(work, terminal):
    work.run("objcopy", "--strip-debug", "--redefine-sym", "renamed=a\x1b]2;owned\x07\x1b[2J\u202e界",
             built("runtime/watched.c"), "hostile", check=True)
    terminal.watch(start(work, "./hostile").pid)
    escaped = re.escape(r"a\x1b]2;owned\x07\x1b[2J\xe2\x80\xae界")
    terminal.shows(f"5,000 B .*{escaped}")
    assert "owned" not in terminal.tmux("display-message", "-p", "#{pane_title}")


def test_what_cannot_be_watched_is_refused_with_the_cause(work, terminal):
    process = start(work)
    for pid, cause in [(os.getpid(), "is not being recorded"), (2 ** 22 + 1, "No such process"),
                       ("many", "many"), (process.pid, "needs a terminal")]:
        result = work.memloupe("watch", str(pid))
        assert result.returncode == 2 and cause in result.stderr and not result.stdout
    terminal.watch(process.pid, prefix="TERM=dumb")
    terminal.shows(r'of the type "dumb".*\nstatus 2')
