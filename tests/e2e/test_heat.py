"""`run --heat`, by samples and in exact mode, and the advice of `place`."""
import re
import resource

import pytest

from harness import RECORDING, ROOT, functions_of
from heat_programs import BOARD, by_name, exact_flags, record_exact
from scenarios import built, query

KIB = 1024


def sample(work, *scenarios, **options):
    work.record(built("runtime/sampled.c", "-O2"), *scenarios, flags=["--heat"], check=True, **options)


def sources(work):
    return {row["source"] for row in query(work, "SELECT source FROM heat WHERE samples > 20")}


def assert_table_is_hottest(work):
    hottest = work.rows("heat")[0]
    assert "read_at_random" in functions_of(
        hottest) and hottest["bytes"] == 64 << 20 and hottest["share"] > 0.3


@pytest.mark.sanitized
def test_samples_tell_stalls_from_cached_and_streamed_data(work):
    work.record(built(BOARD, "-O2", "-DSCALE=128"), "150", flags=["--heat", "--cache", "256K,8,64"],
                check=True)
    rows = by_name(work.rows("heat"))
    assert {rows[name]["verdict"] for name in ("routes", "session")} <= {"stalls", "unsure"}
    assert rows["session"]["inferred"] > 0 and rows["session"]["fields"][0]["name"] == "next"
    assert (rows["weights"]["verdict"], rows["weights"]["share"]) == ("cached", 0)
    assert (rows["routes"]["kind"], rows["routes"]["bytes"], rows["routes"]["line"]) == ("global", 32 << 20,
                                                                                         25)
    chosen = by_name(work.rows("place", "--fast", "1G"))
    assert {"routes", "session", "uint64_t[]"} <= set(chosen) and "weights" not in chosen
    assert "samples by" in work.memloupe("heat", RECORDING, check=True).stdout


@pytest.mark.parametrize("scenario", ["busy_thread", "fork_and_exec"])
def test_threads_and_children_are_sampled_and_undisturbed(work, scenario):
    sample(work, scenario, "own_timer_and_descriptors")
    assert_table_is_hottest(work)


def test_timers_stand_in_where_perf_is_forbidden(work):
    sample(work, "forbid_perf", "busy_thread")
    assert sources(work) == {"timer"}
    assert_table_is_hottest(work)


def test_a_thread_that_blocks_the_signal_does_not_fill_the_queue(work):
    sample(work, "every_signal_blocked", "busy",
           preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_SIGPENDING, (4096, 4096)))
    assert query(work, "SELECT total FROM heat")[0]["total"] < 0.45e9
    assert_table_is_hottest(work)


def test_addresses_from_a_perf_event(work):
    """Page faults, which have addresses on any machine, play the part of the processor's slow loads."""
    for name, text in ("type", "1"), ("events/mem-loads",
                                      "event=0x2,ldlat=3"), ("format/event", "config:0-7"), ("format/ldlat",
                                                                                             "config1:0-15"):
        work.write(f"unit/{name}", text + "\n")
    sample(work, "fresh_pages", env={"MEMLOUPE_PMU": str(work.path / "unit")})
    if sources(work) == {"timer"}:
        pytest.skip("perf is refused")
    assert sources(work) == {"hardware"}
    assert query(
        work, "SELECT max(s.offset) AS last FROM heat_samples s JOIN heat_objects o ON o.number = s.object"
        " WHERE o.block_size = 40 << 20")[0]["last"] <= 8 << 20


@pytest.mark.sanitized
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_exact_mode_finds_the_known_answer(work, compiler):
    record_exact(work, BOARD, "20", compiler=compiler)
    rows = by_name(work.rows("heat"))
    assert (rows["uint32_t[]"]["verdict"], rows["session"]["fields"][0]["name"]) == ("streamed", "next")
    assert rows["uint32_t[]"]["misses"] > rows["routes"]["misses"] > 600000
    chosen = by_name(work.rows("place", "--fast", "480K", "--speedup", "4"))
    assert {name: row["bytes"] for name, row in chosen.items() if row["bytes"] > 4 * KIB} == {
        "routes": 256 * KIB, "session": 128 * KIB, "uint64_t[]": 96 * KIB}
    assert {"offset": 1024 * KIB, "bytes": 96 * KIB} in chosen["uint64_t[]"]["parts"]
    assert chosen["routes"]["gain"] == pytest.approx(0.75 * rows["routes"]["share"])
    gains = [sum(row["gain"] for row in work.rows("place", "--fast", "512K", "--choose-by", rank))
             for rank in ("stalls", "misses", "accesses")]
    assert gains[0] > 1.2 * max(gains[1:])
    text = work.memloupe("place", RECORDING, "--fast", "512K", "--granularity", "line", check=True).stdout
    assert "with other sizes" in text and "Phase" not in text


def test_phases_get_their_own_plans(work):
    record_exact(work, BOARD, "40", "phases")
    rows = work.rows("place", "--fast", "256K", "--by-phase")
    assert [row["object"] for row in rows if row["from"] == 0 and row["gain"] > 0.02] == ["routes"]
    assert {row["type"] for row in rows if row["to"] == 1 and row["gain"] > 0.02} == {"session", "uint64_t[]"}
    assert "Swapping pays" in work.memloupe("place", RECORDING, "--fast", "256K").stdout


def test_swapping_does_not_pay_for_a_short_run(work):
    work.record(built(BOARD, "-O2", "-DSCALE=128"), "100", "phases", flags=["--heat"], check=True)
    assert "Swapping does not pay" in work.memloupe("place", RECORDING, "--fast", "28M", "--copy-speed",
                                                    "1M").stdout


@pytest.mark.parametrize("source, argument, tolerance", [("matrix.c", "230", 0.01), ("board.c", "10", 0.1)])
def test_misses_agree_with_cachegrind(work, source, argument, tolerance):
    path = str(ROOT / "bench" / "workloads" / source)
    log = work.run("valgrind", "--tool=cachegrind", "--cache-sim=yes", "--I1=32768,8,64", "--D1=32768,8,64",
                   "--LL=131072,8,64", built(path, "-O2"), argument, check=True).stderr
    record_exact(work, path, argument, cache="32K,8,64/128K,8,64")
    expected = int(re.findall(r"LLd misses: +([\d,]+)", log)[0].replace(",", ""))
    assert query(work, "SELECT misses FROM heat")[0]["misses"] == pytest.approx(expected, rel=tolerance)


def test_an_exact_build_runs_without_memloupe(work):
    assert work.run(built(BOARD, "-O2", "-Werror", *exact_flags()),
                    "2").stdout == work.run(built(BOARD, "-O2"), "2").stdout


@pytest.mark.parametrize("cache, cause", [("pentium", "neither SIZE"), ("16K,3,32", "multiple"),
                                          ("shared", "at least one"), ("quark/latency=x", "latency"),
                                          ("1K,1,8/" * 3 + "1K,1,8", "at most 3")])
def test_a_bad_cache_is_refused(work, cache, cause):
    result = work.record("true", flags=["--heat", "--cache", cache])
    assert result.returncode == 125 and cause in result.stderr


def test_a_recording_without_heat_says_so(work):
    work.record("true")
    for command in ["heat"], ["place", "--fast", "1M"]:
        result = work.memloupe(*command)
        assert result.returncode == 2 and "--heat" in result.stderr
