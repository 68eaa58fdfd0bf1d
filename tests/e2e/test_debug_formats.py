"""Each way of storing debug information gives names, inlined frames and types, or a note on why not."""
import pytest

from harness import Workspace, functions_of

pytestmark = pytest.mark.sanitized

# Two units, so that the second has a place of its own in a package.
MAIN = """
#include "table.h"
void *volatile sink;
__attribute__((noinline)) void reserve(void) { sink = grow_table(); }
int main(void) { reserve(); sink = 0; insert(3); insert(3); sink = 0; }
"""
INSERT = """
#include "table.h"
__attribute__((noinline)) void insert(int count)
{
    for (int i = 0; i < count; i++)
        sink = grow_table();
}
"""
HEADER = """
#include <stdlib.h>
struct table { long keys[60], values[60], count, capacity; struct table *next, *previous; };
extern void *volatile sink;
void insert(int count);
static inline __attribute__((always_inline)) struct table *grow_table(void)
{
    struct table *table = malloc(sizeof *table);
    table->count = 1;
    return table;
}
"""
RUST = """
#[inline(always)]
fn grow_table() -> Box<[u64; 124]> { Box::new([7; 124]) }
#[inline(never)]
fn insert() { println!("{:p}", Box::leak(grow_table())); }
fn main() { insert(); insert(); }
"""


def build(work: Workspace, *flags: str, compiler: str = "gcc") -> None:
    for name, text in ("main.c", MAIN), ("insert.c", INSERT), ("table.h", HEADER):
        work.write(name, text)
    work.run(compiler, "-g", "-O2", *flags, "-c", "main.c", "insert.c", check=True)
    work.run(compiler, "main.o", "insert.o", "-o", "program", check=True)


def remove(work: Workspace, pattern: str) -> None:
    for path in work.path.glob(pattern):
        path.unlink()


def assert_all_is_known(work: Workspace) -> None:
    assert "debug information" not in work.record("./program", check=True).stderr
    places = {(*functions_of(row)[1:3], row["stack"][1]["line"], row["stack"][2]["line"], row["type"])
              for row in work.rows("top", "--by", "stack,type")}
    assert places == {("grow_table", "reserve", 8, 4, "table"), ("grow_table", "insert", 8, 6, "table")}


def notes(work: Workspace) -> str:
    return " ".join(work.record("./program", check=True).stderr.split())


@pytest.mark.parametrize("split", [[], ["-gsplit-dwarf"]], ids=["whole", "split"])
def test_zstd_sections(work: Workspace, split: list[str]) -> None:
    build(work, *split)
    for path in work.path / "program", *work.path.glob("*.dwo"):
        work.run("objcopy", "--compress-debug-sections=zstd", path, check=True)
    assert "ZSTD" in work.run("readelf", "-t", "program").stdout
    assert_all_is_known(work)


def test_damaged_compression_is_named(work: Workspace) -> None:
    build(work)
    work.run("objcopy", "--compress-debug-sections=zstd", "program", check=True)
    program = work.path / "program"
    program.write_bytes(program.read_bytes().replace(b"\x28\xb5\x2f\xfd", b"none"))
    assert "program is damaged, or compressed with neither" in notes(work)


def test_a_supplementary_file(work: Workspace) -> None:
    build(work)
    work.run("cp", "program", "other", check=True)
    work.run("dwz", "-5", "-m", "shared.sup", "program", "other", check=True)
    assert_all_is_known(work)
    remove(work, "shared.sup")
    said = notes(work)
    assert "program needs a file made by dwz" in said and "with -g" not in said


@pytest.mark.parametrize("compiler, version, packer", [
    ("gcc", 4, "dwp"), ("clang", 4, "llvm-dwp"), ("clang", 5, "llvm-dwp")])
def test_a_package(work: Workspace, compiler: str, version: int, packer: str) -> None:
    build(work, f"-gdwarf-{version}", "-gsplit-dwarf", compiler=compiler)
    work.run(packer, "main.dwo", "insert.dwo", "-o", "program.dwp", check=True)
    remove(work, "*.dwo")
    assert_all_is_known(work)
    package = work.path / "program.dwp"
    package.write_bytes(package.read_bytes()[:300])
    assert "a .dwo or .dwp file was not found" in notes(work)


@pytest.mark.parametrize("version", [4, 5])
def test_split_units_in_the_object_files(work: Workspace, version: int) -> None:
    build(work, f"-gdwarf-{version}", "-gsplit-dwarf=single", compiler="clang")
    assert_all_is_known(work)


def test_split_units_that_moved_with_the_program(work: Workspace) -> None:
    build(work, "-gsplit-dwarf", f"-fdebug-prefix-map={work.path}=/gone")
    assert_all_is_known(work)


def test_a_package_from_rustc(work: Workspace) -> None:
    work.write("program.rs", RUST)
    # Older releases have the option only as an unstable one.
    work.run("rustc", "-g", "-O", "-Zunstable-options", "-Csplit-debuginfo=packed", "program.rs",
             env={"RUSTC_BOOTSTRAP": "1"}, check=True)
    remove(work, "*.dwo")
    work.record("./program", check=True)
    assert any("program::grow_table" in functions_of(row) for row in work.rows("top", "--by", "stack"))


def test_mini_debug_info(work: Workspace) -> None:
    build(work, "-g0")
    for command in ("objcopy --only-keep-debug program names", "xz names", "strip program",
                    "objcopy --add-section .gnu_debugdata=names.xz program"):
        work.run(*command.split(), check=True)
    work.record("./program", check=True)
    assert {row["function"] for row in work.rows("top", "--by", "function")} == {"reserve", "insert"}
