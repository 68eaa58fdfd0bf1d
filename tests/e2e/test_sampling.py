"""`run --sample` gives unbiased estimates, and says that they are estimates."""
import pytest

from harness import RECORDING
from leak_cases import CASES, build_case
from scenarios import built, library, query


@pytest.mark.parametrize("allocator", [pytest.param(None, marks=pytest.mark.sanitized),
                                       "libjemalloc.so.2"])
def test_estimates_are_near_the_known_totals(work, allocator):
    summary = work.record(built("runtime/estimates.cpp"), flags=["--sample", "4K"], check=True,
                          env={"LD_PRELOAD": library(allocator)} if allocator else {}).stderr
    rows = {row["function"]: row for row in work.rows("top", "--by", "function")}
    # With at least 4,000 samples each, a tenth is over six standard deviations.
    for function, expected in {"small": (1000000, 32000000, 0), "kept": (20000, 20000000, 20000000),
                               "grown": (20000, 40000000, 0), "aligned": (20000, 20480000, 0)}.items():
        row = rows[function]
        assert (row["allocations"], row["allocated"], row["live"]) == pytest.approx(expected,
                                                                                    rel=0.1), function
        assert (row["leaked"], row["temporary"]) == (None, None)
    assert (rows["huge"]["allocations"], rows["huge"]["peak"]) == (1, 100 << 20)
    assert "Peak heap   about" in summary and "Leaks were not checked" in summary
    assert "estimates" in work.memloupe("top", RECORDING, "--json").stderr
    assert query(work, "SELECT * FROM bad_calls") == []


@pytest.mark.parametrize("name", [
    "dlclose-then-another-plugin", "bad-alloc-and-new-handler", "replaced-operator-new",
    "malloc-in-handler-on-altstack", "library-constructor-and-destructor"
])
def test_the_program_is_unchanged(work, name):
    program = build_case(work, next(case for case in CASES if case.stem == name))
    alone = work.run(program)
    for interval in "1", "512K":
        sampled = work.record(program, flags=["--sample", interval])
        assert (sampled.returncode, sampled.stdout) == (alone.returncode, alone.stdout)


def test_no_view_passes_off_temporary_blocks_as_none(work):
    work.record(built("runtime/windows.c"), "threads", flags=["--sample", "1K"], check=True)
    assert {row["temporary"] for row in work.rows("annotate")} == {None}
    assert {row["change_temporary"] for row in work.rows("diff", RECORDING)} == {None}
    for command in (["annotate", "--sort", "temporary"], ["export", "-f", "folded", "--metric", "temporary"],
                    ["check", "--baseline", RECORDING, "--max-growth", "temporary=0"]):
        assert work.memloupe(*command).returncode == 2, command
    assert '"temporary" was not measured' in work.memloupe("export", "-f", "callgrind").stderr


@pytest.mark.parametrize("flag", ["--error-exitcode=1", "--write-baseline=known"])
def test_it_refuses_what_needs_every_block(work, flag):
    result = work.record("true", flags=["--sample", "1M", flag])
    assert result.returncode == 125 and "too few blocks" in result.stderr
