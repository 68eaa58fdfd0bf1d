"""The HTML page, clicked through in Chromium."""
import platform

import pytest
from selenium.webdriver.common.keys import Keys

from browser import Page, start_chromium
from harness import RECORDING, ROOT
from heat_programs import BOARD, record_exact
from report_programs import HOSTILE, bad_calls, every_kind, line_of, record_hostile
from scenarios import built
from test_inspect import inspect, start


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    driver = start_chromium(tmp_path_factory.mktemp("chromium"))
    yield driver
    driver.quit()


@pytest.fixture
def page(chromium):
    page = Page(chromium)
    yield page
    assert page.errors() == []


def report(work, *flags):
    work.memloupe("report", RECORDING, *flags, check=True)
    return work.path / "run.html"


def test_findings_lead_to_tables_with_source(work, page):
    work.record(every_kind(work))
    page.open(report(work))
    assert [tile.text for tile in page.all(".tile strong")] == ["119 B", "6,307 B", "489.6 KiB", "1,307 B"]
    assert "5,000 B" in page.text("[aria-label='What holds the peak'] .finding")
    assert "100% temporary" in page.text("[aria-label='What churns'] .finding")
    page.click("[aria-label='What leaked'] .finding")
    assert "/* 56 indirect */" in page.text(".details:not([hidden]) .current")
    assert [row[3] for row in page.rows("Leaks")] == ["56 B", "40 B", "23 B"]
    page.click("#kinds-all")
    assert page.rows("Leaks")[0][0] == "still reachable"

    page.click("#tab-lines")
    page.click("#sort-leaked")
    assert f"every_kind.c:{line_of('56 indirect')}" in page.rows("Lines")[0][0]
    page.click("#sort-leaked")
    page.press("/", "lose_")
    sorted_and_searched = page.rows("Lines")
    assert [row[-1] for row in sorted_and_searched] == ["23 B", "40 B", "56 B"]
    page.driver.refresh()
    assert page.rows("Lines") == sorted_and_searched
    page.click("#tab-types")
    assert ["node", "40 B"] in [row[:2] for row in page.rows("Types")]

    light = page.all("body")[0].value_of_css_property("background-color")
    page.click("#theme")
    page.press("1")
    assert page.settings() == {"view": "findings", "theme": "dark"}
    assert page.all("body")[0].value_of_css_property("background-color") != light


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


@pytest.mark.skipif(platform.machine() != "x86_64", reason="inspect needs an x86-64 processor")
def test_an_inspected_process_shows_no_history(work, page):
    server = start(work, built("runtime/inspected.cpp"))
    assert inspect(work, server.pid).returncode == 0
    server.communicate("x")
    page.open(report(work))
    assert [tile.text.splitlines()[0] for tile in page.all(".tile")] == ["Leaked", "Held at the end"]
    cards = [card.get_attribute("aria-label") for card in page.all(".grid > *")]
    assert cards == ["What leaked", "What holds most"]
    assert not page.all("#tab-timeline")
    page.click("#tab-types")
    assert ["Order", "104 B", "50.8 KiB", "0 B"] in page.rows("Types") and "peak" not in page.text("main")


def test_the_flame_graph_by_mouse_and_by_keyboard(work, page):
    work.record(every_kind(work))
    page.open(report(work), "view=flame")
    page.click("#metric-leaked")
    page.click("#direction-allocations")
    page.perform(page.point("canvas", 20, 30).click())
    assert page.text(".readout").split()[:3] == ["lose_list", "96", "B,"]
    page.press(Keys.ESCAPE)
    page.press(Keys.DOWN, Keys.RIGHT, Keys.DOWN, Keys.ENTER)
    page.driver.refresh()
    assert page.text(".readout").split()[:3] == ["lose_text", "23", "B,"]
    page.driver.back()
    page.settle()
    assert page.text(".readout").split()[:3] == ["all", "119", "B,"]
    page.press("/", "XMALLOC")
    assert page.text(".found").startswith("23 B (19%) matches")
    page.click("#next-match")
    assert page.text(".readout").startswith("xmalloc") and not page.all(".pruned")


def test_the_timeline_has_marks_and_selects_a_range(work, page):
    work.record(work.compile("reports/phases.c", "-O0"))
    page.open(report(work), "view=timeline")
    assert [mark.get_attribute("textContent") for mark in page.all(".mark title")] == [
        "loading", "serving", "peak"]
    most = {row[0]: row[-1] for row in page.rows("Over the whole run")}
    assert (most["heap"], most["main (phases.c:18)"]) == ("3.6 MiB", "976.6 KiB") and "resident" in most
    page.click("#by-type")
    assert {row[0]: row[-1] for row in page.rows("Over the whole run")}["record"] == "2.7 MiB"
    page.perform(page.point("#timeline", 300, 100).click_and_hold().move_by_offset(500, 0).release())
    assert 0 < int(page.settings()["from"]) < int(page.settings()["to"]) and page.all("[aria-label^=From]")
    page.press(Keys.ESCAPE)
    assert "from" not in page.settings()
    page.perform(page.actions().key_down(Keys.SHIFT).send_keys(Keys.RIGHT * 2).key_up(Keys.SHIFT)
                 .send_keys(Keys.ENTER))
    assert page.rows("From")


def test_many_stacks_are_pruned_and_the_page_says_so(work, page):
    work.record(work.compile("reports/many_stacks.c", "-O0"), "15")
    page.open(report(work), "view=flame&metric=allocations")
    assert "32,768 stacks" in page.text(".pruned") and "32,768" in page.text(".readout")
    page.click("#direction-allocations")
    page.press("/", "left")
    assert page.text(".found").startswith("At least 32,")
    assert (work.path / "run.html").stat().st_size < 3 << 20


def test_hostile_text_stays_text(work, page):
    record_hostile(work)
    page.open(report(work, "--contents"))
    assert "<img/src=x" in page.text("h1")
    for tab in "timeline", "flame", "types", "owners", "lines", "leaks":
        page.click(f"#tab-{tab}")
        assert not page.all("img")
    page.click(".opener")
    assert HOSTILE in page.text(".source") and HOSTILE[:20] in page.text(".details p")
    assert "\u202e" not in page.text() and len(page.all("script")) == 2 and not page.all("img")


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
    assert page.rows("Bad calls")[0][0] == "invalid read" and "`session.expires`" in page.text()


def test_bad_calls_and_what_was_not_checked(work, page):
    work.record(bad_calls(work), "d")
    page.open(report(work), "view=leaks")
    assert "double free" in [row[0] for row in page.rows("Bad calls")]
    work.record("sh", "-c", "kill -9 $$")
    page.open(report(work))
    assert page.text(".tile strong") == "unknown" and "Leaks were not checked" in page.text()
    page.click("#tab-flame")
    assert page.all("#metric-peak") and not page.all("#metric-leaked, #tab-gpu, #tab-heat")


def test_gpu_calls(work, page, monkeypatch):
    monkeypatch.setenv("POCL_CACHE_DIR", str(work.path / "kernels"))
    monkeypatch.setenv("OCL_ICD_VENDORS", "pocl.icd")
    # Only the timeline's last sample is certain to be taken, so the buffers stay until then.
    keep = work.write("keep.c", "int __wrap_clReleaseMemObject(void *buffer) { return 0; }")
    program = work.compile(ROOT / "examples" / "gpu_audio.c", keep, "-lOpenCL",
                           "-Wl,--wrap=clReleaseMemObject")
    work.record(program, flags=["--gpu-timing"])
    page.open(report(work))
    page.click("#tab-gpu")
    assert ["clEnqueueWriteBuffer", "1,024"] in [[row[0].split()[0], row[1]] for row in page.rows("Calls")]
    assert page.all(".advice") and page.rows("Memory")[0][0].startswith("OpenCL")
    page.click("#tab-timeline")
    assert page.all(".curve.device")


def test_heat_and_placement(work, page):
    record_exact(work, BOARD)
    page.open(report(work), "view=heat")
    assert page.rows("Heat over time")[0][0].startswith(work.rows("heat")[0]["object"].split()[0])
    assert len(page.all("tbody tr:first-child .strip span")) == 32

    def savings():
        return [float(text.get_attribute("textContent").strip("<%")) for text in page.all(".point > text")]

    modest = savings()
    page.click("#speedup-10")
    assert modest == sorted(modest) and 0 < modest[-1] < savings()[-1]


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
    page.click("#tab-flame")
    page.click("#direction-allocations")
    colours = page.driver.execute_script(
        "const canvas = document.querySelector('canvas');"
        "const row = canvas.getContext('2d').getImageData(0, 25, canvas.width, 1).data;"
        "return [0.5, 0.99].map((x) => [...row.slice(4 * Math.floor(x * canvas.width)).slice(0, 4)])")
    assert [red > blue for red, _, blue, _ in colours] == [True, False]
    page.perform(page.point("canvas", 20, 30))
    assert "1,000 B \u2192 3,000 B (+2,000 B)" in page.text(".tooltip")


def test_ranks_have_their_spread_and_outlier(work, page):
    program = work.compile_text("#include <stdlib.h>\nvoid *volatile p;\nint main(int n, char **words) {\n"
                                "p = malloc(atoi(words[1])); p = 0; return n - 2; }", "-O0")
    for rank, arguments in enumerate([["1000"], ["1100"], ["9000", "fail"]]):
        work.record(program, *arguments, env={"PMIX_RANK": str(rank)})
    work.memloupe("merge", *work.path.glob("run.rank?.mlp"), "-o", RECORDING, check=True)
    spread = "1,000 B to 9,000 B, median 1,100 B\noutlier: rank 2"
    page.open(report(work))
    assert spread in page.text("[aria-label='How the ranks differ'] .finding")
    assert "in the largest process" in page.text(".tiles")
    page.click("[aria-label='How the ranks differ'] .finding")
    assert [[row[0], *row[2:4]] for row in page.rows("Ranks")] == [
        ["2", "exited with status 1", "9,000 B"], ["1", "exited with status 0", "1,100 B"],
        ["0", "exited with status 0", "1,000 B"]]
    for tab in "Lines", "Types", "Leaks":
        page.click(f"#tab-{tab.lower()}")
        assert [row[-1] for row in page.rows(tab)] == [spread]
    work.record("sh", "-c", "kill -9 $$", env={"PMIX_RANK": "3"})
    work.memloupe("merge", *work.path.glob("run.rank?.mlp"), "-o", RECORDING, check=True)
    page.open(report(work), "view=ranks&sort=rank")
    assert page.rows("Ranks")[0][-1] == "\u2013" and spread in page.text(".finding:last-child")
    assert "leaks of 1,000 B to" in work.memloupe("summary", RECORDING).stdout
    page.open(report(work, "--rank", "1"))
    assert not page.all("#tab-ranks")


def test_sampled_figures_are_marked_as_estimates(work, page):
    work.record(every_kind(work), flags=["--sample", "1K"])
    page.open(report(work))
    assert [tile.text[0] for tile in page.all(".tile strong")[1:]] == ["~"] * 3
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
