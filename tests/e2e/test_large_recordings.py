"""Recordings of which most has left memory by the end, and what remains when there is no room for them."""
import os
import signal
import sqlite3
import time
from contextlib import closing, suppress

import pytest

from harness import MEMLOUPE, RECORDING, bytes_of
from scenarios import children_of, process_state

STACKS = 20000
CHILDREN = 1000


def program(work):
    return work.compile("reports/large_run.c", "-O0")


@pytest.mark.sanitized
def test_very_many_sites_read_the_same_in_plain_sql(work):
    work.record(program(work), "stacks", str(STACKS))
    expected = [(calls, calls * size, size * (number % 7 == 0), calls - (number % 7 == 0))
                for number in range(STACKS) for calls, size in [(1 + number % 2 * 2, 8 + number % 100)]]
    work.memloupe("merge", RECORDING, "-o", "merged.mlp", check=True)
    for name in RECORDING, "merged.mlp":
        with closing(sqlite3.connect(work.path / name)) as database:
            sites = database.execute("SELECT allocations, allocated, live, temporary FROM sites"
                                     " ORDER BY stack").fetchall()
            # A merge numbers the stacks anew.
            assert sites == expected if name == RECORDING else sorted(sites) == sorted(expected)
            depths = database.execute("SELECT count(DISTINCT frames), max(json_array_length(frames))"
                                      " - min(json_array_length(frames)) FROM stacks")
            assert depths.fetchall() == [(STACKS, 1)]
        [row] = work.rows("top", recording=name)
        assert [row[name] for name in ("allocations", "allocated", "live", "temporary")] == \
            [sum(column) for column in zip(*expected)]


def test_children_that_were_put_away_are_all_there(work):
    result = work.record(program(work), "children", str(CHILDREN))
    assert "1,001 processes" in result.stderr
    assert bytes_of(work.rows("leaks"), "definite") == 1000 + 10 * CHILDREN
    assert work.rows("query", "SELECT count(*) AS all_, count(scan) AS scanned, sum(parent) AS parents,"
                              " (SELECT count(*) FROM threads) AS threads FROM processes") == \
        [{"all_": CHILDREN + 1, "scanned": CHILDREN + 1, "parents": CHILDREN, "threads": CHILDREN + 1}]
    assert {path.name for path in work.path.iterdir()} == {"large_run", RECORDING}


def stop_a_saver(supervisor, other_children):
    """About once a second, a new child of the supervisor saves a partial recording."""
    deadline = time.monotonic() + 100
    while time.monotonic() < deadline:
        for saver in children_of(supervisor) - other_children:
            with suppress(ProcessLookupError):
                os.kill(saver, signal.SIGSTOP)
            while (state := process_state(saver)) not in ("T", "Z", "X", None):
                time.sleep(0.001)
            if state == "T":
                return saver
        time.sleep(0.0005)
    pytest.fail("no save was seen")


def test_a_save_gives_way_to_a_large_child_but_not_each_time(work):
    """During a save, the child's records would have to stay in memory."""
    script = 'echo $$; while read line; do "$0" stacks 60000; done'
    run = work.start(MEMLOUPE, "run", "-q", "-o", RECORDING, "sh", "-c", script, program(work))
    shell = run.stdout.readline().strip()
    other_children = children_of(run.pid)

    def save_goes_on():
        saver = stop_a_saver(run.pid, other_children)
        print(file=run.stdin, flush=True)
        assert run.stdout.readline() == "done\n"
        while children_of(shell):
            time.sleep(0.001)
        # By its second answer, the supervisor has dealt with the child's end.
        for _ in range(2):
            work.memloupe("ctl", shell, "leaks")
        return process_state(saver) == "T"

    assert not save_goes_on()
    assert any(save_goes_on() for _ in range(10))  # The first, unless a whole save has slipped by.
    run.communicate(timeout=120)
    assert work.rows("query", "SELECT count(*) AS count FROM sites")[0]["count"] >= 120000


def test_without_room_the_partial_recording_stays_and_the_program_goes_on(work):
    process = work.start("prlimit", "--fsize=200000", MEMLOUPE, "run", "-q", "-o", RECORDING, program(work),
                         "children", str(CHILDREN), "wait")
    deadline = time.monotonic() + 60
    while not (work.path / RECORDING).exists():
        assert time.monotonic() < deadline
        time.sleep(0.02)
    output, errors = process.communicate("\n", timeout=120)
    assert (process.returncode, output) == (125, "done\n")
    assert f"cannot write {RECORDING}: File too large; {RECORDING} has the first" in errors
    assert "This recording is partial" in work.memloupe("summary", RECORDING, check=True).stdout
