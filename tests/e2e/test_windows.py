"""Phases, resets and pauses, from memloupe.h, `ctl` and --after; named types; --detail."""
import json
import re
import time

import pytest

from harness import MEMLOUPE, RECORDING
from scenarios import CHECKED_RUNTIME, built, definite, lost, query, verdicts


def play(work, *scenarios, **options):
    return work.record(built("runtime/windows.c"), *scenarios, check=True, **options)


def by(work, key, metric, *filters, **options):
    return {row[key]: row[metric] for row in work.rows("top", "--by", key, *filters, **options)}


def serve(work, *flags):
    server = work.start(MEMLOUPE, "run", "-o", RECORDING, *flags, built("runtime/windows.c"), "serve")
    return server, server.stdout.readline().strip()


def allocate(server, size):
    server.stdin.write(f"{size}\n")
    server.stdin.flush()
    assert server.stdout.readline()


@pytest.mark.sanitized
def test_marks_become_phases(work):
    play(work, "phases", env={"MEMLOUPE_RUNTIME": str(CHECKED_RUNTIME)})
    assert by(work, "phase", "allocated") == {"start": 1000, "load": 2400, "solve": 1200, "report": 1400}
    assert len(work.rows("top", "--by", "stack")) == 1
    marks = query(work, "SELECT phase FROM marks ORDER BY time")
    assert [mark["phase"] for mark in marks] == ["load", "solve", "load", "report"]
    assert {row["phase"]: row["bytes"] for row in work.rows("leaks", "--phase", "*o*")} == {
        "load": 2400, "solve": 1200, "report": 1400}


@pytest.mark.sanitized
def test_a_reset_restarts_the_figures_and_the_peak_but_not_the_verdicts(work):
    summary = play(work, "reset").stderr
    assert query(work, "SELECT allocations, allocated, peak FROM processes") == [
        {"allocations": 102, "allocated": 77 + 5000 + 1003, "peak": 5077}]
    assert by(work, "function", "peak") == {"keep": 5000, "reset": 77, "drop_block": 0}
    assert verdicts(work) == definite(1001, 1003)
    assert "before the reset" in summary and "before the reset]" in work.memloupe("leaks", RECORDING).stdout


def test_a_budget_counts_the_leaks_from_outside_the_window(work):
    play(work, "phases", output="whole.mlp")
    play(work, "reset")
    failure = work.memloupe("check", RECORDING, "--max-leaked", "2003")
    assert failure.returncode == 1 and "2,004 B  drop_block" in failure.stdout
    assert sum(row["new_leaked"] for row in work.rows("diff", RECORDING, recording="whole.mlp")) == 2004
    assert "In the old run: The figures leave out" in work.memloupe("diff", RECORDING, "whole.mlp").stdout


def test_the_peak_of_a_window_is_no_dip_in_the_timeline(work):
    play(work, "warm_cache")
    massif = work.memloupe("export", RECORDING, "--format", "massif", check=True)
    assert re.findall(r"mem_heap_B=(\d+)\n.*\n.*\nheap_tree=peak", massif.stdout) == ["1001000"]
    assert "heap over time includes" in massif.stderr


def test_a_pause_leaves_new_blocks_out_but_counts_frees(work):
    play(work, "paused")
    assert query(work, "SELECT allocations, frees, allocated, peak FROM processes") == [
        {"allocations": 11, "frees": 5, "allocated": 1200, "peak": 1000}]
    assert by(work, "function", "live") == {"keep": 700}
    assert verdicts(work) == definite(1001)


def test_valgrind_mode_counts_the_whole_run(work):
    assert "112 allocs" in work.valgrind_mode(built("runtime/windows.c"), "paused").stderr


def test_threads_and_forked_children_are_in_the_phase(work):
    play(work, "threads", "child")
    assert by(work, "phase", "allocations", "--function", "work") == {"threads": 40000}
    assert by(work, "phase", "allocated", "--function", "keep") == {"serving": 99}


def test_phases_past_the_limit_share_a_name(work):
    play(work, "many_phases")
    counts = by(work, "phase", "allocations")
    assert (counts["frame 4095"], counts["(too many phases)"], sum(counts.values())) == (1, 904, 5000)


@pytest.mark.sanitized
def test_ctl_steers_a_running_program(work):
    server, pid = serve(work)
    for size, order in (1, ["reset"]), (2, ["mark", "busy hour"]), (4, ["pause"]), (8, ["resume"]):
        allocate(server, size)
        work.memloupe("ctl", pid, *order, check=True)
    name = work.memloupe("ctl", pid, "snapshot", check=True).stdout.strip()
    allocate(server, 16)
    work.memloupe("ctl", pid, "snapshot", "-o", "later.mlp", check=True)
    allocate(server, 32)
    server.communicate(timeout=60)
    assert server.returncode == 0
    assert by(work, "phase", "allocated", recording=name) == {"start": 100, "busy hour": 200}
    assert by(work, "phase", "allocated", recording="later.mlp") == {"start": 100, "busy hour": 1000}
    assert by(work, "phase", "allocated") == {"start": 100, "busy hour": 2600}
    assert {row["kind"] for row in work.rows("leaks", recording=name)} == {"reachable"}


def test_a_reset_holds_even_if_the_program_never_notices_it(work):
    server, pid = serve(work)
    allocate(server, 10)
    work.memloupe("ctl", pid, "reset", check=True)
    work.run("kill", "-KILL", pid, check=True)
    server.wait(60)
    assert work.rows("top") == []
    assert [row["bytes"] for row in lost(work)] == [500]


@pytest.mark.parametrize("order, cause", [(["mark"], "needs a name"), (["mark", "x" * 64], "at most 63"),
                                          (["rest"], "not one of"), (["pause", "now"], "unexpected")])
def test_a_bad_order_is_refused(work, order, cause):
    result = work.memloupe("ctl", "1", *order)
    assert result.returncode == 2 and cause in result.stderr


def test_after_leaves_out_the_start(work):
    server, pid = serve(work, "--after", "100ms")
    time.sleep(0.15)
    # Answered by the supervisor's loop, which by then has passed the time.
    for _ in range(2):
        work.memloupe("ctl", pid, "mark", "late", check=True)
    allocate(server, 10)
    assert "in the first 100 ms" in server.communicate(timeout=60)[1]
    assert by(work, "function", "allocated") == {"keep": 500}


def test_after_says_so_if_the_program_ends_first(work):
    assert "nothing is counted" in play(work, "reset", flags=["--after", "1h"]).stderr
    assert work.rows("top") == []
    assert verdicts(work) == definite(1001, 1003)


@pytest.mark.sanitized
@pytest.mark.parametrize("flags", [[], ["--detail"]])
def test_a_program_names_types(work, flags):
    play(work, "named", flags=flags)
    rows = {row["type"]: (row["allocations"], row["live"], row["leaked"])
            for row in work.rows("top", "--by", "type", "--min-size", "20", "--max-size", "48")}
    assert rows == {"vertex": (6, 192, 48), "edge": (3, 96, 0), "token": (1, 0, 0), None: (1, 48, 0)}
    assert [row["type"] for row in lost(work)] == ["vertex"]


@pytest.mark.sanitized
def test_detail_gives_histograms_that_add_up(work):
    play(work, "lifetimes", flags=["--detail"])
    sizes = work.rows("top", "--by", "size")
    assert [(row["least_size"], row["size"], row["allocations"]) for row in sizes] == [
        (33, 64, 10), (65, 128, 20), (4097, 8192, 30)]
    *freed, never = work.rows("top", "--by", "lifetime")
    assert all(row["least_lifetime"] >= 10**8 for row in freed)
    assert sum(row["allocations"] for row in freed) == 25
    assert sum(row["peak"] for row in freed) == 640 + 15 * 65
    assert (never["lifetime"], never["allocations"], never["peak"]) == (None, 35, 325 + 150000)
    exact = work.memloupe("top", RECORDING, "--size", "65-4K", "--json")
    assert [row["allocated"] for row in json.loads(exact.stdout)["rows"]] == [1300]


def test_histograms_need_detail(work):
    play(work, "lifetimes")
    result = work.memloupe("top", RECORDING, "--by", "size")
    assert result.returncode == 2 and "--detail" in result.stderr
    assert "judged by their mean" in " ".join(work.memloupe("top", RECORDING, "--size", "1K-").stdout.split())
