"""A wrong call is recorded. Under `run` it then does what it would alone; in Valgrind mode it is skipped."""
import pytest

from scenarios import built, query

CALLS = {
    "twice": ("double_free", 1, 40, "Invalid free()"),
    "twice_across_threads": ("double_free", 1, 4000, "Invalid free()"),
    "interior": ("invalid_free", 1, 100, "16 bytes inside a block of size 100"),
    "global": ("invalid_free", 1, 0, "Invalid free()"),
    "resize_of_global": ("invalid_free", 1, 0, "Invalid free()"),
    "mismatched": ("mismatched_free", 100, 40, "Mismatched free()"),
    "negative_size": ("size", 1, 0, "fishy"),
}


@pytest.mark.sanitized
@pytest.mark.parametrize("scenario", CALLS)
def test_under_run(work, scenario):
    work.record_unchanged(built("runtime/bad_frees.cpp"), scenario, "go_on")
    calls = query(work, "SELECT kind, count, block_size FROM bad_calls JOIN stack_frames USING (stack)"
                        f" WHERE function = '{scenario}()'")
    assert [tuple(call.values()) for call in calls] == [CALLS[scenario][:3]]


@pytest.mark.parametrize("scenario", CALLS)
def test_in_valgrind_mode(work, scenario):
    _, count, _, wording = CALLS[scenario]
    result = work.valgrind_mode("--error-exitcode=9", built("runtime/bad_frees.cpp"), scenario, "go_on")
    assert (result.returncode, result.stdout) == (9, "went on\n")
    assert wording in result.stderr and f"ERROR SUMMARY: {count} errors from 1 contexts" in result.stderr
