"""The timeline, growth by line, and recordings that are saved as the run goes on."""
import os
import signal
import sqlite3
import time
from contextlib import closing

import pytest

from harness import MEMLOUPE, MEMLOUPE_VALGRIND, RECORDING, ROOT, bytes_of, functions_of
from scenarios import process_state, query

SAVING = {"run": [MEMLOUPE, "run", "-q", "-o", RECORDING],
          "valgrind": [MEMLOUPE_VALGRIND, "-q", "-o", RECORDING]}


def program(work):
    return work.compile("reports/over_time.c", "-O0")


def test_a_line_that_grew_through_many_stacks_is_found(work):
    work.record(program(work), "many_stacks")
    [row] = work.rows("growth")
    assert (functions_of(row)[1], row["bytes"], row["root"]) == ("add_node", 1000000, "list")
    assert row["gained"] == row["bytes"] - row["first_bytes"] > 0 and row["from"] < row["until"]
    work.memloupe("merge", RECORDING, RECORDING, "-o", "both.mlp", check=True)
    assert [row["bytes"] for row in work.rows("growth", recording="both.mlp")] == [1000000] * 2


def test_no_spike_is_lost_and_the_peak_is_a_sample(work):
    work.record(program(work), "spikes")
    highest = {row["size"] for row in work.rows("query", "SELECT highest >> 20 AS size FROM timeline")}
    assert highest >= {100, 101, 102, 103, 104}
    at_peak = "SELECT heap, (SELECT sum(live) FROM timeline_sites s WHERE s.time = t.time) AS stacks" \
              " FROM timeline t JOIN processes ON time = peak_time"
    assert work.rows("query", at_peak) == [{"heap": 104 << 20, "stacks": 104 << 20}]


def await_saved(work):
    for _ in range(3000):
        if (work.path / RECORDING).exists() and "add_node" in work.memloupe("top", RECORDING).stdout:
            return
        time.sleep(0.02)
    pytest.fail("nothing was saved")


def test_a_recording_outlives_a_kill_of_everything(work):
    process = work.start(*SAVING["run"], program(work))
    await_saved(work)
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    assert sum(row["live"] for row in work.rows("top", "--function=add_node")) == 100000
    for command in "summary", "leaks", "top", "growth":
        assert "This recording is partial" in work.memloupe(command, RECORDING, check=True).stdout
    for command in ["report"], ["export", "-f", "massif"], ["query", "SELECT * FROM leaks"]:
        work.memloupe(command[0], RECORDING, *command[1:], check=True)
    assert work.memloupe("check", RECORDING, "--max-peak=1G").returncode == 2
    assert work.memloupe("leaks", RECORDING, "--error-exitcode=9").returncode == 9


@pytest.mark.parametrize("mode", SAVING)
def test_the_whole_recording_replaces_the_partial_one(work, mode):
    process = work.start(*SAVING[mode], program(work))
    await_saved(work)
    process.communicate(timeout=60)
    assert work.rows("query", "SELECT * FROM notices") == []
    assert work.rows("query", "SELECT ending FROM processes") == [{"ending": "exit"}]
    assert {path.name for path in work.path.iterdir()} == {"over_time", RECORDING}


def test_a_run_that_fails_to_start_keeps_the_older_file(work):
    work.write(RECORDING, "older")
    work.write("script", "#!/no/such/interpreter\n").chmod(0o755)
    assert work.record("./script").returncode == 127
    assert (work.path / RECORDING).read_text() == "older"


def test_a_program_that_the_loader_refuses_keeps_the_older_file_too(work):
    work.compile_text("int answer(void) { return 127; }", "-shared", "-fPIC", output="libanswer.so")
    program = work.compile_text("int answer(void);\nint main(void) { return answer(); }", "-L.", "-lanswer")
    work.write(RECORDING, "older")
    for result in work.record(program), work.valgrind_mode("-o", RECORDING, program):
        assert result.returncode == 127
        assert "libanswer.so" in result.stderr and "left as it was" in result.stderr
        assert (work.path / RECORDING).read_text() == "older"
    assert work.record(program, env={"LD_LIBRARY_PATH": "."}).returncode == 127
    assert query(work, "SELECT tracked FROM processes") == [{"tracked": 1}]


@pytest.mark.parametrize("version", [1, 2, 3])
def test_an_older_format_opens_whole(work, version):
    with closing(sqlite3.connect(work.path / RECORDING)) as database:
        database.executescript((ROOT / "tests" / "recordings" / f"format-{version}.sql").read_text())
        database.row_factory = lambda cursor, row: {
            column[0]: value.hex() if isinstance(value, bytes) else value
            for column, value in zip(cursor.description, row)}
        names = [row["name"] for row in database.execute("SELECT name FROM sqlite_master WHERE type='view'")]
        views = {name: database.execute(f"SELECT * FROM {name}").fetchall() for name in names}
    before = (work.path / RECORDING).read_bytes()
    for view, old in views.items():
        columns = ", ".join(f'"{column}"' for column in old[0]) if old else "*"
        assert work.rows("query", f"SELECT {columns} FROM {view}") == old
    assert bytes_of(work.rows("leaks"), "definite") == 37
    assert [(row["bytes"], row["root"]) for row in work.rows("growth")] == [(120000, "list")]
    work.memloupe("merge", RECORDING, "-o", "merged.mlp", check=True)
    for name in RECORDING, "merged.mlp":
        assert work.rows("query", "SELECT * FROM timeline", recording=name) == \
            [{"highest": None, "exiting": 0, **sample} for sample in views["timeline"]]
    assert (work.path / RECORDING).read_bytes() == before


def test_a_process_ends_when_it_does_and_not_when_memloupe_notices(work):
    began = time.monotonic_ns()
    run = work.start(MEMLOUPE, "run", "-o", RECORDING, "bash", "-c", "echo $$; read line")
    shell = run.stdout.readline().strip()
    run.send_signal(signal.SIGSTOP)
    run.stdin.close()
    while process_state(shell) not in ("Z", None):
        time.sleep(0.01)
    latest = time.monotonic_ns() - began
    time.sleep(0.3)
    run.send_signal(signal.SIGCONT)
    run.wait(60)
    [process] = query(work, "SELECT ended, (SELECT max(time) FROM timeline) AS last_sample FROM processes")
    assert 0 < process["last_sample"] == process["ended"] <= latest
