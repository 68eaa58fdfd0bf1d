"""Each kind of root holds a block, and only while the pointer is there. Stale pointers hold none."""
import re

import pytest

from harness import PROGRAMS
from scenarios import built, definite, library, notices, verdicts

SCENARIOS = re.findall(r"^SCENARIO\((\w+)\)", (PROGRAMS / "runtime" / "roots.c").read_text(), re.M)
ROOTS = [name for name in SCENARIOS if name.startswith("in_") and name != "in_slack_before_realloc"]
STALE = [name for name in SCENARIOS if name.startswith("stale_")]


def judge(work, scenario, *flags, **environment):
    result = work.record(built("runtime/roots.c", *flags), scenario, env=environment)
    assert result.returncode == 0, result.stderr
    assert notices(work) == []
    return verdicts(work)


@pytest.mark.parametrize("scenario", ROOTS)
def test_a_root_holds_its_block_until_it_is_cleared(work, scenario):
    assert judge(work, scenario) == []
    assert 7001 in [row["bytes"] for row in work.rows("leaks")]
    assert judge(work, scenario, DROP="1") == definite(7001)


@pytest.mark.parametrize("allocator", ["libjemalloc.so.2", "libtcmalloc_minimal.so.4", "libmimalloc.so."])
def test_roots_over_other_allocators(work, allocator):
    preload = {"LD_PRELOAD": library(allocator)}
    for scenario in "in_anonymous_mapping", "in_own_break", "in_large_block", "in_other_stack", "in_slack":
        assert judge(work, scenario, **preload) == [], scenario
        assert judge(work, scenario, DROP="1", **preload) == definite(7001), scenario
    for scenario in STALE:
        assert judge(work, scenario, **preload) == definite(7001), scenario


def test_roots_without_pie(work):
    for scenario in "in_zeroed_global", "in_own_break":
        assert judge(work, scenario, "-no-pie") == []
        assert judge(work, scenario, "-no-pie", DROP="1") == definite(7001)


def test_realloc_keeps_what_is_in_the_slack(work):
    assert judge(work, "in_slack_before_realloc") == []


def test_an_allocators_thread_local_data_is_no_root(work):
    assert judge(work, "at_start_of_gigabyte", LD_PRELOAD=library("libjemalloc.so.2")) == definite(7001)


@pytest.mark.parametrize("scenario", STALE)
def test_a_stale_pointer_hides_no_leak(work, scenario):
    assert judge(work, scenario) == definite(7001)


@pytest.mark.parametrize("scenario", ["before_top", "before_binned_chunk"])
def test_glibcs_own_pointers_hide_no_leak(work, scenario):
    assert judge(work, scenario) == definite(7000)


@pytest.mark.sanitized
def test_interior_pointers(work):
    assert judge(work, "behind_length") == []
    assert judge(work, "into_middle") == [("possible", 7001)]
