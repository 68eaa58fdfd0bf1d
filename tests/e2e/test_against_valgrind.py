"""On deterministic programs, counts and lost bytes equal those of the real Valgrind."""
import re

import pytest

from harness import ROOT, bytes_of

KINDS = {"definite": "definitely lost", "indirect": "indirectly lost", "possible": "possibly lost"}
# Valgrind's usual heap is so low that the loader's cycle counts now and then pass for pointers into it.
HIGH_HEAP = "--aspace-minaddr=0x200000000"


def numbers(pattern, log):
    found = re.search(pattern.replace("N", r"([\d,]+)"), log)
    assert found, log
    return tuple(int(number.replace(",", "")) for number in found.groups())


def summary(log):
    """The figures of a log in Valgrind's wording."""
    figures = {"usage": numbers("total heap usage: N allocs, N frees, N bytes allocated", log),
               "in use": numbers("in use at exit: N bytes in N blocks", log)}
    for words in *KINDS.values(), "still reachable":
        figures[words] = numbers(f"{words}: N bytes in N blocks", log) if figures["in use"][1] else (0, 0)
    return figures


def assert_same_figures(work, *command):
    theirs = summary(work.run("valgrind", HIGH_HEAP, *command, check=True).stderr)
    assert summary(work.valgrind_mode(*command, check=True).stderr) == theirs

    work.record(*command, check=True)
    (process,) = work.rows("top", "--by", "process")
    allocations, _, allocated = theirs["usage"]
    assert (process["allocations"], process["allocated"]) == (allocations, allocated)
    leaks = work.rows("leaks")
    assert {kind: bytes_of(leaks, kind) for kind in KINDS} == {
        kind: theirs[words][0] for kind, words in KINDS.items()}


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("source", ["deterministic/every_function.c", "deterministic/containers.cpp",
                                    ROOT / "examples" / "leaky.c"],
                         ids=["functions", "containers", "example"])
def test_own_programs(work, source, level):
    assert_same_figures(work, work.compile(source, level))


def test_jq(work):
    text = (ROOT / "bench" / "workloads" / "records.jq").read_text().replace("60000", "300")
    assert_same_figures(work, "jq", "-n", text)
