"""The views of the HTML page, clicked through in a browser. test_report_figures.py compares their figures
with the commands', and test_report_place.py checks how the reader moves about."""
import platform
import re

import pytest

from browser import DOWN, END, ENTER, ESCAPE, HOME, PAGE_DOWN, RIGHT, Unavailable, find_program
from harness import RECORDING, ROOT
from page_checks import check_findings_lead_to_evidence, parts_cut_off
from report_programs import (HOSTILE, bad_calls, every_kind, line_of, record_faults, record_hostile,
                             record_ranks, report)
from scenarios import built
from test_inspect import inspect, start


@pytest.mark.parametrize("page", ["chromium", "firefox"], indirect=True)
def test_a_tour_of_the_page(work, page):
    work.record(every_kind(work))
    page.open(report(work))
    assert page.texts(".tile strong") == ["119 B", "6,307 B", "489.6 KiB", "1,307 B"]
    assert "5,000 B" in page.text("[aria-label='What holds the peak'] .finding")
    assert "100% temporary" in page.text("[aria-label='What allocates most often'] .finding")
    assert page.texts("[aria-label='What would save memory'] .finding > b") == ["96 B", "23 B"]
    page.click("#gain-0")
    assert "/* 40 definite" in page.text(".details .current")
    assert [row[3] for row in page.rows("Leaks")] == ["40 B", "56 B", "23 B"]
    page.click("#kinds-all")
    assert page.rows("Leaks")[0][0] == "still reachable"

    page.click("#tab-lines")
    page.click("#sort-leaked")
    assert f"every_kind.c:{line_of('56 indirect')}" in page.rows("Lines")[0][0]
    page.click("#sort-leaked")
    page.press("/", "lose_")
    sorted_and_searched = page.rows("Lines")
    assert [row[5] for row in sorted_and_searched] == ["23 B", "40 B", "56 B"]
    page.reload()
    assert page.rows("Lines") == sorted_and_searched
    page.click("#tab-types")
    assert ["node", "40 B"] in [[row[0], row[-1]] for row in page.rows("Types")]

    light = page.evaluate("getComputedStyle(document.body).backgroundColor")
    page.click("#theme")
    page.press("1")
    assert page.settings() == {"view": "findings", "theme": "dark"}
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") != light

    work.record("sh", "-c", '"$0"; true', work.path / "every_kind")
    page.open(report(work), "view=leaks")
    assert [row[-1].split(",")[0] for row in page.rows("Leaks")] == ["every_kind"] * 3
    page.open(work.path / "run.html", "view=flame&metric=leaked&direction=allocations")
    page.choose("#scope", "every_kind")
    page.click("canvas", 20, 30)
    assert page.text(".readout").split()[:3] == ["lose_list", "96", "B,"]
    page.click("#tab-timeline")
    page.click("#timeline", 300, 100)
    page.press(END)
    assert "heap 1,307 B" in " ".join(page.text(".readout").split())
    page.back()
    assert page.settings()["view"] == "flame" and "zoom" in page.settings()
    page.resize(390)
    for tab in "findings", "leaks", "resident", "processes":
        page.activate(f"#tab-{tab}")
        assert parts_cut_off(page) == []


def test_owners_can_be_opened_and_searched(work, page):
    work.record(work.compile(ROOT / "tests" / "cases" / "owners" / "containers-as-written.cpp"))
    page.open(report(work))
    assert "app.sessions[].history" in page.text("[aria-label='What holds most'] .finding")
    page.click("[aria-label='What holds most'] .finding")
    assert "std::vector<long> history" in page.text(".details .source")
    assert "std::string" not in page.text(".owners").replace("std::list<std::string>", "")
    page.click("[aria-label='Members of app.names']")
    assert "[] std::string" in page.text(".owners")
    page.press("/", "avatar")
    assert [row[3].split()[0] for row in page.rows("Owners")][:3] == ["app", ".sessions", "[]"]
    assert ".avatar" in page.text(".owners") and ".names" not in page.text(".owners")


def test_small_owners_wait_until_they_are_asked_for(work, page):
    names = [f"small_{number}" for number in range(30)]
    work.record(work.compile_text(
        f"#include <stdlib.h>\nvoid *large, *{', *'.join(names)};\nint main(void) {{ large = malloc(1 << 20);"
        + "".join(f"{name} = malloc(8);" for name in names) + "}", "-O0"))
    page.open(report(work), "view=owners")
    assert [row[3].split()[0] for row in page.rows("Owners")] == ["large"]
    assert page.text("#minor-owners") == "Show 30 smaller rows"
    page.click("#minor-owners")
    assert len(page.rows("Owners")) == 31
    page.back()
    page.press("/", "small_17")
    assert [row[3].split()[0] for row in page.rows("Owners")] == ["small_17"]


@pytest.mark.skipif(platform.machine() != "x86_64", reason="inspect needs an x86-64 processor")
def test_an_inspected_process_shows_no_history(work, page):
    server = start(work, built("runtime/inspected.cpp"))
    assert inspect(work, server.pid).returncode == 0
    server.communicate("x")
    page.open(report(work))
    assert [tile.splitlines()[0] for tile in page.texts(".tile")] == ["Leaked", "Held at the end"]
    assert page.texts("h2") == ["What would save memory", "What holds most"]
    assert not page.texts("#tab-timeline")
    page.click("#tab-types")
    assert ["Order", "50.8 KiB", "0 B", "104 B"] in page.rows("Types") and "peak" not in page.text().lower()


def test_the_flame_graph_by_mouse_and_by_keyboard(work, page):
    work.record(every_kind(work))
    page.open(report(work), "view=flame")
    page.click("#metric-leaked")
    page.click("#direction-allocations")
    page.click("canvas", 20, 30)
    assert page.text(".readout").split()[:3] == ["lose_list", "96", "B,"]
    page.press(ESCAPE)
    page.press(RIGHT, DOWN, ENTER)
    page.reload()
    assert page.text(".readout").split()[:3] == ["lose_text", "23", "B,"]
    page.back()
    assert "zoom" not in page.settings() and page.text(".readout").startswith("lose_text")
    page.press("/", "XMALLOC")
    assert page.text(".found") == "xmalloc has 23 B (19%)."
    page.press(ENTER)
    assert page.text(".readout").startswith("xmalloc") and not page.texts(".pruned")


def test_the_timeline_has_marks_and_selects_a_range(work, page):
    work.record(work.compile("reports/phases.c", "-O0"))
    page.open(report(work), "view=timeline")
    assert page.texts(".mark title") == ["loading", "serving", "peak"]
    most = {row[0]: row[2] for row in page.rows("Over the whole run")}
    assert (most["heap"], most["main phases.c:18"]) == ("3.6 MiB", "976.6 KiB") and "resident" in most
    page.click("#by-type")
    assert {row[0]: row[2] for row in page.rows("Over the whole run")}["record"] == "2.7 MiB"
    page.drag("#timeline", (300, 100), (1150, 100))
    assert 0 <= int(page.settings()["from"]) < int(page.settings()["to"]) and page.texts("[aria-label^=From]")
    page.press(ESCAPE)
    assert "from" not in page.settings()
    readouts = []
    for key in END, HOME, PAGE_DOWN:
        page.press(key)
        readouts.append(page.text(".readout b"))
    assert readouts[1] != readouts[2] != readouts[0]
    page.press(END, shift=True)
    page.press(ENTER)
    assert page.rows("From")
    page.resize(390)
    page.drag("#timeline", (200, 100), pointer="touch")
    assert "heap" in page.text(".readout")


def test_a_spike_through_many_stacks_is_one_line_and_leaves_others_flat(work, page):
    work.record(work.compile("reports/spike.c", "-O0"))
    page.open(report(work), "view=timeline&rows=50")
    spike = next(row for row in page.rows("Over the whole run") if "spike.c" in row[0])
    assert (spike[0], spike[4]) == ("grow spike.c:14", "+41.0 MiB")
    peak = work.rows("query", "SELECT peak_time FROM raw_processes")[0]["peak_time"]
    page.open(report(work), f"view=timeline&rows=50&from={peak}&to={10 ** 12}")
    lines = {row[0]: row[1:] for row in page.rows("From") if "spike.c" in row[0]}
    assert len(lines) == 22 and {row[3] for row in lines.values()} == {"same"}
    assert sorted(row[4] for row in lines.values()).count("\u22121.0 MiB") == 10
    levels = page.evaluate("""Array.from({length: 100}, () => {
        all('#timeline')[0].dispatchEvent(new KeyboardEvent('keydown', {key: 'ArrowRight'}));
        const steady = all('.readout .pair').find((one) => one.textContent.includes('spike.c:31'));
        return steady.lastChild.textContent.replace('~', '').trim();
    })""")
    assert set(levels) == {"4.8 MiB"}


def test_findings_are_ranked_by_their_gain(work, page):
    record_faults(work, "grow")
    page.open(report(work))
    gains = [text.split("\n") for text in page.texts("[aria-label='What would save memory'] .finding")]
    assert [gain[-1] for gain in gains] == ["kept by the allocator", "definitely lost", "growing",
                                            "definitely lost", "definitely lost"]
    assert "malloc_trim" in gains[0][1] and (gains[1][0], gains[3][0]) == ("4.8 MiB", "156.2 KiB")
    assert gains[1][2] == "8 B in 1 block of List, holding 4.8 MiB more"
    check_findings_lead_to_evidence(page)
    page.click("#gain-2")
    child = work.rows("growth")[0]["pid"]
    assert page.text("#scope option:checked") == f"faults, pid {child}"
    assert "pile_up" in page.rows("Over the whole run")[2][0] and "lose_list" not in page.text()


def test_hidden_leaks_are_told_from_reachable_blocks(work, page):
    work.record(every_kind(work))
    page.open(report(work, "--suppressions", str(work.write("all.supp", "leak:main\n"))))
    assert "no new leaks" in page.text(".tile") and "No new leaks." in page.text(".verdicts")
    page.open(work.path / "run.html", "view=leaks&kinds=all")
    assert {"definitely lost hidden", "still reachable hidden"} <= {row[0] for row in page.rows("Leaks")}


def test_stacks_are_whole_and_fold_as_in_the_terminal(work, page):
    record_faults(work)
    page.open(report(work), "view=leaks&search=778+B")
    page.click(".opener")
    printed = work.memloupe("leaks", RECORDING, "--min-size", "778", "--max-size", "778").stdout
    folds = re.findall(r"\.\.\. (\d+ (?:library frames|frames of recursion in [\w, ]+\w))", printed)
    assert page.texts(".fold") == folds and len(folds) == 2 and "parse_array, parse_value" in folds[1]
    shown = len(page.texts(".frame"))
    assert page.texts(".frame .name")[-1] == "main" and shown < 10
    page.evaluate("all('.fold button')[1].focus()")
    page.press(ENTER)
    assert len(page.texts(".frame")) == shown + int(folds[1].split()[0]) > 120
    page.click(".stack > .unfolder")
    leak = next(row for row in work.rows("leaks") if row["bytes"] == 778)
    assert page.texts(".frame .name") == [frame["function"] for frame in leak["stack"]]


def test_a_search_finds_what_is_on_the_screen(work, page):
    work.record(every_kind(work))
    for text, count in ("56 indirect", 1), ("indirectly lost", 1), ("programs/reports", 3), ("nowhere", 0):
        page.open(report(work), f"view=leaks&search={text}")
        assert len(page.rows("Leaks")) == count, text


def test_an_untracked_heap_is_said_to_be_so(work, page):
    work.record(every_kind(work), flags=["--no-heap"])
    for view in "findings", "timeline", "flame", "lines", "types", "leaks", "owners":
        page.open(report(work), f"view={view}")
        assert "The heap was not tracked" in page.text(".empty"), view


def test_many_stacks_are_pruned_and_the_page_says_so(work, page):
    work.record(work.compile("reports/many_stacks.c", "-O0"), "15")
    page.open(report(work), "view=flame&metric=allocations")
    assert "32,768 stacks" in page.text(".pruned") and "32,768" in page.text(".readout")
    page.click("#direction-allocations")
    page.press("/", "left")
    assert page.text(".found") == "left has 32,767 (100%)."
    assert (work.path / "run.html").stat().st_size < 3 << 20


def test_hostile_text_stays_text(work, page):
    record_hostile(work)
    page.open(report(work, "--contents"))
    assert "<img/src=x" in page.text("h1")
    for tab in "timeline", "flame", "types", "owners", "resident", "lines", "leaks":
        page.activate(f"#tab-{tab}")
        assert not page.texts("img")
    page.click(".opener")
    assert HOSTILE in page.text(".source") and HOSTILE[:20] in page.text(".details p code")
    assert "\u202e" not in page.text() and len(page.texts("script")) == 2 and not page.texts("img")


@pytest.mark.sanitized
def test_no_source_leaves_out_code_and_contents(work):
    work.record(every_kind(work))
    private = "a lost greeting", "head->next"
    assert all(text in report(work, "--contents").read_text() for text in private)
    assert not any(text in report(work, "--contents", "--no-source").read_text() for text in private)


def test_a_wrong_access_is_explained(work, page):
    work.record(built("runtime/heap_errors.c", "-O0", "-w", "-fno-builtin"), "each_access",
                flags=["--check-heap"])
    page.open(report(work), "view=leaks&bad-open=0")
    assert page.rows("Errors")[0][0] == "invalid read" and "session.expires" in page.text()


def test_bad_calls_and_what_was_not_checked(work, page):
    work.record(bad_calls(work), "d")
    page.open(report(work), "view=leaks")
    assert "double free" in [row[0] for row in page.rows("Errors")]
    work.record(work.compile_text("int main(void) { return *(volatile int *)0; }"))
    page.open(report(work))
    assert page.text("#error-0").split("\n")[1:] == ["main program.c:1", "crash"]
    work.record("sh", "-c", "kill -9 $$")
    page.open(report(work))
    assert page.text(".tile strong") == "unknown" and "Leaks were not checked" in page.text()
    page.click("#tab-flame")
    assert page.texts("#metric-peak") and not page.texts("#metric-leaked, #tab-gpu, #tab-heat")


def test_the_differential_page(work, page):
    source = "#include <stdlib.h>\nvoid *a, *b;\nvoid grows(void) { a = malloc(%d); }\n" \
             "void goes(void) { b = malloc(500); }\nint main(void) { grows(); %s }\n"
    work.record(work.compile_text(source % (1000, "goes();"), "-O0"), output="old.mlp")
    work.record(work.compile_text("\n\n" + source % (3000, ""), "-O0"))
    work.memloupe("diff", "old.mlp", RECORDING, "--html", "diff.html", check=True)
    page.open(work.path / "diff.html")
    assert page.rows("Changes") == [
        ["grows program.c:5 was program.c:3", "changed", "1,000 B", "3,000 B", "+2,000 B"],
        ["goes program.c:4", "gone", "500 B", "0 B", "\u2212500 B"]]
    page.click("#sign-shrank")
    page.press("/", "program.c:4")
    assert [row[0] for row in page.rows("Changes")] == ["goes program.c:4"]
    page.click("#tab-flame")
    assert page.rows("Functions")[0][1:] == ["1,500 B", "3,000 B", "+1,500 B"]
    page.click("#direction-allocations")
    colours = page.evaluate("[0.5, 0.99].map((x) => [...all('canvas')[0].getContext('2d')"
                            ".getImageData(x * all('canvas')[0].width, 25, 1, 1).data])")
    assert [red > blue for red, _, blue, _ in colours] == [True, False]
    page.point("canvas", 20, 30)
    assert "1,000 B \u2192 3,000 B (+2,000 B)" in page.text(".tooltip")


def test_ranks_have_their_spread_and_outlier(work, page):
    record_ranks(work, ["1000"], ["1100"], ["9000", "fail"])
    spread = "1,000 B to 9,000 B, median 1,100 B\noutlier: rank 2"
    page.open(report(work))
    assert spread in page.text("#spread-peak")
    assert "in the largest process" in page.text(".tiles")
    page.click("#spread-peak")
    assert [[row[0], row[2], row[5]] for row in page.rows("Ranks")] == [
        ["rank 2", "exited with status 1", "9,000 B"], ["rank 1", "exited with status 0", "1,100 B"],
        ["rank 0", "exited with status 0", "1,000 B"]]
    for tab in "Lines", "Types", "Leaks":
        page.activate(f"#tab-{tab.lower()}")
        assert [row[-1] for row in page.rows(tab)] == [spread]
    work.record("sh", "-c", "kill -9 $$", env={"PMIX_RANK": "3"})
    work.memloupe("merge", *work.path.glob("run.rank?.mlp"), "-o", RECORDING, check=True)
    page.open(report(work), "view=ranks&sort=rank")
    assert page.rows("Ranks")[0][-2] == "\u2013" and spread in page.text("#spread-leaked")
    assert "leaks of 1,000 B to" in work.memloupe("summary", RECORDING).stdout
    page.open(report(work, "--rank", "1"))
    assert not page.texts("#tab-ranks")


def test_sampled_figures_are_marked_as_estimates(work, page):
    work.record(every_kind(work), flags=["--sample", "1K"])
    page.open(report(work))
    assert [tile[0] for tile in page.texts(".tile strong")[1:]] == ["~"] * 3
    assert "estimates" in page.text(".notes") and "temporary" not in page.text()


def test_the_totals_say_what_they_cover(work, page):
    work.record(built("runtime/windows.c"), "reset")
    page.open(report(work))
    assert page.text(".tile").split("\n") == ["Leaked", "2,004 B", "in the whole run"]
    page.open(report(work, "--function", "keep"))
    assert "Held at the peak" in page.text() and "nothing that matches was lost" in page.text()
    page.click("#tab-timeline")
    assert "totals over time are not filtered" in page.text()


@pytest.mark.sanitized
def test_run_writes_the_page_too(work):
    result = work.record(every_kind(work), "3", flags=["--html", "page.html"])
    assert result.returncode == 3 and (work.path / "page.html").read_text() == report(work).read_text()
    refused = work.record("touch", "ran", flags=["--html", "missing/page.html"])
    assert refused.returncode == 125 and not (work.path / "ran").exists()


@pytest.mark.sanitized
def test_a_page_with_parts_is_made_without_a_browser(work):
    work.record("sh", "-c", '"$0"; env "$0"; true', every_kind(work))
    assert report(work).read_text().count('"kind":"process"') == 3


def test_a_stub_for_a_snap_is_no_browser(work, monkeypatch):
    work.write("firefox", "#!/bin/sh\n[ -x /snap/bin/firefox ] || echo 'snap install firefox'\n").chmod(0o755)
    monkeypatch.setenv("PATH", str(work.path))
    with pytest.raises(Unavailable, match="only as a snap; install the package firefox-esr"):
        find_program("firefox-esr", "firefox-esr", "firefox")
