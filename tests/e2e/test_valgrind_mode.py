"""Valgrind mode's flags, log and statuses. Where it can be, the real Valgrind is the oracle."""
import re
import signal
from pathlib import Path
from xml.etree import ElementTree

import pytest

from harness import MEMLOUPE_VALGRIND, PROGRAMS, RECORDING, Argument, Result, Workspace
from report_programs import bad_calls, every_kind

OWN_LINES = (r"Copyright|Using Valgrind|This is memloupe|are NOT checked|were guarded|Block starts with"
             r"|total heap usage|inherited from|Parent PID")


def comparable(result: Result) -> tuple[int, str, list[str]]:
    """Without pids, addresses, the allocator's file, and the lines that only one tool has."""
    log = re.sub(r"^(==|--|\*\*)\d+\1", "", result.stderr, flags=re.M)
    log = re.sub(r"0x[0-9a-fA-F]+", "0x", log)
    log = re.sub(r" \((in \S*(vgpreload|libmemloupe)\S*|\S*vg_replace\S*)\)", "", log)
    lines = [line for line in log.splitlines() if not re.search(OWN_LINES, line)]
    return result.returncode, result.stdout, lines


def assert_same_as_valgrind(work: Workspace, *arguments: Argument) -> None:
    assert comparable(work.valgrind_mode(*arguments)) == comparable(work.run("valgrind", *arguments))


@pytest.mark.sanitized
@pytest.mark.parametrize("flags", [
    "--error-exitcode=9",
    "-q --error-exitcode=9",
    "--leak-check=no",
    "--leak-check=full --error-exitcode=9",
    "-q --tool=memcheck --leak-check=yes --show-reachable=yes --num-callers=50",
    "--leak-check=full --show-leak-kinds=indirect --errors-for-leak-kinds=none --error-exitcode=9",
    "--leak-check=full --show-reachable=yes --show-reachable=no --show-possibly-lost=no",
    "--memcheck:leak-check=full --helgrind:history-level=none --num-callers=2 --show-leak-kinds=all",
    "-q --tool=memcheck --leak-check=yes --num-callers=52 --trace-children=yes --leak-check=full "
    "--track-origins=yes --gen-suppressions=all",
    "-s --leak-check=full --suppressions=known --error-markers=BEGIN,END --fullpath-after=programs/",
    "--suppressions=known",
    "--leak-check=full --exit-on-first-error=yes --error-exitcode=9",
    "--leak-check=full --show-leak-kinds=none --exit-on-first-error=yes --error-exitcode=9",
])
def test_leaks_are_logged_as_by_valgrind(work: Workspace, flags: str) -> None:
    work.write("known", "{\nhead\nMemcheck:Leak\nmatch-leak-kinds: definite\n...\nfun:lose_list\n}\n")
    assert_same_as_valgrind(work, *flags.split(), every_kind(work), "3", "two words")


@pytest.mark.sanitized
@pytest.mark.parametrize("flags, calls", [
    ("--error-exitcode=9", "digms"),
    ("-q --gen-suppressions=all --demangle=no", "dms"),
    ("-q -s", "m"),
    ("-q --show-mismatched-frees=no --error-exitcode=9", "m"),
    ("--child-silent-after-fork=yes --error-exitcode=9", "df"),
    ("--child-silent-after-fork=yes --error-exitcode=9", "fd"),
    ("--error-exitcode=9", "dx"),
    ("--leak-check=full", ""),
    ("-q --exit-on-first-error=yes --error-exitcode=9", "mdx"),
    ("-q --exit-on-first-error=yes --error-exitcode=9 --show-mismatched-frees=no", "mid"),
])
def test_bad_calls_are_logged_as_by_valgrind(work: Workspace, flags: str, calls: str) -> None:
    assert_same_as_valgrind(work, *flags.split(), bad_calls(work), calls)


def test_a_plain_pointer_to_a_shared_object_holds_it(work: Workspace) -> None:
    work.write("shared.cpp", """#include <memory>
        struct Task { virtual ~Task() {} std::shared_ptr<Task> self; };
        Task *task;
        int main() { auto made = std::make_shared<Task>(); made->self = made; task = made.get(); }
    """)
    work.run("g++", "shared.cpp", "-o", "shared", check=True)
    assert_same_as_valgrind(work, "-q", "--leak-check=full", "--error-exitcode=9", "./shared")


def test_low_resolution_merges_records(work: Workspace) -> None:
    program = work.compile("reports/allocators.cpp", "-O0")
    for resolution, records in ("high", ["11", "21"]), ("low", ["32"]):
        log = work.valgrind_mode("-q", "--leak-check=full", f"--leak-resolution={resolution}", program).stderr
        assert re.findall(r"== (\d+) bytes in .*\n.*operator new\[\]", log) == records


@pytest.mark.sanitized
@pytest.mark.parametrize("arguments, status, message", [
    ("--bogus echo ran", 1, "Unknown option: --bogus"),
    ("--leak-chek=full echo ran", 1, "did you mean --leak-check?"),
    ("--trace-children echo ran", 1, "Unknown option"),
    ("--trace-children=1 echo ran", 1, "Bad option: --trace-children=1"),
    ("--num-callers=501 echo ran", 1, "between 1 and 500"),
    ("--show-leak-kinds=lost echo ran", 1, "expected all, none"),
    ("--tool=helgrind --help", 1, "failed to start tool 'helgrind'"),
    ("--log-file=%q{NOT_SET} echo ran", 1, "'NOT_SET' is not set"),
    ("--log-file=% echo ran", 1, "expected p, n, q or %"),
    ("--log-file=missing/log echo ran", 1, "Cannot create log file"),
    ("--xml=yes echo ran", 1, "no XML destination"),
    ("--exit-on-first-error=yes echo ran", 1, "--error-exitcode"),
    ("--suppressions=missing echo ran", 1, "cannot read the suppressions missing"),
    ("-q", 1, "no program specified"),
    ("no-such-program", 127, "no-such-program"),
    ("./text", 126, "Permission denied"),
])
def test_mistakes_get_valgrinds_status(work: Workspace, arguments: str, status: int, message: str) -> None:
    work.write("text", "not a program")
    result = work.valgrind_mode(*arguments.split())
    assert (result.returncode, result.stdout) == (status, "") and message in result.stderr


def test_every_flag_in_valgrinds_help_is_known(work: Workspace) -> None:
    flags = set(re.findall(r"^ +(--[a-z0-9-]+=)", work.run("valgrind", "--help").stdout, re.M))
    assert len(flags) > 50
    assert [flag for flag in flags if "Unknown" in work.valgrind_mode(flag + "no", "--version").stderr] == []


def test_probes_succeed(work: Workspace) -> None:
    assert work.valgrind_mode("--version", check=True).stdout == "valgrind-3.19.0\n"
    assert "--leak-check=" in work.valgrind_mode("--tool=memcheck", "--help", check=True).stdout


def test_the_log_admits_what_is_not_checked_without_alarming_scripts(work: Workspace) -> None:
    log = work.valgrind_mode("--leak-check=full", "--track-origins=yes", "true").stderr
    assert "NOT checked" in log and "no leaks are possible" in log
    assert not re.search(" at 0x|Invalid|Mismatched|uninitiali|overlap", log)


def test_a_preview_cannot_forge_a_defect(work: Workspace) -> None:
    program = work.compile_text("""
        #include <string.h>
        int main(void) { return !strdup("Invalid read of size 4") + !strdup("harmless text"); }
    """, "-O0")
    log = work.valgrind_mode("--leak-check=full", "--contents", program).stderr
    assert 'Block starts with "harmless text"' in log and "Invalid" not in log


@pytest.mark.sanitized
def test_a_preview_keeps_whole_characters(work: Workspace) -> None:
    program = work.compile_text(r"""
        #include <string.h>
        int main(void) {
            strdup("Grüße aus Köln, 日本語のテキストはとても長い");
            strdup("half \xed\xa0\x80 and \xef\xbf\xbf");
            return !strdup("erase \xc2\x9bK");
        }
    """, "-O0", "-w")
    whole = '"Grüße aus Köln, 日本語のテキストは"'
    work.valgrind_mode("--xml=yes", "--xml-file=xml", "--contents", program)
    assert f"Block starts with {whole}" in ElementTree.parse(work.path / "xml").getroot().itertext()
    log = work.valgrind_mode("--leak-check=full", "--contents", "-o", RECORDING, program).stderr
    for text in log, work.memloupe("leaks").stdout:
        assert whole in text and r'"erase \xc2\x9bK"' in text
    assert whole.strip('"') in [row["preview"] for row in work.rows("leaks")]


def test_a_calloc_that_overflows_fails_and_is_no_error(work: Workspace) -> None:
    program = work.compile_text("""
        #include <errno.h>
        #include <stdlib.h>
        volatile size_t count = (1UL << 62) + 1;
        int main(void) { return calloc(count, 4) || errno != ENOMEM || reallocarray(NULL, count, 8); }
    """, "-O0")
    for flags in [], ["--heap-limit=1M"]:
        work.record(program, flags=["--error-exitcode=9", *flags], check=True)
        assert not sum(row["allocations"] for row in work.rows("top"))
    assert work.valgrind_mode("-q", "--error-exitcode=9", program, check=True).stderr == ""


def test_a_failed_assertion_hides_no_leak(work: Workspace) -> None:
    program = work.compile_text("""
        #include <assert.h>
        #include <stdlib.h>
        void *volatile block;
        void lose(void) { void *volatile copies[64]; block = malloc(17); for (int i = 0; i < 64; i++)
                          copies[i] = block; block = NULL; }
        int main(void) { lose(); assert(block); }
    """, "-O0")
    assert "definitely lost: 17 bytes" in work.valgrind_mode(program).stderr


def test_an_untracked_program_is_not_called_clean(work: Workspace) -> None:
    result = work.valgrind_mode("--leak-check=full", "--error-exitcode=9",
                                every_kind(work, "-static", "-s"), "4")
    assert result.returncode == 9 and "statically linked" in result.stderr
    assert "no leaks" not in result.stderr and "0 errors" not in result.stderr


def test_the_program_keeps_the_pid_and_leaves_no_file(work: Workspace) -> None:
    process = work.start(MEMLOUPE_VALGRIND, "sh", "-c", "echo $$")
    output, log = process.communicate()
    assert int(output) == process.pid and log.startswith(f"=={process.pid}== Memcheck")
    assert list(work.path.iterdir()) == []


def test_a_valgrind_flag_switches_memloupe_to_this_mode(work: Workspace) -> None:
    result = work.memloupe("-q", "--error-exitcode=9", "--leak-check=full", every_kind(work))
    assert result.returncode == 9 and "definitely lost in loss record" in result.stderr
    assert "Peak heap" in work.memloupe("--error-exitcode", "9", "true", "--leak-check=full").stderr


def test_a_fatal_signal_still_reports_leaks(work: Workspace) -> None:
    program = work.compile_text("#include <stdlib.h>\nvoid lose(void) { *(char *)malloc(17) = 0; }\n"
                                "int main(void) { lose(); abort(); }", "-O0")
    work.write("log", "stale")
    result = work.valgrind_mode("--leak-check=full", "--error-exitcode=9", "--log-file=log", program)
    log = (work.path / "log").read_text()
    assert result.returncode == -signal.SIGABRT and "stale" not in log
    assert "default action of signal 6 (SIGABRT)" in log and "in use at exit: 17 bytes" in log


def test_only_the_first_error_is_reported_on_request(work: Workspace) -> None:
    no_errors = work.valgrind_mode("--leak-check=full", "--errors-for-leak-kinds=none", "--error-exitcode=9",
                                   "--exit-on-first-error=yes", every_kind(work), "3")
    assert no_errors.returncode == 3 and no_errors.stderr.count("in loss record") == 3
    work.valgrind_mode("--xml=yes", "--xml-file=xml", "--exit-on-first-error=yes", "--error-exitcode=9",
                       every_kind(work))
    errors = ElementTree.parse(work.path / "xml").findall("error")
    assert [error.findtext("xwhat/leakedbytes") for error in errors] == ["23"]


def test_the_last_setting_wins(work: Workspace) -> None:
    program = every_kind(work)
    work.write("home/.valgrindrc", "-q --leak-check=full\r\n--error-exitcode=1\r\n")
    env = {"HOME": str(work.path / "home")}
    assert work.valgrind_mode(program, env=env).returncode == 1
    env["VALGRIND_OPTS"] = " --error-exitcode=2  --num-callers=3"
    assert work.valgrind_mode(program, env=env).returncode == 2
    local = work.write(".valgrindrc", "--error-exitcode=3")
    assert work.valgrind_mode(program, env=env).returncode == 3
    assert work.valgrind_mode("--error-exitcode=4", program, env=env).returncode == 4
    assert work.valgrind_mode("--command-line-only=yes", program, env=env).returncode == 0
    local.chmod(0o666)
    result = work.valgrind_mode(program, env=env)
    assert result.returncode == 2 and ".valgrindrc was not read" in result.stderr


@pytest.mark.sanitized
def test_each_process_can_have_its_own_log(work: Workspace) -> None:
    script = f"cd /; {every_kind(work)}; echo $?"
    result = work.valgrind_mode("--log-file=%q{NAME}.%%.%p", "--trace-children=yes", "--leak-check=full",
                                "--error-exitcode=9", "--time-stamp=yes", "sh", "-c", script,
                                env={"NAME": "log"})
    assert (result.stdout, result.stderr) == ("9\n", "")
    logs = {path.suffix[1:]: path.read_text() for path in work.path.glob("log.%.*")}
    assert len(logs) == 2 and sum("lose_text" in log for log in logs.values()) == 1
    for pid, log in logs.items():
        assert "Parent PID" in log and "ERROR SUMMARY" in log
        assert all(re.match(rf"==00:00:[\d:.]+ {pid}== ", line) for line in log.splitlines())


def test_an_exec_does_not_erase_the_log(work: Workspace) -> None:
    work.valgrind_mode("--log-file=log", "--trace-children=yes", bad_calls(work), "dx")
    assert re.search("Invalid free.*Command: .*true.*HEAP SUMMARY", (work.path / "log").read_text(), re.S)


@pytest.mark.parametrize("flags, status", [
    ("", "0"),
    ("--trace-children=yes", "9"),
    ("--trace-children=yes --trace-children-skip=*/other,*/every_ki?d", "0"),
    ("--trace-children=yes --trace-children-skip-by-arg=sk*", "0"),
])
def test_children_are_traced_on_request(work: Workspace, flags: str, status: str) -> None:
    result = work.valgrind_mode("-q", "--leak-check=full", "--error-exitcode=9", *flags.split(),
                                "sh", "-c", f"{every_kind(work)} 0 skip; echo $?")
    assert (result.returncode, result.stdout) == (0, status + "\n")


def test_the_log_can_go_to_a_descriptor(work: Workspace) -> None:
    result = work.valgrind_mode("--log-fd=1", "true")
    assert "ERROR SUMMARY" in result.stdout and result.stderr == ""


@pytest.mark.sanitized
def test_open_descriptors_are_listed_but_are_no_error(work: Workspace) -> None:
    program = work.compile_text('#include <fcntl.h>\nint main(void) { return open("/dev/null", 0) != 3; }')
    result = work.valgrind_mode("-q", "--track-fds=yes", "--error-exitcode=9", program)
    assert result.returncode == 0
    assert re.search(r"4 open \(3 std\) at exit.\n.*descriptor 3: /dev/null\n.* at .*open.*\n.* by .*main",
                     result.stderr)
    assert work.valgrind_mode("-q", "--track-fds=yes", "true").stderr == ""
    assert work.valgrind_mode("-q", "--track-fds=all", "true").stderr.count("<inherited from parent>") == 3


def xml_facts(path: Path) -> list[object]:
    root = ElementTree.parse(path).getroot()
    errors = [(error.findtext("kind"), error.findtext("tid"), error.findtext("what"),
               error.findtext("xwhat/text"), error.findtext("xwhat/leakedbytes"),
               error.findtext("suppression/rawtext"),
               [[frame.findtext(name) for name in ("fn", "dir", "file", "line")]
                for frame in error.findall("stack/frame") if "reports" in (frame.findtext("dir") or "")])
              for error in root.findall("error")]
    optional = "suppression", "heap_summary", "all_heap_blocks_freed", "leak_summary", "error_summary"
    return [errors, [child.tag for child in root if child.tag not in optional],
            [[field.text for field in pair][:1] for pair in root.findall("*/pair")],
            [word.text for word in root.findall("args/argv/*")]]


@pytest.mark.sanitized
@pytest.mark.parametrize("leaks", [True, False])
def test_xml_has_valgrinds_facts(work: Workspace, leaks: bool) -> None:
    work.write("known", "{\nkept\nMemcheck:Leak\nmatch-leak-kinds: possible\n...\nfun:keep\n}\n")
    command = [every_kind(work)] if leaks else [bad_calls(work), "dim"]
    flags = "--xml=yes", "--gen-suppressions=all", "--suppressions=known"
    assert work.valgrind_mode(*flags, "--xml-file=ours", *command).stderr == ""
    work.run("valgrind", *flags, "--xml-file=theirs", *command)
    assert xml_facts(work.path / "ours") == xml_facts(work.path / "theirs")
    assert ElementTree.parse(work.path / "ours").findtext("protocolversion") == "4"


def test_xml_numbers_the_first_other_thread_two(work: Workspace) -> None:
    program = work.compile_text("""
        #include <pthread.h>
        #include <stdlib.h>
        void *free_twice(void *block) { free(block); free(block); return NULL; }
        int main(void) {
            pthread_t thread;
            pthread_create(&thread, NULL, free_twice, malloc(1));
            return pthread_join(thread, NULL);
        }
    """, "-O0", "-w")
    work.valgrind_mode("--xml=yes", "--xml-file=xml", program)
    assert [tid.text for tid in ElementTree.parse(work.path / "xml").findall("error/tid")] == ["2"]


@pytest.mark.parametrize("name, documents", [("all.xml", 1), ("%p.xml", 3)])
def test_xml_of_a_tree_is_well_formed(work: Workspace, name: str, documents: int) -> None:
    program = every_kind(work)
    work.valgrind_mode("--xml=yes", f"--xml-file={name}", "--trace-children=yes",
                       "--show-leak-kinds=definite", "sh", "-c", f"{program}; {program}; exec true")
    roots = [ElementTree.parse(path) for path in work.path.glob("*.xml")]
    assert len(roots) == documents and sum(len(root.findall("error")) for root in roots) == 4


def write_suite(work: Workspace) -> None:
    work.write("tidy.cpp", '#include <iostream>\nint main() { std::cout << "clean" << std::endl; }')
    for name in "every_kind.c", "bad_calls.cpp":
        work.write(name, (PROGRAMS / "reports" / name).read_text())


def test_ctest_counts_the_same_defects(work: Workspace) -> None:
    write_suite(work)
    work.write("CMakeLists.txt", """
        cmake_minimum_required(VERSION 3.16)
        project(suite C CXX)
        include(CTest)
        add_compile_options(-g -w)
        foreach(source tidy.cpp every_kind.c bad_calls.cpp)
            get_filename_component(name ${source} NAME_WE)
            add_executable(${name} ${source})
        endforeach()
        add_test(tidy tidy)
        add_test(every_kind every_kind)
        add_test(bad_calls bad_calls digms)
    """)

    def defects(*settings: str) -> list[str]:
        work.run("cmake", "-B", "build", *settings, check=True)
        work.run("cmake", "--build", "build", check=True)
        printed = work.run("ctest", "-T", "memcheck", cwd=work.path / "build", check=True).stdout
        return re.findall(r"\w+ \.+ +Defects: \d+|^[A-Za-z ]+ - \d+$", printed, re.M)

    theirs = defects()
    assert defects(f"-DMEMORYCHECK_COMMAND={MEMLOUPE_VALGRIND}") == theirs
    assert "Memory Leak - 2" in theirs and not any("tidy" in line for line in theirs)


def test_meson_fails_the_same_tests(work: Workspace) -> None:
    write_suite(work)
    work.write("meson.build", """
        project('suite', 'c', 'cpp')
        test('tidy', executable('tidy', 'tidy.cpp'))
        test('every_kind', executable('every_kind', 'every_kind.c'))
        test('bad_calls', executable('bad_calls', 'bad_calls.cpp'), args: 'd')
    """)
    work.run("meson", "setup", "build", check=True)

    def failed(wrapper: str) -> list[str]:
        printed = work.run("meson", "test", "-C", "build", "--wrapper", wrapper).stdout
        assert "tidy" in printed
        return sorted(set(re.findall(r"(\w+) +FAIL", printed)))

    strict = "--leak-check=full --error-exitcode=1"
    for tool in MEMLOUPE_VALGRIND, "valgrind":
        assert failed(f"{tool} {strict}") == ["bad_calls", "every_kind"]
    assert failed(str(MEMLOUPE_VALGRIND)) == failed("valgrind")
