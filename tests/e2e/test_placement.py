"""Plans and linker-script fragments really put things in the fast memory."""
import platform
from pathlib import Path

import pytest

from harness import RECORDING, ROOT, RUNTIME
from heat_programs import BOARD, record_exact
from scenarios import built, verdicts

LIBRARY = RUNTIME.with_name("libmemloupe-place.so")
SECTIONS = ("-O2", "-ffunction-sections", "-fdata-sections", "-Wl,-T,fast.ld")
EXPECTED = {"routes": "sram", "session": "sram", "recent": "sram", "old": "-", "frame": "-"}


def emit(work, budget, *options):
    work.memloupe("place", RECORDING, "--fast", budget, "--emit", "fast", *options, check=True)
    (work.path / "sram").write_bytes(b"\xff" * (2 << 20))


def places(output):
    return {name: place for name, place in map(str.split, output.splitlines()[1:]) if name != "weights"}


def serve(work, *command, memory="file:sram", library=LIBRARY):
    return work.run(*command, check=True, env={"LD_PRELOAD": str(library), "MEMLOUPE_PLAN": "fast.plan",
                                               "MEMLOUPE_FAST_MEMORY": memory, "MEMLOUPE_PLACE_REPORT": "1"})


def plan_board(work, compiler="gcc"):
    """The plan is from an exact build, and for a plain one that is linked with the fragment."""
    record_exact(work, BOARD, "20")
    emit(work, "492K")
    program = work.compile(BOARD, *SECTIONS, compiler=compiler)
    emit(work, "492K", "--for", program)
    return program


@pytest.mark.sanitized
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_blocks_parts_and_globals_land_in_a_mapped_file(work, compiler):
    program = plan_board(work, compiler)
    alone = work.run(program, "2", "where").stdout
    for result in (serve(work, program, "2", "where", memory="file:sram@0x10000"),
                   work.record(program, "2", "where",
                               flags=["--place", "fast.plan", "--fast-memory", "file:sram"])):
        assert places(result.stdout) == EXPECTED and result.stdout.split()[0] == alone.split()[0]
    placed = verdicts(work)
    work.record(program, "2", "where")
    assert placed == verdicts(work)


@pytest.mark.parametrize("memory", ["hugepages", "numa:0"])
def test_huge_pages_and_numa_nodes(work, memory):
    program = plan_board(work)
    result = serve(work, program, "2", memory=memory)
    if "ordinary memory" in result.stderr:
        pytest.skip(f"this machine lacks {memory}: {result.stderr}")
    assert "had up to 131072 of its 131072 bytes; 0 blocks" in result.stderr
    assert result.stdout == work.run(program, "2").stdout


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the cross compilers are for this host")
@pytest.mark.parametrize("target, emulator", [("i686-linux-gnu", "qemu-i386"),
                                              ("arm-linux-gnueabihf", "qemu-arm")])
def test_the_same_plan_on_a_32_bit_board(work, target, emulator):
    work.run("cmake", "-S", ROOT, "-B", "cross", "-G", "Ninja", "-DMEMLOUPE_PLACEMENT_ONLY=ON",
             "-DMEMLOUPE_WERROR=ON", f"-DCMAKE_C_COMPILER={target}-gcc", check=True)
    work.run("ninja", "-C", "cross", check=True)
    program = plan_board(work, f"{target}-gcc")
    library = work.path / "cross" / "lib" / "memloupe" / LIBRARY.name
    result = serve(work, emulator, "-L", f"/usr/{target}", "-E", f"LD_PRELOAD={library}",
                   "-E", f"LD_LIBRARY_PATH=/usr/{target}/lib", program, "1", "where", library="")
    assert places(result.stdout) == EXPECTED


def test_part_of_a_global_and_a_full_memory(work):
    record_exact(work, BOARD, "20")
    program = built(BOARD, "-O2")
    emit(work, "400K", "--for", program)
    assert places(serve(work, program, "1", "where").stdout)["routes"] == "sram"
    plan = work.path / "fast.plan"
    plan.write_text(plan.read_text().replace("budget 409600", "budget 8192"))
    result = serve(work, program, "1", "where")
    assert "the fast memory is full" in result.stderr and places(result.stdout)["recent"] == "-"
    assert result.stdout.split()[0] == work.run(program, "1", "where").stdout.split()[0]


def test_callers_threads_realloc_and_fork(work):
    program = built("runtime/planned.cpp", "-O2")
    record_exact(work, "runtime/planned.cpp")
    emit(work, "300K", "--for", program)
    result = serve(work, program)
    assert result.stdout == work.run(program).stdout.replace("hot 0", "hot 1")
    assert result.stderr.count("had up to") >= 2 and "had up to 0 " not in result.stderr


def test_hot_code_goes_into_the_fragment(work):
    expected = record_exact(work, "runtime/sampled.c", "large_code", cache="quark").stdout
    emit(work, "128K")
    program = work.compile("runtime/sampled.c", "-D_GNU_SOURCE", *SECTIONS)
    symbols = {
        words[-1]: int(words[0], 16)
        for words in map(str.split,
                         work.run("nm", program).stdout.splitlines()) if len(words) == 3
    }
    inside = {name for name, address in symbols.items()
              if symbols["__fast_text_start"] <= address < symbols["__fast_text_end"]}
    assert inside >= {"first_stage", "second_stage", "third_stage"} and "read_at_random" not in inside
    result = serve(work, program, "large_code")
    assert result.stdout == expected and "globals and code had" in result.stderr


def test_a_plan_for_another_build_is_not_applied(work):
    record_exact(work, BOARD, "5")
    emit(work, "512K")
    result = serve(work, built(BOARD, "-O2"), "1", "where")
    assert "another build" in result.stderr and "sram" not in result.stdout


def test_a_plan_as_an_editor_saves_it(work):
    program = plan_board(work)
    plan = work.path / "fast.plan"
    plan.write_bytes(b"\xef\xbb\xbf" + plan.read_bytes().replace(b"site", b"\nSITE").replace(b"\n", b" \r\n"))
    assert places(serve(work, program, "1", "where").stdout) == EXPECTED


@pytest.mark.parametrize(
    "text, memory, cause",
    [("budget 1", "hugepages", "fast.plan:1: this is not a plan"), ("memloupe-plan 2", "hugepages", "newer"),
     ("memloupe-plan 1\nbudget 4096\nrange 1 0 8", "hugepages", "fast.plan:3: there is no such module"),
     ("memloupe-plan 1\nbudget 4096", "sram", "not file:PATH"),
     ("memloupe-plan 1\nbudget 4096", "numa:999", "no such"),
     ("memloupe-plan 1\nbudget 4096", "file:fast.plan", "smaller than")])
def test_a_bad_plan_or_memory_is_refused_before_the_program_starts(work, text, memory, cause):
    work.write("fast.plan", text)
    result = work.record("touch", "ran", flags=["--place", "fast.plan", "--fast-memory", memory])
    assert result.returncode == 125 and cause in result.stderr and not Path(work.path / "ran").exists()
