"""memloupe diff and memloupe check."""
import json

import pytest

from harness import RECORDING
from report_programs import every_kind

pytestmark = pytest.mark.sanitized


def record_body(work, name, body, *flags, before="", file="program.c"):
    """`body` is that of the function build."""
    source = (f"#include <stdlib.h>\n{before}struct item {{ long a[4]; }} *volatile item; void *volatile p;\n"
              f"static void build(void) {{\n{body}\n}}\nint main(void) {{ build(); p = 0; return 0; }}\n")
    program = work.compile_text(source, *flags or ["-O0"], name=file, output=name)
    work.record(program, output=f"{name}.mlp", check=True)


def changes(work, *flags):
    rows = work.rows("diff", "new.mlp", *flags, recording="old.mlp")
    return sorted((row["status"], row["old_allocated"], row["new_allocated"]) for row in rows)


def calls(*sizes):
    return "\n".join(f"p = malloc({size});" for size in sizes)


@pytest.mark.parametrize("old, new, expected", [
    (calls(100, 200), calls(200, 100), [("same", 100, 100), ("same", 200, 200)]),
    (calls(100, 200), calls(200, 300), [("changed", 100, 200), ("changed", 200, 300)]),
    (calls(100, 200), calls(77, 100, 200), [("new", 0, 77), ("same", 100, 100), ("same", 200, 200)]),
    (calls(100, 200, 300), calls(100, 300), [("gone", 200, 0), ("same", 100, 100), ("same", 300, 300)]),
    (calls(100) + "\nitem = calloc(1, sizeof *item);",
     "for (int i = 0; i < 3; i++) item = calloc(1, sizeof *item);\n" + calls(150),
     [("changed", 32, 96), ("changed", 100, 150)]),
], ids=["swapped", "resized", "inserted", "removed", "swapped and resized"])
def test_sites_are_matched_though_their_lines_moved(work, old, new, expected):
    record_body(work, "old", old)
    record_body(work, "new", new, before="\n" * 9)
    assert changes(work) == expected


def test_another_file_and_optimisation_level(work):
    record_body(work, "old", calls(100, 200))
    record_body(work, "new", calls(100, 250), "-O2", file="moved.c", before="\n")
    assert changes(work) == [("changed", 200, 250), ("same", 100, 100)]
    assert changes(work, "--by", "function") == [("changed", 300, 350)]
    assert "+50 B  build (moved.c:6, was program.c:5)" in work.memloupe("diff", "old.mlp", "new.mlp").stdout


def test_stripped_builds_are_compared_as_a_whole(work):
    record_body(work, "old", calls(100, 200), "-s", "-O0")
    record_body(work, "new", calls(5, 100, 200), "-s", "-O0")
    assert changes(work) == [("changed", 300, 305)]


def test_in_one_build_other_lines_are_other_sites(work):
    program = work.compile_text("#include <stdlib.h>\nvoid *p;\nint main(int count) {\nif (count > 1)\n"
                                "p = malloc(9);\nelse\np = malloc(9);\n}\n", "-O0")
    work.record(program, output="old.mlp")
    work.record(program, "other", output="new.mlp")
    assert changes(work) == [("gone", 9, 0), ("new", 0, 9)]


def test_budgets_are_exact_at_their_edges(work):
    work.record(every_kind(work))
    for option, value in ("peak", 6307), ("allocations", 105), ("allocated", 501307), ("leaked", 119):
        statuses = [work.memloupe("check", f"--max-{option}={limit}").returncode
                    for limit in (value, value - 1)]
        assert statuses == [0, 1], option
    assert "lose_list (every_kind.c:" in work.memloupe("check", "--max-leaked", "0").stdout
    work.write("known.supp", "leak:lose_\n")
    work.memloupe("check", "--max-leaked", "0", "--suppressions", "known.supp", check=True)
    work.memloupe("check", "--max-allocations", "2", "--function", "keep", check=True)


def test_growth_over_a_baseline(work):
    record_body(work, "old", calls(1000))
    record_body(work, "new", calls(1000, 100))
    for growth, status in [("10%", 0), ("9.9%", 1), ("100", 0), ("99", 1), ("allocations=1", 0),
                           ("allocations=50%", 1)]:
        result = work.memloupe("check", "new.mlp", "--baseline", "old.mlp", "--max-growth", growth)
        assert result.returncode == status, growth
    assert "build (program.c:5) [new]" in result.stdout


def test_what_was_not_seen_never_passes(work):
    work.record("sh", "-c", "kill -9 $$")
    result = work.memloupe("check", "--max-leaked", "1G", "--max-peak", "1G", "--json")
    assert result.returncode == 2
    assert [row["result"] for row in json.loads(result.stdout)["rows"]] == ["pass", "unknown"]
    assert {row["change_leaked"] for row in work.rows("diff", RECORDING)} == {None}
    static = work.compile_text("int main(void) { return 0; }", "-static", "-s")
    work.record("sh", "-c", f"{static}; true")
    assert [work.memloupe("check", "--max-peak", *rest).returncode
            for rest in (["1G"], ["1G", "--allow-partial"], ["1"])] == [2, 0, 1]


@pytest.mark.parametrize("arguments, message", [
    (["check"], "needs a budget"),
    (["check", "--max-growth", "5%"], "go together"),
    (["check", "--max-growth", "nan%"], "not a share"),
    (["check", "--max-growth", "age=5%"], "not one of"),
    (["check", "--max-allocations", "-1"], "not a whole number"),
    (["diff", "a.mlp"], "diff needs OLD NEW"),
    (["diff", "a.mlp", "b.mlp", "--by", "stack"], "not one of"),
])
def test_mistakes(work, arguments, message):
    result = work.memloupe(*arguments)
    assert result.returncode == 2 and message in result.stderr
