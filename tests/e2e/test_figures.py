"""Counts, peaks and timelines are the ones that can be worked out by hand."""
import pytest

from harness import functions_of
from scenarios import built, definite, library, lost, notices, query, sites_in, verdicts

ALLOCATORS = {"glibc": None, "jemalloc": "libjemalloc.so.2", "tcmalloc": "libtcmalloc_minimal.so.4",
              "mimalloc": "libmimalloc.so."}


def record(work, scenario):
    result = work.record(built("runtime/figures.c"), scenario)
    if result.returncode == 77:
        pytest.skip("this machine has too little memory to promise 5 GiB")
    assert result.returncode == 0, result.stderr
    (process,) = query(work, "SELECT * FROM processes")
    return process


def pick(row, *names):
    return tuple(row[name] for name in names)


@pytest.mark.parametrize("binding", ["now", "lazy"])
@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_every_form_is_counted(work, allocator, binding):
    linked = [library(ALLOCATORS[allocator])] if ALLOCATORS[allocator] else []
    program = built("runtime/forms.cpp", "-O0", "-std=c++17", f"-D{allocator.upper()}", f"-Wl,-z,{binding}",
                    *linked)
    result = work.record_unchanged(program)
    assert result.returncode == 0, result.stderr
    sizes = [int(size) for size in result.stdout.split()]
    assert verdicts(work) == definite(*sizes)
    assert pick(sites_in(work, "every_form"), "allocations", "allocated", "temporary", "live") == (
        101 * len(sizes), 101 * sum(sizes), 100 * len(sizes), sum(sizes))
    assert pick(sites_in(work, "resize"), "allocations", "allocated", "live") == (4, 305030, 300000)
    assert (query(work, "SELECT * FROM bad_calls"), notices(work)) == ([], [])
    assert allocator in query(work, "SELECT allocator FROM processes")[0]["allocator"]

    checked = work.valgrind_mode(program)
    assert f"definitely lost: {sum(sizes):,} bytes in {len(sizes)} blocks" in checked.stderr
    assert "ERROR SUMMARY: 0 errors" in checked.stderr


@pytest.mark.sanitized
def test_peak_temporary_and_live(work):
    assert pick(record(work, "rise_and_fall"), "allocations", "frees", "allocated", "temporary", "peak",
                "peak_error", "live") == (520, 508, 67000, 500, 10100, 0, 9000)
    expected = {"allocate_early": (10000, 2000, 0), "allocate_temporaries": (100, 0, 500),
                "allocate_late": (0, 7000, 0)}
    assert {name: pick(sites_in(work, name), "peak", "live", "temporary") for name in expected} == expected


@pytest.mark.sanitized
def test_producer_and_consumer(work):
    process = record(work, "producer_and_consumer")
    assert pick(sites_in(work, "produce"), "allocations", "allocated", "live") == (300000, 300000000, 0)
    # What is left at the end is glibc's, for the thread.
    assert abs(process["peak"] - (1000000 + process["live"])) <= process["peak_error"] < 1000000


def test_threads_that_free_each_others_blocks(work):
    process = record(work, "mutual_frees")
    assert pick(sites_in(work, "swap_blocks"), "allocations", "allocated", "live", "live_blocks") == (
        900000, 900000000, 1000000, 1000)
    # Each thread holds one more block for a moment.
    assert process["live"] <= process["peak"] <= process["live"] + 3000 + process["peak_error"]
    assert verdicts(work) == []


@pytest.mark.sanitized
def test_more_threads_than_the_limit(work):
    record(work, "many_threads")
    assert pick(sites_in(work, "live_briefly"), "allocations", "live") == (10000, 40000)
    assert (verdicts(work), notices(work)) == (definite(40000), ["threads_merged"])
    assert query(work, "SELECT count(*) AS threads FROM threads")[0]["threads"] == 2049


@pytest.mark.sanitized
def test_a_stack_deeper_than_the_limit_keeps_its_inner_end(work):
    record(work, "deep_stack")
    assert (verdicts(work), notices(work)) == (definite(1000, 1001), ["stacks_cut"])
    deep, shallow = [functions_of(row) for row in sorted(lost(work), key=lambda row: row["bytes"])]
    assert deep == ["malloc", "drop_block", "lose", *["descend"] * 4094, "[stack ends early]"]
    assert shallow[:4] == ["malloc", "drop_block", "lose", "deep_stack"] and "main" in shallow


def test_blocks_over_4_gib(work):
    assert record(work, "huge_blocks")["peak"] == (9 << 30) + 3 + 7001
    assert verdicts(work) == definite((4 << 30) + 2)


def test_the_timeline_is_bounded_and_covers_the_run(work):
    process = record(work, "slow_growth")
    samples = query(work, "SELECT * FROM timeline ORDER BY time")
    heaps = [sample["heap"] for sample in samples]
    assert 2 < len(samples) <= 512
    assert heaps == sorted(heaps) and heaps[0] < heaps[-1] and heaps[-1] == 600000
    assert samples[-1]["time"] == process["ended"] and all(sample["resident"] for sample in samples)
    assert query(work, "SELECT max(live) AS most FROM timeline_sites") == [{"most": 600000}]
