"""memloupe type."""
import csv
from pathlib import Path

import pytest

from harness import RECORDING, Workspace
from scenarios import library

SOURCE = """
    #include <list>
    #include <vector>
    namespace shop { struct Order { char side; double price; short venue; int quantity; char flag; }; }
    struct Flags { unsigned low : 3, high : 6; long wide; char last; };
    struct Tight { long a; int b; };
    struct __attribute__((packed)) Wire { char tag; long value; };
    struct Empty {};
    struct Shape : Empty { virtual ~Shape() {} char kind; };
    struct Disc : Shape { char filled; long radius; };
    union Cell { char text[9]; long number; };
    struct Hooks { int (*print)(char *, ...); void (*stop)(); long Tight::*key; void (Shape::*draw)(int); };
    template <class T> T *volatile kept;
    template <class T> void make() { T *object = new T(); kept<T> = object; }
    int main()
    {
        for (int i = 0; i < 100; i++)
            make<shop::Order>();
        kept<shop::Order> = new shop::Order[20];
        make<Flags>(), make<Tight>(), make<Wire>(), make<Disc>(), make<Cell>(), make<Hooks>();
        std::vector<shop::Order> many(7);
        std::list<shop::Order> linked(3);
    }
    """


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    work = Workspace(tmp_path_factory.mktemp("layout"))
    program = work.compile_text(SOURCE, "-O0", "-gdwarf-4", name="program.cpp")
    work.record(program, check=True)
    program.unlink()
    yield work
    work.close()


def parts(rows):
    return [(row["member"] or row["kind"], row["bit_offset"], row["bit_size"]) for row in rows[1:]]


@pytest.mark.parametrize("name", ["shop::Order", "struct Order", "shop::Order []",
                                  "std::vector<shop::Order>"])
def test_padding_is_multiplied_by_the_count_at_the_peak(recorded, name):
    whole, *members = recorded.rows("type", name)
    keys = "size", "peak_count", "padding", "peak_padding", "reordered_size", "peak_saving"
    assert [whole[key] for key in keys] == [32, 130, 16, 16 * 130, 16, 16 * 130]
    holes = [(row["offset"], row["size"]) for row in members if row["kind"] == "padding"]
    assert holes == [(1, 7), (18, 2), (25, 7)]
    assert {row["member"]: row["reordered_offset"] for row in members if row["member"]} == {
        "price": 0, "quantity": 8, "venue": 12, "side": 14, "flag": 15}


def test_bit_fields(recorded):
    rows = recorded.rows("type", "Flags")
    assert parts(rows) == [("low", 0, 3), ("high", 3, 6), ("padding", 9, 55), ("wide", 64, 64),
                           ("last", 128, 8), ("padding", 136, 56)]
    assert (rows[0]["padding"], rows[0]["reordered_size"]) == (13, 16)


def test_pointers_to_functions_and_members_are_spelt_in_full(recorded):
    assert [row["member_type"] for row in recorded.rows("type", "Hooks")[1:]] == [
        "int (*)(char *, ...)", "void (*)()", "long Tight::*", "void (Shape::*)(int)"]


def test_member_in_the_padding_of_a_base(recorded):
    assert parts(recorded.rows("type", "Disc")) == [("base", 0, 72), ("filled", 72, 8), ("padding", 80, 48),
                                                    ("radius", 128, 64)]


@pytest.mark.parametrize("name, size, padding", [("Tight", 16, 4), ("Wire", 9, 0), ("Cell", 16, 7)])
def test_nothing_to_save(recorded, name, size, padding):
    whole = recorded.rows("type", name)[0]
    assert (whole["size"], whole["padding"], whole["peak_saving"]) == (size, padding, 0)


def test_text_and_csv(recorded):
    text = recorded.memloupe("type", "Order", check=True).stdout
    assert "130 objects at the peak" in text and "(padding: 910 B at the peak)" in text
    assert "save 2,080 B" in text and "price, quantity, venue, side, flag" in text
    table = list(csv.DictReader(recorded.memloupe("type", RECORDING, "Order", "--csv").stdout.splitlines()))
    assert (table[0]["type"], table[0]["peak_saving"]) == ("shop::Order", "2080")


def test_filters_narrow_the_count_and_the_view_says_so(recorded):
    text = recorded.memloupe("type", "Order", "--function", "make", check=True).stdout
    assert "; 100 objects at the peak" in text and "only what matches --function make" in text


def test_a_count_from_mean_sizes_is_marked(work):
    work.record(work.compile_text("""
        #include <stdlib.h>
        struct packet { char kind; long length; char data[]; } *volatile kept;
        int main(void)
        {
            for (int i = 0; i < 10; i++) {
                kept = malloc(sizeof *kept + (i ? 100 : 300));
                if (!i)
                    free(kept);
            }
        }
        """, "-O0"))
    assert "; about " in work.memloupe("type", "packet", check=True).stdout
    assert work.rows("type", "packet")[0]["peak_accuracy"] == "estimated"


def test_a_missing_decoder_is_named_and_leaves_no_trace_in_the_cache(work):
    program = work.compile_text(SOURCE, "-O0", name="program.cpp")
    (work.path / "hollow").mkdir()
    work.compile_text("", "-shared", output=f"hollow/{Path(library('libcapstone.so')).resolve().name}")
    cache = {"MEMLOUPE_CACHE_DIR": str(work.path / "cache")}
    without = work.record(program, env={**cache, "LD_LIBRARY_PATH": "hollow"}, check=True)
    assert without.stderr.count("Capstone") == 1 and "Leaks: " in without.stderr
    assert "Capstone" not in work.record(program, env=cache).stderr
    assert work.rows("type", "Order")[0]["peak_count"] == 130


@pytest.mark.parametrize("name, hint", [("odrer", "did you mean 'shop::Order'"), ("Zebra", "top --by type")])
def test_unknown_name(recorded, name, hint):
    result = recorded.memloupe("type", RECORDING, name)
    assert (result.returncode, result.stdout) == (2, "")
    assert hint in result.stderr
