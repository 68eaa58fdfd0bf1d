"""Every stack is the one that libgcc's unwinder finds. The checked runtime aborts where they differ."""
import platform

import pytest

from harness import RECORDING, ROOT, RUNTIME, functions_of
from scenarios import CHECKED_RUNTIME, built, comparisons, lost, query

WORKLOADS = ROOT / "bench" / "workloads"


def assert_agreement(work, *command, at_least, **environment):
    result = work.record(*command, flags=["-q", "--python", "all"], env={
        "MEMLOUPE_RUNTIME": str(CHECKED_RUNTIME), "MEMLOUPE_CROSSCHECK_LOG": str(work.path / "comparisons"),
        **environment})
    assert result.returncode == 0, result.stderr
    assert comparisons(work) >= at_least


def build_plugins(work, *flags, compiler=None):
    for name, size in ("small.so", 300), ("large.so", 900):
        work.compile("runtime/frame_plugin.c", "-shared", "-fPIC", f"-DFRAME={size}", *flags, output=name,
                     compiler=compiler)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("flags", ["-O0", "-O2 -fomit-frame-pointer", "-O2 -fno-omit-frame-pointer -no-pie"])
def test_hard_stacks(work, compiler, flags):
    build_plugins(work, *flags.split()[:2], compiler=compiler)
    program = built("runtime/hard_stacks.c", *flags.split(), compiler=compiler)
    assert_agreement(work, program, "frames", "signals", "interruptions", "coroutines", "threads", "plugins",
                     "converters", at_least=25000)


def test_plugins_at_one_address_keep_their_own_counts(work):
    build_plugins(work, "-O2")
    assert work.record(built("runtime/hard_stacks.c"), "plugins").returncode == 0
    rows = query(work, "SELECT sum(allocations) AS calls FROM sites JOIN stack_frames USING (stack)"
                       " WHERE function = 'call_back' GROUP BY module")
    assert rows == [{"calls": 800}] * 2


@pytest.mark.parametrize("runtime", [RUNTIME, CHECKED_RUNTIME], ids=["glibcs-lookup", "own-lookup"])
def test_a_prelinked_library_in_a_gap_of_the_program(work, runtime):
    """The kernel leaves the space between a program's segments free, so a library can land there."""
    plugin = work.compile("runtime/frame_plugin.c", "-shared", "-fPIC", "-DFRAME=300",
                          "-Wl,-Ttext-segment=0x30000000")
    program = work.compile("runtime/wide_program.c", "-no-pie", "-Wl,--section-start=.far=0x60000000", plugin)
    result = work.record(program, env={"MEMLOUPE_RUNTIME": str(runtime)})
    assert result.returncode == 0, result.stderr
    (leak,) = lost(work)
    assert functions_of(leak)[2:6] == ["lose", "leak", "call_back", "main"]


@pytest.mark.parametrize("command, long, short", [
    (["lua5.4", "trees.lua"], "1, 1000", "1, 4"),
    (["/usr/bin/python3", "-S", "parse.py"], "in files)", "in files[:2])"),
    (["sqlite3", ":memory:", ".read", "orders.sql"], "300000", "3000"),
    (["jq", "-n", "-f", "records.jq"], "60000", "500"),
], ids=["lua", "python", "sqlite", "jq"])
def test_interpreters(work, command, long, short):
    text = (WORKLOADS / command[-1]).read_text()
    assert long in text
    work.write(command[-1], text.replace(long, short))
    if command[0] == "sqlite3":
        command = [*command[:2], " ".join(command[2:])]
    assert_agreement(work, *command, at_least=5000, PYTHONMALLOC="malloc")


def test_clang(work):
    source = work.write("unit.cpp", "#include <utility>\nint f(int a, int b) { std::swap(a, b); return a; }")
    assert_agreement(work, "clang++", "-O1", "-c", source, "-o", "/dev/null", at_least=5000)


def test_churn(work):
    source = work.write("churn.cpp", (WORKLOADS / "churn.cpp").read_text().replace("4000", "10"))
    assert_agreement(work, work.compile(source, "-O2"), "2", at_least=5000)


needs_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86-64 processor")


@needs_x86
def test_an_offset_leaves_a_frames_expression_in_force(work):
    program = work.compile_text(r"""
        __asm__(".type odd, @function; odd: .cfi_startproc; sub $8, %rsp;"
                ".cfi_escape 0x0f, 2, 0x77, 16;" /* The frame ends at rsp + 16. */
                ".cfi_def_cfa_offset 0x70000000; mov $123, %edi; call malloc@PLT;"
                "add $8, %rsp; ret; .cfi_endproc; .size odd, . - odd");
        void *odd(void), *volatile kept;
        int main(void) { kept = odd(); }""")
    work.record(program, check=True)
    (row,) = work.rows("leaks")
    assert functions_of(row)[:3] == ["malloc", "odd", "main"]


@needs_x86
def test_generated_code_is_named_from_a_perf_map(work):
    program = work.compile_text(r"""
        #include <stdio.h>
        #include <stdlib.h>
        #include <string.h>
        #include <sys/mman.h>
        #include <unistd.h>
        void *volatile kept;
        int main(void) {
            char path[40], *code = mmap(NULL, 4096, 7, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            memcpy(code, "\x50\xff\xd6\x59\xc3", 5); /* Calls its second argument. */
            sprintf(path, "/tmp/perf-%d.map", getpid());
            FILE *map = fopen(path, "w");
            fprintf(map, "%lx 5 LazyCompile:*grow shop.js:3\r\n", (long)code);
            fclose(map);
            kept = ((void *(*)(size_t, void *))code)(123, malloc);
            puts(path);
        }""")
    (work.path / work.record(program, check=True).stdout.strip()).unlink()
    (row,) = [row for row in work.rows("leaks") if row["bytes"] == 123]
    assert functions_of(row) == ["malloc", "LazyCompile:*grow shop.js:3", "[stack ends early]"]


def test_a_stack_that_ends_early_is_marked_in_every_view(work):
    mark = "[stack ends early]"
    program = work.compile(ROOT / "tests" / "cases" / "leaks" / "jit-frame-without-unwind-info.c")
    work.record(program, flags=["--write-baseline=known"])
    assert [functions_of(row)[-1] for row in work.rows("leaks", "--kinds=definite")] == [mark]
    for view in ["leaks"], ["top", "--by=stack", "--json"], ["report", "-o-"], ["export", "-ffolded"], \
            ["export", "-fsarif"], ["export", "-fcallgrind"], ["export", "-fmassif"]:
        assert mark in work.memloupe(view[0], RECORDING, *view[1:], check=True).stdout, view
    assert mark not in work.memloupe("top", RECORDING).stdout + (work.path / "known").read_text()
    log = work.valgrind_mode("-q", "--leak-check=full", "--gen-suppressions=all", program).stderr
    assert log.count(mark) == 1
    for text, status in (log[log.index("{"):log.index("}") + 1], 0), ("leak:ends early", 9):
        flags = ["--error-exitcode=9", f"--suppressions={work.write('known.supp', text)}"]
        assert work.record(program, flags=flags).returncode == status


def test_frame_pointers_lead_out_of_a_signal_handler(work):
    program = work.compile_text("""#include <signal.h>
        #include <stdlib.h>
        void *volatile kept;
        void handle(int number) { kept = malloc(number); }
        int main(void) { signal(SIGUSR1, handle); raise(SIGUSR1); }""",
                                "-g0", "-O0", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables")
    work.record(program, check=True)
    (row,) = work.rows("leaks")
    assert {"handle", "main", "_start"} <= set(functions_of(row))


def test_a_recursion_past_the_limit_is_counted_by_its_inner_frames(work):
    """Each level allocates on the way down and on the way up, and one level has a frame of its own."""
    program = work.compile_text("""#include <stdlib.h>
        void *volatile sink;
        void descend(int left);
        __attribute__((noipa)) void landmark(int left) { descend(left); sink = NULL; }
        __attribute__((noipa)) void descend(int left) {
            for (int turn = 0; turn < 2; turn++) {
                free(sink = malloc(1));
                if (!turn && left) (left == 6000 ? landmark : descend)(left - 1);
            }
        }
        int main(void) { descend(12000); }""", "-O0")
    work.record(program, check=True)
    # The landmark is among the innermost 4,096 frames of the next 4,095 levels, and main of the first 4,095.
    for function in "landmark", "main":
        rows = work.rows("top", "--by", "function", "--function", function, "--sort", "allocations")
        assert sum(row["allocations"] for row in rows) == 2 * 4095
