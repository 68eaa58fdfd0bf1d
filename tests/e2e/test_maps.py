"""`memloupe maps` accounts for every resident page."""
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
    (untouched,) = of(rows, "untouched")
    assert "reserved" in functions_of(untouched) and 47 * MIB < untouched["size"] <= 48 * MIB
    (freed,) = of(rows, "untouched_freed")
    assert functions_of(freed)[0] == "calloc" and 29 * MIB < freed["size"] <= 30 * MIB
    assert 3 * MIB <= max(row["resident"] for row in of(rows, "stack")) < 3.1 * MIB


def test_a_killed_program_has_no_account(work):
    work.record("sh", "-c", "kill -KILL $$")
    result = work.memloupe("maps", RECORDING)
    assert result.returncode == 2 and "SIGKILL" in result.stderr
