"""Functions that share folded code are told apart by their call site, or shown as alternatives."""
import pytest

from harness import RECORDING, Workspace

pytestmark = pytest.mark.sanitized

TWINS = """#include <stdlib.h>
struct user { long id, rest[11]; };
struct invoice { long number, rest[11]; };
LINKAGE __attribute__((noinline)) struct user *new_user(void)
{
    struct user *user = (struct user *)malloc(sizeof *user); user->id = 1; return user;
}
LINKAGE __attribute__((noinline)) struct invoice *new_invoice(void)
{
    struct invoice *invoice = (struct invoice *)malloc(sizeof *invoice); invoice->number = 1; return invoice;
}
"""
MAIN = """
struct user *new_user(void);
struct invoice *new_invoice(void);
void *volatile kept[3];
int main(void) { kept[0] = new_user(); kept[1] = new_invoice(); kept[2] = new_invoice(); }
"""
LLD = ["-fuse-ld=lld", "-ffunction-sections", "-Wl,--icf=all"]
GOLD = ["-fuse-ld=gold", "-ffunction-sections", "-Wl,--icf=all"]


def places(work: Workspace) -> set[tuple[str, int, int]]:
    return {(row["function"].replace("()", ""), row["line"], row["live"])
            for row in work.rows("top", "--by", "function,line") if row["live"] < 1000}


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", LLD), ("gcc", GOLD), ("clang", LLD), ("clang", GOLD), ("g++", LLD), ("gcc", [*LLD, "-gdwarf-4"])])
@pytest.mark.parametrize("linkage", ["static", "extern"])
def test_call_sites_name_twins(work: Workspace, compiler: str, flags: list[str], linkage: str) -> None:
    program = work.compile_text(TWINS + MAIN, f"-DLINKAGE={linkage}", *flags, compiler=compiler)
    work.record(program, check=True)
    expected = {("new_user", 6, 96), ("new_invoice", 10, 192)}
    assert places(work) == expected
    assert all(row["live"] == 96 for row in work.rows("top", "--by", "type") if row["type"] == "user")
    work.memloupe("symbolize", RECORDING, check=True)
    assert places(work) == expected


@pytest.mark.parametrize("flags", [LLD, GOLD, ["-shared", "-fPIC", *LLD]], ids=["lld", "gold", "library"])
def test_twins_in_another_file(work: Workspace, flags: list[str]) -> None:
    twins = work.write("twins.c", TWINS)
    if "-shared" in flags:
        twins, flags = work.compile(twins, "-DLINKAGE=", *flags, output="libtwins.so"), ["-O0"]
    work.record(work.compile_text(MAIN, twins, "-DLINKAGE=", *flags), check=True)
    assert places(work) == {("new_user", 6, 96), ("new_invoice", 10, 192)}


def test_a_twin_that_gcc_folded_has_the_line_of_its_definition(work: Workspace) -> None:
    source = (TWINS + MAIN).replace("struct invoice {", "struct unused {")
    source = source.replace("struct invoice", "struct user")
    work.record(work.compile_text(source.replace("->number", "->id"), "-DLINKAGE=static", "-O2"), check=True)
    assert places(work) == {("new_user", 6, 96), ("new_invoice", 8, 192)}


@pytest.mark.parametrize("flags", [[*LLD, "-g0"], [*GOLD, "-g0"], [*LLD, "-O0"]])
def test_without_call_sites_both_are_named(work: Workspace, flags: list[str]) -> None:
    summary = work.record(work.compile_text(TWINS + MAIN, "-DLINKAGE=", *flags), check=True).stderr
    [(name, _, _)] = places(work)
    assert sorted(name.split(" or ")) == ["new_invoice", "new_user"] and name in summary


def test_an_alias_is_no_twin(work: Workspace) -> None:
    alias = 'struct user *create_user(void) __attribute__((alias("new_user")));'
    work.record(work.compile_text(TWINS + alias + MAIN, "-DLINKAGE=", "-O0"), check=True)
    assert places(work) == {("new_user", 6, 96), ("new_invoice", 10, 192)}
