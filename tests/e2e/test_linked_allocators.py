"""Allocators that are linked into the executable, and the functions that --hook names."""
import re
import subprocess

import pytest

from harness import ROOT, Workspace, functions_of
from reach_cases import CASES, bad_calls, counted, flowing, kinds_in, only_x86
from scenarios import definite, library, lost, notices, verdicts

pytestmark = only_x86
OPTIMISED = ("-O2", "-fno-builtin")


def hooks(*specs: str) -> list[str]:
    return [f"--hook={spec}" for spec in specs]


def test_instructions_have_the_lengths_that_objdump_gives(work: Workspace) -> None:
    check = work.compile("reach/instruction_lengths.c", "-I", ROOT / "src", ROOT / "src/arch/x86_code.c")
    listing = work.run("objdump", "-d", "--insn-width=15", library("libc.so.6"), check=True).stdout
    # objdump joins fwait to the instruction after it.
    codes = {code.replace(" ", "") for code in re.findall(r":\t((?!9b)[0-9a-f ]+)\t(?!\(bad)", listing)}
    assert len(codes) > 50000
    assert work.run(check, input="".join(code + "\n" for code in codes), check=True).stdout == ""


@pytest.mark.sanitized
@pytest.mark.parametrize("flags", [(), ("-s", "-no-pie")], ids=["symbols", "stripped"])
def test_jemalloc(work: Workspace, flags: tuple[str, ...]) -> None:
    program = work.compile(CASES / "jemalloc-linked.c", *OPTIMISED, "-l:libjemalloc_pic.a", "-lm", *flags)
    work.record_unchanged(program)
    assert bad_calls(work) == []
    if flags:
        assert verdicts(work) == definite(720) and notices(work) == ["not_hooked"]
        return
    assert (counted(work, "churn"), counted(work, "extended")) == ((1000, 100000), (200, 70400))
    assert kinds_in(work, "tiny") == [("reachable", 512)]
    assert verdicts(work) == definite(720) and notices(work) == []


@pytest.mark.parametrize("linked", ["-l:libjemalloc_pic.a", "-l:libtcmalloc_minimal.a", "-static-libstdc++"])
def test_operators_in_the_executable(work: Workspace, linked: str) -> None:
    work.record_unchanged(work.compile(CASES / "static-throw.cpp", "-O2", linked))
    assert counted(work, "after") == (100, 4800)
    assert verdicts(work) == definite(48) and bad_calls(work) == [] and notices(work) == []
    assert functions_of(lost(work)[0])[0].startswith("operator new")


def test_mismatch_with_static_libstdcxx(work: Workspace) -> None:
    program = work.compile_text("#include <cstdlib>\nint main() { int *volatile p = new int[10]; free(p); }",
                                "-w", "-static-libstdc++", name="program.cpp")
    assert work.valgrind_mode("-q", program).stderr.count("Mismatched") == 1


def test_replaced_operators_still_run(work: Workspace) -> None:
    program = work.compile_text("""
        #include <cstdio>
        #include <cstdlib>
        #include <new>
        static int calls;
        [[gnu::noinline]] void *operator new(size_t size) {
            calls++;
            void *block;
            while (!(block = malloc(size)))
                std::get_new_handler()();
            return block;
        }
        int main() { int *volatile p = new int; delete p; printf("%d\\n", calls); }
    """, "-static-libstdc++", name="program.cpp")
    assert work.record_unchanged(program).stdout == "1\n"
    assert bad_calls(work) == []


def test_jemalloc_with_a_prefix(work: Workspace) -> None:
    archive = work.run("gcc", "-print-file-name=libjemalloc_pic.a", check=True).stdout.strip()
    names = ("malloc free calloc realloc posix_memalign aligned_alloc memalign valloc malloc_usable_size "
             "mallocx rallocx xallocx dallocx sdallocx").split()
    work.run("objcopy", "-g", *(f"--redefine-sym={name}=je_{name}" for name in names), archive, "prefixed.a",
             check=True)
    program = work.compile("reach/prefixed.c", *OPTIMISED, "prefixed.a", "-lm")
    work.record_unchanged(program)
    assert verdicts(work) == definite(310, 720) and bad_calls(work) == [] and notices(work) == []
    checked = work.valgrind_mode("--leak-check=full", program)
    assert "definitely lost: 1,030 bytes in 20 blocks" in checked.stderr and "Invalid" not in checked.stderr


@pytest.mark.parametrize("flags", [("-no-pie",), ("-DMAPPED",), ("-DPACKED",), ("-fvisibility=hidden",)],
                         ids=lambda flags: flags[0])
def test_own_malloc(work: Workspace, flags: tuple[str, ...]) -> None:
    work.record_unchanged(work.compile("reach/own_malloc.c", *OPTIMISED, *flags))
    assert counted(work, "lose") == (6, 419) and counted(work, "grow") == (2, 310)
    if "-fvisibility=hidden" in flags:
        # Its realloc is then given a block of libc's, and keeps it.
        assert bad_calls(work) == []
    elif "-DPACKED" not in flags:
        assert verdicts(work) == definite(355) and notices(work) == []


def test_no_verdict_if_an_entry_point_is_missing(work: Workspace) -> None:
    program = work.compile("reach/own_malloc.c", *OPTIMISED)
    result = work.record(program, "unseen", flags=["--error-exitcode=9"])
    assert result.returncode == 9 and "has an entry point that is not hooked" in flowing(result.stderr)
    assert {row["kind"] for row in work.rows("leaks")} == {"unscanned"} and bad_calls(work) == []


@pytest.mark.sanitized
@pytest.mark.parametrize("protection", ["none", "full"])
def test_functions_with_traps_for_a_patch(work: Workspace, protection: str) -> None:
    program = work.compile(CASES / "pool-functions.c", "-O2", f"-fcf-protection={protection}")
    names = ["pool_alloc", "pool_alloc_or_fail", "pool_alloc_short", "pool_alloc_looping", "absent"]
    result = work.record(program, flags=hooks(*(f"{name}:size" for name in names)))
    assert (result.returncode, result.stdout) == (0, "ok\n")
    assert counted(work, "pool_alloc") == (1000, 11500) and counted(work, "pool_alloc_or_fail") == (5, 160)
    for refusal in ("pool_alloc_short cannot be hooked, since it is shorter",
                    "pool_alloc_looping cannot be hooked, since a jump leads into",
                    "absent cannot be hooked, since no symbol table has it"):
        assert refusal in flowing(result.stderr)


def test_pools_of_a_library(work: Workspace) -> None:
    work.compile("reach/pools.c", "-O2", "-DLIBRARY", "-shared", "-fPIC", "-Wl,-Bsymbolic",
                 output="libpools.so")
    program = work.compile("reach/pools.c", "-O2", "-L.", "-lpools", "-Wl,-rpath,$ORIGIN")
    specs = ["pool_take:pool,size", "take_current:size32,pool=current", "wrapper:size", "unwrap:block",
             "take_into:_,count,size"]
    result = work.record(program, flags=hooks(*specs[:-1], "pool_reset:pool"))
    assert counted(work, "request") == (200, 3000) and counted(work, "lose") == (3, 132)
    assert verdicts(work) == definite(33, 44) and notices(work) == []

    result = work.record(program, flags=hooks(*specs))
    assert result.stdout == "55\n"
    assert "has an entry point that is not hooked" in flowing(result.stderr)


@pytest.mark.parametrize("spec, complaint", [
    ("f", "the form is NAME:ROLE"), ("f:bytes", '"bytes" is not one of'), ("f:size,size", "two arguments"),
    ("f:_", "must be a size, a block or a pool"), ("a::f:size", "is not one of"),
    ("f(int):size", "no symbol"),
    ("f:_,_,_,_,_,_,size", "only the first 6"), ("f:pool,pool=p", "either an argument or a variable")])
def test_bad_hook(work: Workspace, spec: str, complaint: str) -> None:
    result = work.record("true", flags=hooks(spec))
    assert result.returncode == 125 and complaint in result.stderr


def test_leak_in_the_c_code_of_a_go_program(work: Workspace) -> None:
    work.write("main.go", """package main
        // #include <stdlib.h>
        // static void *volatile sink;
        // void remember(int n) { sink = malloc(n); sink = 0; }
        import "C"
        import "os"
        func main() {
            for i := 0; i < 10; i++ { C.remember(1000) }
            os.Exit(3)
        }
    """)
    work.run("go", "build", "-ldflags=-s", "-o", "program", "main.go",
             env={"GOCACHE": str(work.path / "cache")}, stdin=subprocess.DEVNULL, check=True)
    assert work.record("./program").returncode == 3
    # Another thread may have made one of the calls, and all of that thread's stack is a root.
    assert sum(row["bytes"] for row in lost(work) if row["kind"] == "definite") >= 8000
