"""A wrapper is known by what it does, and a baseline sees past any number of them."""
import re

import pytest

from harness import PROGRAMS, RECORDING, Workspace

pytestmark = pytest.mark.sanitized

OWNERS = set(re.findall(r"\bowner_\w+(?=\()", (PROGRAMS / "reports" / "wrappers.c").read_text()))

LAYERS = """
#include <stdlib.h>
#define STEP __attribute__((noinline))
volatile int calls;
STEP void *raw(int size) { void *volatile block = malloc(size); calls++; return block; }
STEP void *buffer(int size) { void *block = raw(size); calls++; return block; }
STEP char *text(int size) { char *block = buffer(size); *block = 0; calls++; return block; }
STEP char *word(int size) { char *block = text(size); block[1] = 0; calls++; return block; }
STEP char *name(int size) { char *block = word(size); block[2] = 0; calls++; return block; }
STEP char *title(int size) { char *block = name(size); block[3] = 0; calls++; return block; }
STEP void start(void) { title(8); calls++; }
STEP void serve(void) { title(1000); calls++; }
STEP void scrub(void) { volatile long pad[512]; for (int i = 0; i < 512; i++) pad[i] = 0; }
int main(int argc, char **argv) { if (argc != 2) start(); if (argc > 1) serve(); scrub(); }
"""


def charged(work: Workspace, recording: str = RECORDING) -> set[str]:
    rows = work.rows("top", "--by", "function", recording=recording)
    return {row["function"] for row in rows if row["live"]}


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("flags", ["-O0", "-O2", "-O2 -DINLINED"])
def test_callers_of_wrappers_are_charged(work: Workspace, compiler: str, flags: str) -> None:
    work.record(work.compile("reports/wrappers.c", "-w", *flags.split(), compiler=compiler), check=True)
    assert charged(work) == OWNERS


def test_wrappers_are_known_without_debug_information(work: Workspace) -> None:
    work.record(work.compile("reports/wrappers.c", "-w", "-g0"), check=True)
    # Only types could tell whether checked, into and owner_malloc return the block, so their names decide.
    unclear = {"owner_of_checked", "owner_of_result", "owner_malloc"}
    assert charged(work) == OWNERS - unclear | {"checked", "into", "main"}


def test_wrappers_stay_known_after_merge_and_are_found_by_symbolize(work: Workspace) -> None:
    program = work.compile("reports/wrappers.c", "-w")
    work.record(program, check=True)
    work.memloupe("merge", RECORDING, RECORDING, "-o", "merged.mlp", check=True)
    assert charged(work, "merged.mlp") == OWNERS

    work.run("strip", program, "-o", "stripped", check=True)
    work.record("./stripped", check=True)
    program.rename(work.path / "stripped")
    work.memloupe("symbolize", RECORDING, check=True)
    assert charged(work) == OWNERS


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_a_baseline_tells_callers_apart_behind_wrappers(work: Workspace, level: str) -> None:
    program = work.compile_text(LAYERS, level)
    work.record(program, flags=["--write-baseline=known"], check=True)
    work.valgrind_mode("--leak-check=full", "--write-baseline=also", program, check=True)
    written = (work.path / "known").read_text()
    assert written.endswith("\n8 raw < buffer < text < word < name < title < start\n")
    assert (work.path / "also").read_text() == written
    flags = ["--baseline=known", "--error-exitcode=9"]
    for arguments, status in ([], 0), (["serve"], 9):
        assert work.record(program, *arguments, flags=flags).returncode == status
        assert work.valgrind_mode("--leak-check=full", *flags, program, *arguments).returncode == status


def test_a_line_of_four_wrappers_still_hides_all_their_callers(work: Workspace) -> None:
    work.write("known", "8 raw < buffer < text < word\n")
    flags = ["--baseline=known", "--error-exitcode=9"]
    assert work.record(work.compile_text(LAYERS), "start", "serve", flags=flags).returncode == 0
