"""`memloupe maps` accounts for every resident page."""
import re

import pytest

from harness import RECORDING, functions_of
from scenarios import built, library, query

MIB = 1 << 20
EVERYTHING = ("holed", "grown", "returned", "reserved", "reserved_and_freed", "fragments", "deep_thread")


def play(work, *scenarios, **options):
    result = work.record(built("runtime/resident.c"), "small_pages", *scenarios, check=True, **options)
    return result.stdout, work.rows("maps")


def of(rows, kind, function=None):
    return [row for row in rows if row["kind"] == kind and (not function or function in functions_of(row))]


def total(rows, member="resident"):
    return sum(row[member] for row in rows)


@pytest.mark.parametrize("allocator", [pytest.param(None, marks=pytest.mark.sanitized),
                                       "libjemalloc.so.2", "libtcmalloc_minimal.so.4"])
def test_the_parts_add_up_to_what_the_program_itself_reads(work, allocator):
    own_count, rows = play(work, *EVERYTHING, "own_count",
                           env={"LD_PRELOAD": library(allocator)} if allocator else {})
    assert total(rows) == query(work, "SELECT resident FROM scans")[0]["resident"]
    assert abs(total(rows) - int(own_count)) < MIB
    assert abs(total(of(rows, "unexplained"))) + total(of(rows, "other")) < MIB / 2
    assert total(of(rows, "live"), "size") == query(work, "SELECT live FROM processes")[0]["live"]
    assert total(of(rows, "free") + of(rows, "pinned")) > 10 * MIB
    assert 0 < total(of(rows, "memloupe")) < 10 * MIB
    assert "by the kernel's count" in work.memloupe("maps", RECORDING, check=True).stdout


def test_mappings_have_the_stacks_that_made_them(work):
    _, rows = play(work, "holed", "grown", "returned", "own_break")
    found = {
        functions_of(row)[0]: (row["size"], row["resident"], row["bytes"])
        for row in rows if row["stack"]
    }
    assert found == {"mmap": (4 * MIB, 4 * MIB, 8 * MIB), "mremap": (6 * MIB, MIB, 6 * MIB),
                     "sbrk": (2 * MIB, 2 * MIB, 3 * MIB)}
    assert of(rows, "mmap", "holed") and not of(rows, "mmap", "returned")
    assert [row["size"] for row in work.rows("maps", "--function", "grown")] == [6 * MIB]


def test_sites_that_pin_pages_or_never_touch_them_are_named(work):
    _, rows = play(work, "reserved", "reserved_and_freed", "fragments", "deep_thread")
    (pinned,) = of(rows, "pinned")
    assert "survivor" in functions_of(pinned) and pinned["resident"] > 900 * (4096 - 200)
    assert pinned["count"] * 200 == pinned["bytes"]
    assert pinned["count"] <= work.rows("top", "--by=module", "--function=survivor")[0]["allocations"]
    (untouched,) = of(rows, "untouched")
    assert "reserved" in functions_of(untouched) and 47 * MIB < untouched["size"] <= 48 * MIB
    (freed,) = of(rows, "untouched_freed")
    assert functions_of(freed)[0] == "calloc" and 29 * MIB < freed["size"] <= 30 * MIB
    assert 3 * MIB <= max(row["resident"] for row in of(rows, "stack")) < 3.1 * MIB


def test_a_killed_program_has_no_account(work):
    work.record("sh", "-c", "kill -KILL $$")
    result = work.memloupe("maps", RECORDING)
    assert result.returncode == 2 and "SIGKILL" in result.stderr


@pytest.mark.parametrize("scenario, kind", [
    ("spike_in_one_block", "live"), ("spike_in_small_blocks", "live"), ("spike_in_a_mapping", "mmap")])
def test_the_peak_has_an_account_however_briefly_it_lasts(work, scenario, kind):
    _, at_end = play(work, scenario)
    at_peak = work.rows("maps", "--peak")
    assert total(of(at_end, kind)) < MIB and 57 * MIB < total(of(at_peak, kind)) < 62 * MIB
    assert total(at_peak) > 0.95 * at_peak[0]["peak_resident"] and at_peak[0]["time"] < at_end[0]["time"]
    assert re.search(r"This is (9\d|100)% of the peak", work.memloupe("maps", RECORDING, "--peak").stdout)
    assert "--peak shows that time" in work.memloupe("maps", RECORDING).stdout


@pytest.mark.parametrize("scenario", ["spikes_among_forks", "spikes_among_opens"])
def test_taking_the_peak_disturbs_neither_threads_nor_children(work, scenario):
    play(work, scenario)
    assert total(of(work.rows("maps", "--peak"), "live")) > 30 * MIB


@pytest.mark.parametrize("before, is_seen", [([], True), (["deep_thread"], False)])
def test_taking_the_peak_makes_no_call_that_a_filter_forbids(work, before, is_seen):
    play(work, *before, "clone_is_fatal", "spike_in_one_block")
    assert (total(of(work.rows("maps", "--peak"), "live")) > 30 * MIB) == is_seen


def test_memloupes_own_memory_calls_for_no_account(work):
    _, at_end = play(work, "spike_in_tiny_blocks")
    assert at_end[0]["peak_resident"] > 34 * MIB
    assert work.rows("maps", "--peak")[0]["time"] == at_end[0]["time"]


def test_a_peak_that_was_missed_is_not_passed_off_as_seen(work):
    play(work, "spike_unseen")
    text = work.memloupe("maps", RECORDING, "--peak", check=True).stdout
    assert re.search(r"This is 1?\d% of the peak, which was 6\d.\d MiB. No higher moment", text)


def test_the_peak_is_filtered_and_merged_like_the_end(work):
    play(work, "holed", "spike_in_a_mapping")
    work.memloupe("merge", RECORDING, RECORDING, "-o", "both.mlp", check=True)
    rows = work.rows("maps", "--peak", "--function", "spike_in_a_mapping", recording="both.mlp")
    assert [row["resident"] for row in rows] == [60 * MIB, 60 * MIB]


REMEDIES = {"malloc_trim(0)": (["trim"], {}), "MALLOC_ARENA_MAX=1": ([], {"MALLOC_ARENA_MAX": "1"}),
            "MALLOC_TRIM_THRESHOLD_=131072": ([], {"MALLOC_TRIM_THRESHOLD_": "131072"}),
            "MALLOC_CONF=dirty_decay_ms:0": ([], {"MALLOC_CONF": "dirty_decay_ms:0"}),
            "TCMALLOC_AGGRESSIVE_DECOMMIT=true": ([], {"TCMALLOC_AGGRESSIVE_DECOMMIT": "true"})}


@pytest.mark.parametrize("scenario, allocator, remedies", [
    ("holes", None, ["malloc_trim(0)"]), ("fragments", None, ["malloc_trim(0)"]), ("reserved", None, []),
    ("holes_of_threads", None, ["malloc_trim(0)", "MALLOC_ARENA_MAX=1"]),
    ("tops_of_threads", None, ["MALLOC_ARENA_MAX=1", "MALLOC_TRIM_THRESHOLD_=131072"]),
    ("holes", "libjemalloc.so.2", ["MALLOC_CONF=dirty_decay_ms:0"]),
    ("holes", "libtcmalloc_minimal.so.4", ["TCMALLOC_AGGRESSIVE_DECOMMIT=true"])])
def test_advice_saves_about_what_it_promises_when_the_program_runs_alone(work, scenario, allocator, remedies):
    env = {"LD_PRELOAD": library(allocator)} if allocator else {}

    def resident(steps, settings):
        return int(work.run(built("runtime/resident.c"), "small_pages", scenario, *steps, "own_count",
                            env={**env, **settings}, check=True).stdout)

    play(work, scenario, env=env)
    text = " ".join(work.memloupe("maps", RECORDING, check=True).stdout.split())
    assert [remedy for remedy in REMEDIES if remedy in text] == remedies
    for remedy in remedies:
        promised = float(re.search(re.escape(remedy) + r".*? up to ([\d.]+) MiB", text)[1]) * MIB
        assert 0.6 * promised < resident([], {}) - resident(*REMEDIES[remedy]) < 1.1 * promised
