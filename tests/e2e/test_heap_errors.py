"""Overflows, uses after free and crashes are reported, and the program goes on as it would alone."""
import json
import platform
import re
import signal
from pathlib import Path
from xml.etree import ElementTree

import pytest

from error_cases import CASES, FLAGS, assert_report, build_case
from harness import MEMLOUPE_VALGRIND, RECORDING, Argument, Result, Workspace
from scenarios import built, query

# A scenario's blocks are guarded, or have only red zones.
both_ways = pytest.mark.parametrize("way", ["guarded", "busy"])


def program() -> Path:
    return built("runtime/heap_errors.c", "-O0", "-w", "-fno-builtin")


def check(work: Workspace, *arguments: Argument, flags: str = "", **options: object) -> Result:
    return work.valgrind_mode("-q", "--error-exitcode=99", *flags.split(), program(), *arguments, **options)


def errors(log: str) -> list[tuple[str, str, str]]:
    """Each error's first line, its innermost function, and where its address is."""
    found = []
    for report in filter(str.strip, re.sub(r"(?m)^==\d+== ", "", log).split("\n\n")):
        function = re.search(r"at 0x\w+: (\w+)", report)
        address = re.search(r"Address 0x\w+ is (.*)", report)
        found.append((re.sub(r"0x\w+", "0x", report.strip().splitlines()[0]), function[1] if function else "",
                      address[1] if address else ""))
    return found


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.stem)
def test_case(work, case):
    alone = work.run(build_case(work, case))
    result = work.valgrind_mode(*FLAGS, "./prog")
    assert_report(case, result.returncode, result.stderr)
    assert alone.stdout in (result.stdout, "")


@both_ways
def test_libcs_functions_are_held_to_the_block(work, way):
    def after(size):
        return f"0 bytes after a block of size {size} alloc'd"
    freed = "0 bytes inside a block of size 9 free'd"
    read, write = "Invalid read of size 1", "Invalid write of size 1"
    assert errors(check(work, "each_function", way).stderr) == [
        (read, "memcpy", after(20)), (read, "memmove", "1 bytes before a block of size 20 alloc'd"),
        (read, "memcmp", after(20)), (read, "memchr", after(20)), (read, "strnlen", after(20)),
        (read, "strncmp", after(20)), (read, "strchr", freed), (read, "strcmp", freed),
        (write, "memset", after("3,000")), (write, "strncpy", after(20)), (write, "strcat", after(8)),
        ("Invalid write of size 4", "wmemset", after(20))]


def test_libcs_own_calls_are_checked_too(work):
    log = check(work, "inside_libc", "busy").stderr
    assert re.search(r"at 0x0: strnlen .*\n(.*by .*\n)*.*snprintf", log) and "strndup" in log, log


@both_ways
def test_calls_that_stay_within_bounds_are_no_errors(work, way):
    result = check(work, "within_bounds", way)
    assert (result.returncode, result.stderr) == (0, "")


def test_overlapping_copies(work):
    assert [first for first, *_ in errors(check(work, "overlaps").stderr)] == [
        "Source and destination overlap in memcpy(0x, 0x, 8)",
        "Source and destination overlap in strcpy(0x, 0x)"]


@both_ways
def test_a_bad_buffer_is_reported_and_the_system_call_works(work, way):
    result = check(work, "system_calls", way)
    assert result.stdout == f"32 33 {0 if way == 'guarded' else -1}\n"
    assert [first.split()[2] for first, *_ in errors(result.stderr)] == [
        "write(buf)", "writev(vector[...])", "access(pathname)"]


@pytest.mark.sanitized
def test_each_access_is_counted_and_finds_the_old_contents(work):
    result = check(work, "each_access", flags="-v")
    assert result.stdout == "77 5\n"
    assert "That is `session.expires`, inside a freed block of type `session`" in result.stderr
    assert "2 of 2 blocks (100%) were guarded" in result.stderr
    assert "stacks and globals, are NOT checked" in result.stderr
    if platform.machine() == "x86_64":
        assert "5 errors from 3 contexts" in result.stderr and "Invalid write of size 2" in result.stderr


@pytest.mark.parametrize("then", ["", "more frees"])
def test_a_write_to_a_waiting_block_is_found_when_it_leaves_or_at_the_end(work, then):
    result = check(work, "write_after_free", "busy", then)
    assert (result.returncode, result.stdout) == (99, "went on\n")
    assert errors(result.stderr) == [("Invalid write of size 1, found later in a block from", "malloc",
                                      "8 bytes inside a block of size 40 free'd")]


@pytest.mark.parametrize("arguments, output", [
    ("read_after_free busy", "eb"), ("read_after_free busy large", "eb"), ("read_after_move busy", "eb 61")])
def test_an_unreported_read_does_not_get_the_old_contents(work, arguments, output):
    assert check(work, *arguments.split()).stdout.strip() == output


def test_an_overrun_of_the_whole_zone_does_not_bring_the_allocator_down(work):
    result = check(work, "long_overrun", "busy")
    assert result.stdout == "went on\n" and errors(result.stderr) == [
        ("Invalid write of size 16, found when the block was freed", "free",
         "0 bytes after a block of size 24 alloc'd")]


def test_flags_for_fills_zones_and_sides(work):
    assert check(work, "fills", flags="--malloc-fill=0xA5").stdout == "a5 0 0 a5\n"
    for way in "guarded", "busy":
        assert check(work, "read_after_free", way, flags="--free-fill=7c").stdout == "7c\n"
    assert "100 bytes after a block of size 24" in check(work, "far_overrun", "busy",
                                                         flags="--redzone-size=128").stderr
    assert "1 bytes before a block of size 40" in check(work, "read_before",
                                                        flags="--guard-starts=yes").stderr
    unchecked = check(work, "each_access", flags="--check-heap=no -v")
    assert unchecked.returncode == 0
    assert "Reads, writes and undefined values are NOT checked" in unchecked.stderr


def test_the_volume_of_the_free_list_decides_when_an_address_comes_again(work):
    waits = [int(check(work, "reuse", "busy", flags=f"--freelist-vol={volume}").stdout)
             for volume in (0, 64 * 1000, 64 * 200000)]
    assert waits[0] < 100 and 1000 <= waits[1] < 2000 and waits[2] == 100000


@pytest.mark.sanitized
@pytest.mark.parametrize("flag",
                         ["--malloc-fill=100", "--free-fill=", "--redzone-size=5000", "--freelist-vol=-1"])
def test_bad_values_are_refused(work, flag):
    result = work.valgrind_mode(flag, "true")
    assert result.returncode == 1 and f"Bad option: {flag}: " in result.stderr


def test_a_block_that_grows_by_bytes_is_not_copied_for_each(work):
    result = check(work, "small_steps")
    assert (result.returncode, result.stdout) == (0, "1 1\n")


@pytest.mark.parametrize("scenario", ["blocked_signals", "own_handlers", "limited_later"])
def test_signals_and_limits_stay_the_programs(work, scenario):
    result = check(work, scenario)
    assert (result.returncode, result.stdout) == (99, work.run(program(), scenario).stdout)
    assert {error[2] for error in errors(result.stderr)} == {"0 bytes inside a block of size 40 free'd"}


@both_ways
def test_a_forked_child_answers_for_its_overrun(work, way):
    result = check(work, "in_child", way)
    assert (result.returncode, result.stdout) == (0, "99\n") and len(errors(result.stderr)) == 1
    work.record(program(), "in_child", way, flags=["--check-heap"])
    assert query(work, "SELECT process, kind FROM bad_calls") == [{"process": 2, "kind": "invalid_write"}]


@pytest.mark.sanitized
def test_errors_are_printed_while_the_program_runs_and_only_once(work):
    process = work.start(MEMLOUPE_VALGRIND, "-q", "--log-file=log", program(), "then_wait")
    assert process.stdout.readline() == "waiting\n"
    log = (work.path / "log").read_text()
    assert [function for _, function, _ in errors(log)] == ["free", "then_wait"]
    process.communicate("\n")
    assert (work.path / "log").read_text() == log


@pytest.mark.sanitized
@pytest.mark.parametrize("scenario, kinds", [
    ("each_access", {"Addr8"}), ("overlaps", {"Overlap"}), ("system_calls", {"Param"}),
    ("write_after_free busy", {"Addr1"}), ("each_function", {"Addr1"})])
def test_generated_suppressions_hide_the_errors(work, scenario, kinds):
    entries = "".join(re.findall(r"(?ms)^{.*?^}\n", check(work, *scenario.split(),
                                                          flags="--gen-suppressions=all").stderr))
    assert kinds <= set(re.findall(r"Memcheck:(\w+)", entries))
    work.write("known", entries)
    assert check(work, *scenario.split(), flags="--suppressions=known").returncode == 0
    if scenario == "each_access":
        work.write("known", entries.replace("Addr8", "Addr4"))
        assert check(work, scenario, flags="--suppressions=known").returncode == 99


@pytest.mark.parametrize("scenario", ["each_access", "long_overrun"])
def test_valgrinds_own_suppressions_hide_them_too(work, scenario):
    log = work.run("valgrind", "-q", "--gen-suppressions=all", program(), scenario).stderr
    work.write("known", "".join(re.findall(r"(?ms)^{.*?^}\n", log)))
    assert check(work, scenario, flags="--suppressions=known").returncode == 0


@pytest.mark.sanitized
def test_xml_has_valgrinds_kinds_and_counts(work):
    for scenario, kind in ("each_access", "InvalidRead"), ("overlaps", "Overlap"), ("system_calls",
                                                                                    "SyscallParam"):
        check(work, scenario, flags="--xml=yes --xml-file=log.xml --show-leak-kinds=none")
        document = ElementTree.parse(work.path / "log.xml")
        assert document.findtext("error/kind") == kind
        assert sorted(unique.text for unique in document.findall("errorcounts/pair/unique")) == [
            unique.text for unique in document.findall("error/unique")]


@pytest.mark.sanitized
def test_run_shows_the_errors_in_each_view(work):
    assert work.record(program(), "then_wait", input="\n").returncode == -signal.SIGABRT
    result = work.record(program(), "each_access", flags=["--check-heap", "--error-exitcode", "9"])
    explanation = "8 bytes at `session.expires`, 16 bytes inside a freed block of 32 B (`session`)"
    assert result.returncode == 9 and f"memloupe: invalid read: {explanation}" in result.stderr
    assert "Error: invalid read in each_access" in result.stderr and "(100%) were guarded" in result.stderr
    assert re.search(rf"{re.escape(explanation)}.*freed by:.*allocated by:",
                     work.memloupe("leaks", RECORDING).stdout,
                     re.S)
    assert query(work, "SELECT kind, size, member, is_freed, found FROM bad_calls ORDER BY time")[0] == {
        "kind": "invalid_read", "size": 8, "member": "session.expires", "is_freed": 1, "found": "at_once"}
    work.memloupe("export", RECORDING, "--format", "sarif", "-o", "log.sarif", check=True)
    first = json.loads((work.path / "log.sarif").read_text())["runs"][0]["results"][0]
    assert first["ruleId"] == "invalid-read" and explanation in first["message"]["text"]
    assert len(first["stacks"]) == 3


def test_another_allocator_is_checked_in_part_and_the_log_says_so(work):
    result = check(work, "write_after_free", env={"LD_PRELOAD": "libjemalloc.so.2"})
    assert result.returncode == 99 and "No block was guarded" in result.stderr


def test_a_limit_on_address_space_leaves_the_red_zones_and_the_log_says_so(work):
    result = work.run("prlimit", f"--as={4 << 30}", MEMLOUPE_VALGRIND, "-q", program(), "long_overrun")
    assert "Invalid write of size 16" in result.stderr and "for want of address space" in result.stderr


@pytest.mark.sanitized
@pytest.mark.parametrize("arguments, wording", [
    ("jump_to_nowhere", r"not within mapped region at address 0x0\n.* at 0x\w+: jump_to_nowhere"),
    ("follow_freed_link busy", r"at 0x\w+: follow_freed_link(.*\n)+.*probably read from a freed block"),
])
def test_a_crash_has_its_stack(work, arguments, wording):
    result = check(work, *arguments.split())
    assert result.returncode == -signal.SIGSEGV and re.search(wording, result.stderr), result.stderr
    check(work, *arguments.split(), flags="--xml=yes --xml-file=log.xml")
    document = ElementTree.parse(work.path / "log.xml")
    assert document.findtext("fatal_signal/stack/frame/fn") == arguments.split()[0]


@pytest.mark.sanitized
def test_a_crash_under_plain_run_has_its_stack_and_its_block(work):
    result = work.record(program(), "use_unmapped_block")
    assert result.returncode == -signal.SIGSEGV
    assert re.search(r"Crash: SIGSEGV in use_unmapped_block \(heap_errors.c:\d+\).*\n.*\n +main ",
                     result.stderr)
    assert query(work, "SELECT block_size, block_offset, is_freed FROM bad_calls") == [
        {"block_size": 64 << 20, "block_offset": 1 << 20, "is_freed": 1}]
    crashes = "SELECT signal, function FROM crashes JOIN stack_frames USING (stack) WHERE position = 0"
    assert query(work, crashes) == [{"signal": signal.SIGSEGV, "function": "use_unmapped_block"}]
