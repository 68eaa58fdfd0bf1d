"""Every figure on the page equals the command's, to the digit and in the same order."""
import re

from harness import PROGRAMS, RECORDING, ROOT
from heat_programs import BOARD, record_exact
from page_checks import (METRICS, as_place, cells, check_every_view, check_findings_lead_to_evidence,
                         check_timeline, printed, top)
from report_programs import record_faults, record_ranks, report


def test_a_compiler_and_each_of_its_processes(work, page):
    work.record("gcc", "-O1", "-c", PROGRAMS / "reports" / "spike.c", check=True)
    page.open(report(work))
    check_every_view(work, page)
    page.activate("#tab-processes")
    processes = top(work, "--by", "process")
    assert processes == [(row[2:], "{1} {0}".format(*row[0].split(", pid ")))
                         for row in page.rows("Processes")]
    pid = next(name.split()[0] for _, name in processes if name.endswith(("-as", " as")))
    page.press("/", f"pid {pid}")
    page.click("tbody a")
    assert page.text("#scope option:checked").endswith(f"as, pid {pid}")
    check_every_view(work, page, "--process", pid)


def test_python_with_more_stacks_than_boxes(work, page):
    work.record("/usr/bin/python3", "-c", "import argparse, asyncio, json", flags=["--python", "off"],
                env={"PYTHONMALLOC": "malloc"}, check=True)
    page.open(report(work), "view=flame&metric=allocations")
    assert page.texts(".pruned")
    check_every_view(work, page, functions=2)


def test_cpp_with_leaks_and_remedies(work, page):
    record_faults(work)
    page.open(report(work))
    check_every_view(work, page, sorts=[metric for metric in METRICS if metric != "peak"])
    # Several classes have it, and the filter takes a name in any scope.
    page.open(work.path / "run.html", "view=flame&metric=allocated&search=allocate")
    allocated = top(work, "--by", "space", "--function", "allocate")[0][0][1]
    assert re.match(rf"The \d functions named allocate have {allocated} ", page.text(".found"))
    for allocator in "malloc", "operator new":
        page.open(work.path / "run.html", f"view=flame&metric=allocated&search={allocator}")
        allocated = top(work, "--by", "space", "--function", allocator)[0][0][1]
        assert page.text(".found").startswith(f"{allocator} has {allocated} ")


def test_a_growing_line_and_a_cache(work, page):
    work.record(work.compile_text("""#include <stdlib.h>
        #include <time.h>
        #include <unistd.h>
        void *cache[200], *kept[500];
        static void fill_cache(int step) { free(cache[step % 200]); cache[step % 200] = malloc(4000); }
        static long now(void) { struct timespec t; clock_gettime(CLOCK_MONOTONIC, &t);
                                return t.tv_sec * 1000 + t.tv_nsec / 1000000; }
        int main(void) {
            for (long start = now(), step = 0; step < 500; step++) {
                fill_cache(step);
                kept[step] = malloc(1000);
                while (now() < start + 6 * step) usleep(1000);
            }
        }""", "-O0"))
    page.open(report(work))
    check_timeline(work, page, ())
    assert page.rows("What has filled up")[0][0].startswith("fill_cache")
    page.activate("#cache-row-0")
    assert "cache[step % 200] = malloc" in page.text(".details .current")


def test_each_rank_of_a_job(work, page):
    record_ranks(work, ["1000"], ["1000"], ["41943040"], ["41943040"])
    page.open(report(work))
    assert page.text("#spread-leaked .badge") == "outliers: ranks 2 and 3"
    assert printed(work, "summary").count("; outliers: ranks 2 and 3") == 2
    assert "2 and 3" in printed(work, "top")
    check_findings_lead_to_evidence(page)
    page.activate("#tab-ranks")
    assert top(work, "--by", "rank") == [(row[3:], f"{row[0][5:]} {row[1]}") for row in page.rows("Ranks")]
    page.press("/", "rank 1")
    page.click("tbody a")
    check_every_view(work, page, "--rank", "1")
    page.choose("#scope", "rank 3")
    assert page.settings() == {"view": "timeline", "scope": "rank-3"} and "40.0 MiB" in page.text()


def test_two_runs_of_the_assembler(work, page):
    for output, count in ("old.mlp", 3000), (RECORDING, 9000):
        work.write("labels.s", "".join(f"label{number}: jmp label0\n" for number in range(count)))
        work.record("as", "labels.s", output=output, check=True)
    work.memloupe("diff", "old.mlp", RECORDING, "--html", "diff.html", check=True)
    for metric in "peak", "allocations":
        page.open(work.path / "diff.html", f"metric={metric}")
        text = work.memloupe("diff", "old.mlp", RECORDING, "--sort", metric, "--limit", "0").stdout
        changes = [row[:3] for row in map(cells, text.split("\n\n")[1].splitlines()[1:]) if len(row) == 4]
        assert changes and changes == [[cell.replace("\u2212", "-") for cell in row[2:]]
                                       for row in page.rows("Changes")]


def test_gpu_calls_and_findings(work, page, monkeypatch):
    monkeypatch.setenv("POCL_CACHE_DIR", str(work.path / "kernels"))
    monkeypatch.setenv("OCL_ICD_VENDORS", "pocl.icd")
    # Only the timeline's last sample is certain to be taken, so the buffers stay until then.
    keep = work.write("keep.c", "int __wrap_clReleaseMemObject(void *buffer) { return 0; }")
    program = work.compile(ROOT / "examples" / "gpu_audio.c", keep, "-lOpenCL",
                           "-Wl,--wrap=clReleaseMemObject")
    work.record("sh", "-c", '"$0"; true', program, flags=["--gpu-timing"])
    page.open(report(work))
    assert page.texts("[aria-label='What would save time'] .finding")
    check_findings_lead_to_evidence(page)
    page.choose("#scope", "gpu_audio")
    page.activate("#tab-gpu")
    text = printed(work, "gpu", "--limit", "0")
    heading, *calls = [row for row in map(cells, text.split("Calls, by")[1].splitlines()) if len(row) == 9]
    assert [title.lower() for title in page.texts("[aria-label=Calls] th")] == heading
    assert [[cell.replace("\u2013", "-") for cell in row] for row in page.rows("Calls")] == [
        [*row[:8], as_place(row[8])] for row in calls]
    assert page.texts(".advice p:nth-child(2)") == [
        " ".join(evidence.split()) for evidence in re.findall(r"Evidence: (.*?)\n  Remedy", text, re.S)]
    assert page.rows("Memory")[0][2:] == cells(text.splitlines()[2])[4:]
    page.activate("#tab-timeline")
    assert page.texts(".curve.device")
    page.choose("#scope", "sh,")
    page.activate("#tab-gpu")
    assert page.text(".empty") == "This process used no GPU."


def test_heat_and_placement(work, page):
    record_exact(work, BOARD, "40", "phases")
    page.open(report(work))
    check_findings_lead_to_evidence(page)
    page.activate("#tab-heat")
    text = printed(work, "heat", "--limit", "0")
    objects = re.findall(r"^ *(\S+%) +(\S+%) +(\S+ \w+) +(\S+%)  \|.{16}\| (.*)\n((?: {22}.*\n)*)",
                         text, re.M)
    assert objects and [[*row[0].split("\n"), *row[1:5]] for row in page.rows("Heat over time")] == [
        [name, *([""] if details else []), *map(str.strip, details.splitlines()), *figures]
        for *figures, name, details in objects]
    assert page.texts(".ticks span") == ["0%", "25%", "50%", "75%", "100%"]
    assert [row[1:] + row[:1] for row in page.rows("Busy")] == [
        cells(line) for line in text.partition("Busy, but")[2].split("\n\n")[0].splitlines()[1:]]
    page.click("#speedup-10")
    page.choose("#fast", "256.0 KiB")
    advice = " ".join(printed(work, "place", "--fast", "256K", "--speedup", "10").split())
    assert page.text(".prediction").rstrip(".") in advice
    assert page.texts(".swapping") == re.findall(r"Swapping .*? costs \S+", advice) != []
    assert all(f"{row[1]} {row[2]}" in advice for row in page.rows("What fast memory"))
