"""Suppression files and baselines, in each command that takes them."""
import re

import pytest

from harness import MEMLOUPE_VALGRIND, PROGRAMS, Argument, Workspace, bytes_of
from report_programs import bad_calls, every_kind

LIST_ENTRY = "{\n  the list\n  Memcheck:Leak\n  fun:calloc\n  fun:lose_list\n}\n"
STRICT = "-q", "--leak-check=full", "--error-exitcode=9"


@pytest.mark.sanitized
def test_suppressions_given_to_run_stay_in_the_recording(work: Workspace) -> None:
    text = "\ufeff" + LIST_ENTRY + "\nleak:lose_text\nleak:keep\nleak:gone\n"
    rules = work.write("known", text.replace("\n", "\r\n"))
    result = work.record(every_kind(work),
                         flags=["--suppressions=known", "--error-exitcode=9", "--show-unused-suppressions"])
    assert result.returncode == 0 and "No new leaks" in result.stderr
    assert re.findall(r".*unused.*", result.stderr) == ["known:10: unused suppression: leak:gone"]
    rules.unlink()
    assert {row["bytes"]: row["hidden_by"] for row in work.rows("leaks")} == {
        40: "the list", 56: "the list", 23: "leak:lose_text", 77: "leak:keep", 1111: "leak:keep"}
    assert sum(row["leaked"] for row in work.rows("top")) == 0
    assert "lose_text" not in work.memloupe("leaks").stdout
    assert "[hidden by the list]" in work.memloupe("leaks", "--show-hidden").stdout


@pytest.mark.sanitized
def test_leaks_takes_suppressions_afterwards(work: Workspace) -> None:
    work.record(every_kind(work))
    work.write("a", LIST_ENTRY)
    work.write("b c", "leak:lose_text")
    assert bytes_of(work.rows("leaks", "--suppressions", "a"), "definite") == 23
    assert bytes_of(work.rows("leaks", "--suppressions", "a", "--suppressions", "b c"), "definite") == 0
    listed = work.memloupe("leaks", env={"LSAN_OPTIONS": "verbosity=0:suppressions='b c':exitcode=3"}).stdout
    assert "lose_list" in listed and "lose_text" not in listed


def test_the_programs_own_suppressions_and_checks_are_honoured(work: Workspace) -> None:
    program = work.compile_text("""
        #include <memloupe.h>
        #include <stdlib.h>
        const char *__lsan_default_suppressions(void) { return "leak:excused\\n"; }
        void excused(void) { *(void **)malloc(8) = calloc(1, 19); }
        void guilty(void) { *(char *)calloc(1, 21) = 0; }
        int main(void) { excused(); guilty(); return memloupe_check_leaks(); }
    """, "-O0")
    for result in work.record(program), work.valgrind_mode("-q", program):
        assert result.returncode == 1 and re.findall(r"(\d+) (?:B|bytes) in 1 blocks? (?:are )?def",
                                                     result.stderr) == ["21"]
    assert {row["bytes"]: row["hidden_by"] for row in work.rows("leaks")} == {
        8: "leak:excused", 19: "leak:excused", 21: None}


@pytest.mark.sanitized
@pytest.mark.parametrize("command, status", [(["run"], 125), (["--tool=memcheck"], 1)])
def test_a_malformed_file_stops_the_run(work: Workspace, command: list[str], status: int) -> None:
    work.write("bad", LIST_ENTRY.replace("fun:calloc", "function:calloc"))
    (work.path / "wide").write_text(LIST_ENTRY, encoding="utf-16")
    for name, message in ("bad", "bad:4: expected fun:"), ("wide", "UTF-16"):
        result = work.memloupe(*command, f"--suppressions={name}", "echo", "ran")
        assert (result.returncode, result.stdout) == (status, "") and message in result.stderr


@pytest.mark.parametrize("flags", [["-O0"], ["-O2"], ["-O2", "-s"]], ids=" ".join)
def test_generated_entries_work_in_both_tools(work: Workspace, flags: list[str]) -> None:
    program = work.compile("reports/allocators.cpp", *flags)
    strict = [*STRICT, "--errors-for-leak-kinds=all", "--show-leak-kinds=all"]

    def generated(tool: Argument) -> str:
        result = work.run(tool, *strict, "--gen-suppressions=all", program)
        assert result.returncode == 9
        return "".join(re.findall(r"^{\n.*?^}\n", result.stderr, re.S | re.M))

    work.write("theirs", generated("valgrind"))
    work.write("ours", generated(MEMLOUPE_VALGRIND))
    work.record(program)
    work.write("listed", work.memloupe("leaks", "--gen-suppressions", check=True).stdout)
    for name in "theirs", "ours", "listed":
        result = work.valgrind_mode(*strict, f"--suppressions={name}", program)
        assert (result.returncode, result.stderr) == (0, ""), name
    for name in "ours", "listed":
        result = work.run("valgrind", *strict, f"--suppressions={name}", program)
        assert (result.returncode, result.stderr) == (0, ""), name


LEAKING_OPERATORS = """
    #include <cstdlib>
    #include <new>
    struct alignas(64) wide { char bytes[64]; };
    extern "C" void scalar() { (void)new int; }
    extern "C" void array() { (void)new char[33]; }
    extern "C" void aligned() { (void)new wide[2]; }
    extern "C" void careful() { (void)new (std::nothrow) char[5]; }
    extern "C" void lose() { scalar(); array(); aligned(); careful(); }
"""


@pytest.mark.sanitized
@pytest.mark.parametrize("owner", ["plugin", "program"])
def test_entries_start_at_an_operator_new_that_calls_malloc(work: Workspace, owner: str) -> None:
    if owner == "plugin":
        work.compile_text(LEAKING_OPERATORS, "-O0", "-shared", "-fPIC", "-static-libstdc++",
                          name="plugin.cpp")
        program = work.compile_text("""
            #include <dlfcn.h>
            int main(void) { ((void (*)(void))dlsym(dlopen("./plugin", RTLD_NOW), "lose"))(); }
        """)
    else:
        program = work.compile_text(LEAKING_OPERATORS + """
            void *obtain(size_t size) { return malloc(size); }
            void *operator new(size_t size) { return obtain(size); }
            int main() { lose(); }
        """, "-O0", name="program.cpp")

    for name, tool in ("ours", MEMLOUPE_VALGRIND), ("theirs", "valgrind"):
        log = work.run(tool, *STRICT, "--gen-suppressions=all", program).stderr
        assert log.count("Memcheck:Leak") == 4
        work.write(name, re.sub(r"^==.*\n", "", log, flags=re.M))
    for tool, name in (MEMLOUPE_VALGRIND, "theirs"), (MEMLOUPE_VALGRIND, "ours"), ("valgrind", "ours"):
        result = work.run(tool, *STRICT, f"--suppressions={name}", program)
        assert (result.returncode, result.stderr) == (0, ""), (tool, name)

    work.write("some", "{\na\nMemcheck:Leak\nobj:*/vgpreload_memcheck*\nfun:scalar\n}\n"
                       "{\nb\nMemcheck:Leak\nfun:malloc\n...\nfun:array\n}\n")
    log = work.valgrind_mode(*STRICT, "--num-callers=5", "--leak-resolution=low", "--suppressions=some",
                             program).stderr
    assert re.findall(r"(\d+) bytes in 1 blocks are definitely", log) == ["5", "128"]


def test_generated_entries_hide_bad_calls_in_both_tools(work: Workspace) -> None:
    program = bad_calls(work)
    log = work.valgrind_mode("-q", "--gen-suppressions=all", program, "digms").stderr
    work.write("ours", re.sub(r"^==.*\n", "", log, flags=re.M))
    flags = "--error-exitcode=9", "--suppressions=ours", program, "digms"
    for result in work.valgrind_mode(*flags), work.run("valgrind", *flags):
        assert result.returncode == 0 and "0 errors from 0 contexts (suppressed: 6 from 5)" in result.stderr


def test_a_hidden_leak_does_not_hide_one_that_starts_alike(work: Workspace) -> None:
    program = work.compile_text("""
        #include <stdlib.h>
        void lose(int size) { *(char *)malloc(size) = 0; }
        void known(void) { lose(10); }
        void fresh(void) { lose(20); }
        int main(int count, char **arguments) { known(); if (count > 1) fresh(); }
    """, "-O0")
    flags = *STRICT, "--num-callers=2"
    work.valgrind_mode(*flags, "--write-baseline=baseline", program)
    work.write("lines", "leak:known")
    for hiding in "--baseline=baseline", "--suppressions=lines":
        assert work.valgrind_mode(*flags, hiding, program).returncode == 0
        result = work.valgrind_mode(*flags, hiding, program, "more")
        assert result.returncode == 9 and re.findall(r"(\d+) bytes in", result.stderr) == ["20"]


@pytest.mark.sanitized
def test_a_baseline_fails_only_new_leaks(work: Workspace) -> None:
    work.record(every_kind(work), flags=["--write-baseline=known"])
    written = (work.path / "known").read_text()
    assert "23 lose_text < main\n" in written
    work.memloupe("leaks", "--write-baseline=known", check=True)
    work.valgrind_mode(*STRICT, "--write-baseline=known", "./every_kind")
    assert (work.path / "known").read_text() == written

    source = "\n" * 50 + (PROGRAMS / "reports" / "every_kind.c").read_text()
    moved = work.compile_text(source.replace("xmalloc(23)", "xmalloc(29)"), "-O0", "-fno-pie", "-no-pie")
    assert work.record(moved, flags=["--baseline=known", "--error-exitcode=9"]).returncode == 0
    assert work.valgrind_mode(*STRICT, "--baseline=known", moved).returncode == 0

    worse = work.compile_text(source.replace("strcpy(", "*(char *)malloc(61) = 0;\nstrcpy("), "-O0")
    result = work.valgrind_mode(*STRICT, "--baseline=known", worse)
    assert result.returncode == 9 and re.findall(r"(\d+) bytes in 1 blocks", result.stderr) == ["61"]
    work.record(worse)
    assert work.memloupe("leaks", "--baseline=known", "--error-exitcode=9").returncode == 9
    assert bytes_of(work.rows("leaks", "--baseline=known"), "definite") == 61


def test_a_suite_shares_one_baseline(work: Workspace) -> None:
    programs = every_kind(work), work.compile("reports/allocators.cpp")
    for program in programs:
        assert work.valgrind_mode(*STRICT, "--write-baseline=known", program).returncode == 9
    for program in programs:
        assert work.valgrind_mode(*STRICT, "--baseline=known", program).returncode == 0


def test_a_malformed_baseline_is_refused(work: Workspace) -> None:
    work.write("known", LIST_ENTRY)
    for option in "--baseline=known", "--write-baseline=known":
        result = work.record("true", flags=[option])
        assert result.returncode == 125 and "known:1: expected a size" in result.stderr
    assert (work.path / "known").read_text() == LIST_ENTRY
