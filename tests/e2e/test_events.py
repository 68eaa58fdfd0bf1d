"""`run --trace`, the USDT probes, and the filters that the trace shares with the views."""
import json
import shutil

import pytest

from harness import MEMLOUPE, RECORDING, ROOT, RUNTIME, functions_of
from scenarios import built


def trace(work, *scenarios, filters=()):
    work.record(built("runtime/windows.c"), *scenarios, flags=["--trace", "events", *filters], check=True)
    return [json.loads(line) for line in (work.path / "events").read_text().splitlines()]


@pytest.mark.sanitized
def test_every_event_of_busy_threads_arrives_in_order(work):
    events = trace(work, "threads", filters=["--function", "work"])
    assert len(events) == 80000 and len({event["thread"] for event in events}) == 2
    times = [event["time"] for event in events if event["thread"] == events[0]["thread"]]
    assert times == sorted(times)
    live = {}
    for event in events:
        if event["event"] == "alloc":
            assert live.setdefault(event["address"], event) is event
        else:
            assert live.pop(event["address"])["size"] == event["size"]
    assert not live


def test_realloc_is_a_free_and_an_allocation(work):
    events = trace(work, "resize", "child")
    assert [(event["event"], event["size"]) for event in events if event["size"] != 33] == [
        ("alloc", 111), ("free", 111), ("alloc", 222222), ("free", 222222)]
    assert functions_of(events[0])[:2] == ["malloc", "resize"]
    assert len({event["pid"] for event in events}) == 2


@pytest.mark.parametrize("filters, allocations", [
    (["--thread", "comp*"], 20000), (["--size", "6"], 20000), (["--phase", "load", "--phase", "solve"], 300),
    (["--phase", "*o*", "--min-size", "14"], 100), (["--type", "edge"], 0),
    (["--module", "libc", "--function", "phases"], 500), (["--process", "windows", "--size", "14"], 100),
    (["--process", "1"], 0), (["--space", "device"], 0)])
def test_filters_agree_in_the_trace_and_the_views(work, filters, allocations):
    events = trace(work, "phases", "threads", filters=filters)
    assert sum(event["event"] == "alloc" for event in events) == allocations
    assert sum(row["allocations"] for row in work.rows("top", *filters)) == allocations
    summary = work.memloupe("summary", RECORDING, *filters).stdout
    assert f"in {allocations:,} calls" in summary and "only what matches" in summary


def test_a_reader_that_leaves_harms_nothing(work):
    result = work.run("bash", "-o", "pipefail", "-c",
                      '"$0" run -o run.mlp --trace /dev/stdout "$1" threads | head -1', MEMLOUPE,
                      built("runtime/windows.c"), check=True)
    assert json.loads(result.stdout)["event"] == "alloc"
    assert sum(row["allocations"] for row in work.rows("top", "--function", "work")) == 40000


def test_a_full_disk_is_reported_and_the_recording_kept(work):
    result = work.record(built("runtime/windows.c"), "threads", flags=["--trace", "/dev/full"])
    assert result.returncode == 125 and "incomplete: No space left" in result.stderr
    assert work.rows("top")


def test_filters_under_run_need_a_trace(work):
    result = work.record("true", flags=["--type", "int"])
    assert result.returncode == 125 and "--trace" in result.stderr


def test_a_debugger_stops_at_the_probes(work):
    show = [
        word for probe in ("alloc", "free", "alloc", "free")
        for word in ("-ex", f"tbreak -probe-stap memloupe:{probe}", "-ex", "continue", "-ex",
                     "print $_probe_arg1")
    ]
    result = work.record("gdb", "-q", "-batch", "-nx", "-iex", "set debuginfod enabled off", "-ex",
                         "break main", "-ex", "run", *show, "--args", built("runtime/windows.c"), "resize")
    if "ptrace: Operation not permitted" in result.stderr:
        pytest.skip("ptrace is denied")
    sizes = [line.split()[-1] for line in result.stdout.splitlines() if line.startswith("$")]
    assert sizes == ["111", "111", "222222", "222222"], result.stderr


def test_the_bpftrace_example(work):
    if not shutil.which("bpftrace") or work.run("bpftrace", "-e", "BEGIN { exit(); }").returncode:
        pytest.skip("this kernel or user may not load BPF programs")
    server = work.start(MEMLOUPE, "run", "-o", RECORDING, built("runtime/windows.c"), "serve")
    tracer = work.start("bpftrace", "-p",
                        server.stdout.readline().strip(), ROOT / "examples" / "sizes.bt", RUNTIME)
    while "Tracing" not in (line := tracer.stdout.readline()):
        assert line, tracer.stderr.read()
    server.communicate("1000\n", timeout=60)
    assert "@allocated_bytes: 50000" in tracer.communicate(timeout=60)[0]
