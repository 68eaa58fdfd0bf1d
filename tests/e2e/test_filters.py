"""What the filters say when they cannot be exact, or match nothing. test_events.py checks what they pass."""
import json

import pytest

from harness import RECORDING
from scenarios import built

pytestmark = pytest.mark.sanitized


def play(work, *scenarios):
    work.record(built("runtime/windows.c"), *scenarios, check=True)


def said(work, command, *arguments):
    result = work.memloupe(command, RECORDING, *arguments)
    return " ".join((result.stdout + result.stderr).split())


@pytest.mark.parametrize("view", [["leaks"], ["leaks", "--json"], ["top"], ["annotate"],
                                  ["check", "--max-leaked", "0"], ["export", "--format", "sarif"]])
def test_a_view_that_goes_by_mean_sizes_says_so(work, view):
    play(work, "mixed_sizes")
    assert "judged by their mean" in said(work, *view, "--min-size", "10K")
    assert "judged by their mean" not in said(work, *view, "--min-size", "100K")


def test_blocks_of_one_size_raise_no_doubt(work):
    play(work, "warm_cache")
    assert "judged by their mean" not in said(work, "leaks", "--min-size", "10K")


@pytest.mark.parametrize("kind, present", [("function", "keep"), ("module", "libc"), ("type", "edge"),
                                           ("type", "?"), ("phase", "start"), ("phase", "solve"),
                                           ("process", "windows"), ("thread", "reader")])
def test_a_name_that_the_recording_lacks_is_pointed_out(work, kind, present):
    play(work, "named", "phases", "threads")
    text = said(work, "check", "--max-allocations", "0", f"--{kind}", present, f"--{kind}", "mistyped")
    assert text.count("The recording has no") == 1 and f"has no {kind} mistyped" in text


def test_the_scope_of_a_type_may_be_left_off(work):
    work.record(work.compile_text("""
        #include <vector>
        namespace shop { struct Order { long id; }; }
        shop::Order *volatile order;
        int main() { order = new shop::Order; std::vector<shop::Order> many(7); }
        """, "-O0", name="program.cpp"))
    for pattern, found in ("Order", "shop::Order"), ("vector<*>", "std::vector<shop::Order>"):
        assert [row["type"] for row in work.rows("top", "--by", "type", "--type", pattern)] == [found]
    assert work.rows("top", "--type", "Order>") == []


def test_views_that_cannot_be_narrowed_say_so(work):
    play(work, "named")
    assert "top --sort live" in said(work, "maps", "--type", "edge")
    for name in "massif", "perfetto":
        assert "totals over time are not filtered" in said(work, "export", "--format", name, "--type", "edge")
    assert "no allocation matches" in said(work, "export", "--format", "massif", "--type", "absent")


def test_perfetto_has_only_the_chosen_process(work):
    work.record("sh", "-c", f"{built('runtime/windows.c')} phases; true")
    trace = work.memloupe("export", RECORDING, "--format", "perfetto", "--process", "windows").stdout
    assert [event["args"]["name"].split(",")[0] for event in json.loads(trace)["traceEvents"]
            if event["name"] == "process_name"] == ["windows"]
