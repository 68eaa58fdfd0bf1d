"""Each export, read by the tool that it is for; and the files that exports and pages are written to."""
import json
import re
from collections import Counter

import pytest

from gpu_programs import linking_to, standin
from harness import RECORDING
from report_programs import HOSTILE, bad_calls, change_recording, every_kind, line_of, record_hostile
from scenarios import built, query

pytestmark = pytest.mark.sanitized

FORMATS = "pprof", "massif", "callgrind", "folded", "perfetto", "sarif"
SARIF_CLASSES = {
    "runs": "Run", "tool": "Tool", "driver": "ToolComponent", "rules": "ReportingDescriptor",
    "shortDescription": "MultiformatMessageString", "defaultConfiguration": "ReportingConfiguration",
    "results": "Result", "message": "Message", "locations": "Location", "location": "Location",
    "physicalLocation": "PhysicalLocation", "artifactLocation": "ArtifactLocation", "region": "Region",
    "address": "Address", "logicalLocations": "LogicalLocation", "stacks": "Stack", "frames": "StackFrame",
    "fullDescription": "MultiformatMessageString", "help": "MultiformatMessageString",
    "codeFlows": "CodeFlow", "threadFlows": "ThreadFlow",
    "suppressions": "Suppression", "invocations": "Invocation", "toolExecutionNotifications": "Notification",
}


def export(work, name, *flags):
    work.memloupe("export", RECORDING, "--format", name, "-o", name, *flags, check=True)
    return work.path / name


def read_with(work, *command):
    result = work.run(*command, check=True)
    assert not result.stderr
    return result.stdout


def pprof(work, *flags):
    return read_with(work, "go", "tool", "pprof", "-nodefraction=0", *flags, "pprof")


def sarif_object(value, class_name="SarifLog"):
    """Microsoft's classes, which are made from the schema, refuse unknown and missing members."""
    import attr  # Here, so that a system without these packages still tests the other exports.
    import sarif_om
    if isinstance(value, list):
        return [sarif_object(item, class_name) for item in value]
    model = getattr(sarif_om, class_name)
    names = {field.metadata["schema_property_name"]: field.name for field in attr.fields(model)}
    classes = {**SARIF_CLASSES, **({"locations": "ThreadFlowLocation"} if class_name == "ThreadFlow" else {})}
    return model(**{names[key]: sarif_object(item, classes[key]) if key in classes else item
                    for key, item in value.items()})


def sarif_run(work, *flags):
    return sarif_object(json.loads(export(work, "sarif", *flags).read_text())).runs[0]


def test_pprof(work):
    work.record(every_kind(work))
    export(work, "pprof")
    assert "Type: peak_space" in pprof(work, "-top")
    assert re.search(r"(?m)^ +100 .* churn$", pprof(work, "-top", "-alloc_objects"))
    leaked = pprof(work, "-top", "-lines", "-sample_index=leaked_space")
    assert "of 119B total" in leaked
    assert re.search(rf"(?m)^ +56B .* lose_list .*every_kind.c:{line_of('56 indirect')}$", leaked)
    assert "for 40B," in pprof(work, "-top", "-unit=B", "-tagfocus=type=^node$")


def test_massif(work):
    work.record(every_kind(work))
    printed = read_with(work, "ms_print", "--threshold=0", export(work, "massif"))
    assert "(peak)" in printed and "(6,307B) (heap allocation functions)" in printed
    assert re.search(rf"->79.28% \(5,000B\) 0x\w+: churn \(every_kind.c:{line_of('temporary')}\)\n"
                     r"\| ->79.28% \(5,000B\) 0x\w+: main ", printed)


def test_a_pruned_massif_tree_still_adds_up(work):
    source = "".join(f"p = malloc({size});\n" for size in range(1, 1501))
    work.record(work.compile_text(f"#include <stdlib.h>\nvoid *p;\nint main(void) {{\n{source}}}", "-O0"))
    text = export(work, "massif").read_text()
    assert "left out" in text and "(peak)" in read_with(work, "ms_print", "massif")
    # A sample may fall while the program still allocates, and has no tree if only the totals were read.
    totals = []
    for snapshot in text.split("snapshot=")[1:]:
        branches = [int(size) for size in re.findall(r"(?m)^ n\d+: (\d+)", snapshot)]
        heap, tree = re.search(r"(?s)mem_heap_B=(\d+).*heap_tree=(\w+)", snapshot).groups()
        assert sum(branches) == (0 if tree == "empty" else int(heap))
        totals.append((tree, sum(branches)))
    assert ("peak", sum(range(1501))) in totals and totals[-1][1] == sum(range(1501))


def test_callgrind(work):
    work.record(every_kind(work))
    printed = read_with(work, "callgrind_annotate", "--show=leaked", "--threshold=100",
                        export(work, "callgrind"))
    assert re.search(r"(?m)^119 .*PROGRAM TOTALS", printed)
    assert re.search(r"(?m)^ *56 .*/\* 56 indirect \*/", printed)
    assert re.search(r"(?m)^ *96 .*=> .*lose_list \(2x\)", printed)


def test_recursion_is_counted_once_in_callgrind_and_kept_in_folded_stacks(work):
    work.record(work.compile("reports/many_stacks.c", "-O0"), "3")
    printed = read_with(work, "callgrind_annotate", "--inclusive=yes", "--show=allocated", "--auto=no",
                        export(work, "callgrind", "--metric", "allocated"))
    assert re.search(r"(?m)^80 .*:branch ", printed) and re.search(r"(?m)^70 .*:left\b", printed)
    lines = export(work, "folded", "--metric", "allocated").read_text().splitlines()
    assert len(set(lines)) == 8
    assert all(re.search(r";main;(branch;(left|right);){3}branch 10$", line) for line in lines)
    graph = read_with(work, "perl", "/usr/share/perl5/Devel/NYTProf/flamegraph.pl",
                      export(work, "folded", "--metric", "allocated"))
    assert "<title>main (80 samples" in graph and "<title>left (40 samples" in graph


def slices(work):
    events = json.loads(export(work, "perfetto").read_text())["traceEvents"]
    devices = {event["tid"] for event in events if event["ph"] == "M" and event["args"]["name"] == "device"}
    timed = sorted((event for event in events if event["ph"] == "X"), key=lambda one: (one["tid"], one["ts"]))
    for first, second in zip(timed, timed[1:]):
        assert first["tid"] != second["tid"] or first["ts"] + first["dur"] <= second["ts"] + 1e-4
    return (events, [event for event in timed if event["tid"] not in devices],
            [event for event in timed if event["tid"] in devices])


def test_perfetto_has_each_call_on_the_host_and_on_the_device(work):
    work.record(built("gpu/opencl.c", "-O2", "-lOpenCL"), "queries", flags=["--gpu-timing"],
                env={"POCL_CACHE_DIR": str(work.path / "kernels"), "OCL_ICD_VENDORS": "pocl.icd"})
    events, host, device = slices(work)
    counts = Counter()
    for row in work.rows("gpu"):
        counts[row["call"]] += row["count"]
    assert Counter(event["name"] for event in host) == counts and len(device) == 7
    total = query(work, "SELECT sum(first + total) AS n FROM gpu_calls WHERE measure = 'device'")[0]["n"]
    assert sum(event["dur"] for event in device) == pytest.approx(total / 1000)
    assert {event["name"] for event in events if event["ph"] == "C"} == {"heap", "resident", "device"}


def test_perfetto_says_how_many_calls_were_not_kept(work):
    program = work.compile_text(
        "int cuInit(int), cuCtxSynchronize(void);\nint main(void) { cuInit(0);\n"
        "for (int i = 0; i < 100500; i++) cuCtxSynchronize(); }", *linking_to(standin()))
    work.record(program, flags=["--gpu-timing"])
    events, host, _ = slices(work)
    assert len(host) == 100000 and "500 later calls not kept" in [event["name"] for event in events]


def test_sarif(work):
    work.record(every_kind(work))
    work.write("known.supp", "leak:lose_text\n")
    flags = "--suppressions=known.supp", "--errors-for-leak-kinds=possible"
    assert [result.properties["bytes"] for result in sarif_run(work, *flags).results] == [40, 77, 56]
    results = sarif_run(work, *flags, "--show-hidden").results
    assert sorted((result.properties["bytes"], result.rule_id, bool(result.suppressions),
                   result.locations[0].physical_location.region.start_line) for result in results) == [
        (23, "leak-definite", True, line_of("23 definite")),
        (40, "leak-definite", False, line_of("40 definite")),
        (56, "leak-indirect", False, line_of("56 indirect")),
        (77, "leak-possible", False, line_of("77 possible"))]
    assert "greeting" in export(work, "sarif", "--contents").read_text()
    assert "greeting" not in export(work, "sarif", "--contents", "--no-source").read_text()
    work.record(bad_calls(work), "d")
    run = sarif_run(work)
    assert "double-free" in {run.tool.driver.rules[result.rule_index].id for result in run.results}
    work.record("sh", "-c", "kill -9 $$")
    invocation = sarif_run(work).invocations[0]
    assert not invocation.execution_successful
    assert "not checked" in invocation.tool_execution_notifications[0].message.text


TWO_LEAKS = """#include <stdlib.h>
void *volatile sink;
void lose(void) {
\tsink = malloc(10); /* caf\u00e9 \U0001f600 */\r
    sink = malloc(20);
    sink = 0;
}
int main(void) { lose(); }
"""


def githubs_hash(text, line):
    rest = re.sub("[ \t\r]", "", text.split("\n", line - 1)[-1]) + "\uffff" + 100 * "\0"
    units = memoryview(rest.encode("utf-16-le")).cast("H")[:100]
    return f"{sum(unit * 37 ** (99 - i) for i, unit in enumerate(units)) % 2 ** 64:x}:1"


def test_sarif_has_what_github_reads(work):
    def fingerprints():
        return [result.partial_fingerprints["primaryLocationLineHash"] for result in sarif_run(work).results]

    without_source = []
    for text in TWO_LEAKS, "\n\n" + TWO_LEAKS:
        work.record(work.compile_text(text, "-O0"))
        assert fingerprints() == [githubs_hash(TWO_LEAKS, 5), githubs_hash(TWO_LEAKS, 4)]
        (work.path / "program.c").unlink()
        without_source.append(fingerprints())
    assert without_source[0] == without_source[1] and len(set(without_source[0])) == 2
    run = sarif_run(work)
    assert all(rule.full_description.text and rule.help.text for rule in run.tool.driver.rules)
    steps = [step.location for step in run.results[0].code_flows[0].thread_flows[0].locations]
    assert [(step.message.text, step.physical_location.region.start_line) for step in steps] == [
        ("main", 10), ("lose", 7)]


def test_the_instances_of_a_template_keep_their_own_bytes(work):
    tag = 100 * "T"
    work.record(work.compile_text(f"""struct {tag};
        template <class, class T> T *make() {{ return new T[100]; }}
        int main() {{ make<{tag}, char>(); make<{tag}, long>(); }}""", "-O0", name="twins.cpp"))
    text = export(work, "massif").read_text()
    assert set(re.findall(r"n1: (\d+) 0x\w+: make<T+, (\w+)>", text)) == {("100", "char"), ("800", "long")}
    text = work.memloupe("top", "--by=function", check=True).stdout
    assert re.findall(r"(\d+) B +0  make<T+, (\w+)>", text) == [("800", "long"), ("100", "char")]


def test_hostile_names_forge_nothing(work):
    record_hostile(work)
    assert re.fullmatch(r"([^;\n]+;)+[^;\n]+ 99\n", export(work, "folded").read_text())
    assert r"forged 1\xe2\x80\xae\xff (program.c:3)" in read_with(work, "ms_print", export(work, "massif"))
    assert re.search(r"(?m)^99 .*PROGRAM TOTALS",
                     read_with(work, "callgrind_annotate", "--auto=no", export(work, "callgrind")))
    export(work, "pprof")
    assert HOSTILE + r"\x0aforged" in pprof(work, "-raw")
    place = sarif_run(work).results[0].locations[0].physical_location.artifact_location
    assert (place.uri, place.uri_base_id) == ("program.c", "SRCROOT")
    assert json.loads(export(work, "perfetto").read_text())["traceEvents"]


WRITERS = [["report"], *(["export", "--format", name] for name in FORMATS)]


def test_an_output_never_replaces_a_recording_or_a_program(work):
    work.record(every_kind(work))
    (work.path / "link").symlink_to(RECORDING)
    for command in WRITERS[0], WRITERS[1], ["diff", RECORDING]:
        for path, cause in [(RECORDING, "recording"), ("link", "recording"), ("every_kind", "program"),
                            ("missing/out", "No such file"), ("/dev/full", "No space")]:
            result = work.memloupe(*command, RECORDING, "-o", path)
            assert result.returncode == 2 and cause in result.stderr
    assert work.rows("leaks")


@pytest.mark.parametrize("damage", [
    "DELETE FROM raw_stacks",
    "UPDATE raw_tips SET frames = '[99999]'",
    "UPDATE raw_batches SET records = substr(records, 1, length(records) - 3)",
])
def test_a_damaged_recording_leaves_no_output(work, damage):
    work.record(every_kind(work))
    change_recording(work, damage)
    for command in [one for one in WRITERS if "perfetto" not in one] + [["diff", RECORDING]]:
        result = work.memloupe(*command, RECORDING, "-o", "out")
        assert result.returncode == 2 and "damaged" in result.stderr, command
        assert not (work.path / "out").exists()


def test_text_and_sarif_have_one_entry_for_a_line_however_many_stacks_and_processes_leak_there(work):
    work.record(work.compile_text("""
        #include <stdlib.h>
        #include <sys/wait.h>
        #include <unistd.h>
        void *volatile last;
        void descend(int path, int size) {
            if (path == 1) last = malloc(size);
            else if (path % 2) descend(path / 2, size);
            else descend(path / 2, size);
            last = 0;
        }
        int main(void) {
            int is_child = fork() == 0;
            for (int path = 1024; path < 2048; path++) descend(path, path == 1500 ? 900 : 10);
            if (is_child) last = malloc(77);
            last = 0;
            wait(0);
        }""", "-O0"))
    lost = 2 * (1023 * 10 + 900)
    assert len([row for row in work.rows("leaks") if row["kind"] == "definite"]) == 2 * 1024 + 1
    text = work.memloupe("leaks", RECORDING, check=True).stdout
    assert re.match(r"21.7 KiB in 2,048 blocks definitely lost, through 1,024 stacks +"
                    r"\[program, pid \d+, and 1 other\]\n  1,800 B in 2 blocks:\n", text)
    assert "... and 19.9 KiB through 1,021 more stacks" in text
    assert "77 B in 1 block definitely lost  [" in text
    assert text.count("> descend") == 3
    assert work.memloupe("leaks", RECORDING, "--all-stacks").stdout.count("> descend") == 1024
    many, one = sarif_run(work).results
    assert [many.properties[name] for name in ("bytes", "stacks", "processes")] == [lost, 1024, 2]
    assert [stack.message.text for stack in many.stacks] == ["1,800 B in 2 blocks", *2 * ["20 B in 2 blocks"]]
    assert (one.properties["bytes"], len(one.stacks)) == (77, 1)
