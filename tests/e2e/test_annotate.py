"""`memloupe annotate` puts figures beside the user's lines."""
import os

import pytest

from harness import RECORDING

SOURCE = """#include <cstdlib>
#include <cstring>
#include <vector>
void *volatile sink;
__attribute__((noinline)) void *xmalloc(size_t size) { return sink = malloc(size); }
__attribute__((noinline)) void *inner(size_t size) { char *p = (char *)malloc(size); *p = 1; return p; }
__attribute__((noinline)) void *grab(size_t size) { return sink = inner(size); }
__attribute__((noipa)) void descend(int depth) {
\tsink = xmalloc(10);
\tif (depth) descend(depth - 1);
\tsink = 0;
}
int main(int, char **words) {
    std::vector<int> numbers(25);
    sink = numbers.data();
    descend(2);
    free(sink = strdup(words[1]));
    free(grab(7)); // \x1b[31m
}
"""


@pytest.fixture
def source(work):
    work.record(work.compile_text(SOURCE, "-O2", name="old/app.cpp"), "word", check=True)
    return work.path / "old" / "app.cpp"


def figures(work, *arguments):
    return {row["line"]: (row["allocated"], row["total_allocated"], row["total_allocations"])
            for row in work.rows("annotate", *arguments)}


def text(work, *arguments):
    return work.memloupe("annotate", RECORDING, *arguments, check=True).stdout


@pytest.mark.sanitized
def test_libraries_templates_and_wrappers_are_charged_to_the_caller(work, source):
    assert figures(work) == {5: (0, 30, 3), 6: (7, 7, 1), 7: (0, 7, 1), 9: (30, 30, 3), 10: (0, 20, 2),
                             14: (100, 100, 1), 16: (0, 30, 3), 17: (5, 5, 1), 18: (0, 7, 1)}
    assert figures(work, "--alloc-fn", "grab")[18] == (7, 7, 1)
    assert figures(work, "--function", "strdup") == {17: (5, 5, 1)}
    lines = text(work, "app.cpp").splitlines()
    assert lines[3].split() == ["1", "#include", "<cstdlib>"]
    assert lines[11].split()[:7] == ["30", "B", "3", "30", "B", "3", "9"]
    assert "\x1b" not in "".join(lines) and "changed" not in "".join(lines)


@pytest.mark.sanitized
@pytest.mark.parametrize("old", ["", ".", "./"])
def test_relative_paths_can_be_mapped(work, old):
    work.compile_text("#include <stdlib.h>\nvoid *p;\nint main(void) { p = malloc(9); }\n",
                      f"-fdebug-prefix-map={work.path}=.", f"-fdebug-prefix-map={work.path}/tree=.",
                      name="tree/src/app.c")
    work.record("./app", check=True)
    assert "malloc(9)" in text(work, "--source-map", f"{old}=tree")


def test_missing_moved_and_changed_source(work, source):
    source.parent.rename(work.path / "new")
    assert "source is missing" in text(work) and "100 B" in text(work)
    moved = ["--source-map", f"{source.parent}=new/"]
    copy = work.path / "new" / "app.cpp"
    copy.write_bytes(b"\xef\xbb\xbf" + SOURCE.replace("\n", "\r\n").encode() + b"\r\n")
    assert "numbers(25);\n" in text(work, *moved) and "changed" not in text(work, *moved)
    assert figures(work, *moved, "new/app.cpp")[14] == (100, 100, 1)
    copy.write_text("// A new line.\n" + SOURCE)
    assert "changed since the run" in text(work, *moved)


def test_source_that_is_newer_than_the_program(work, source):
    os.utime(source, (source.stat().st_mtime + 100,) * 2)
    work.record(work.path / "app", "word", check=True)
    assert "after the program was built" in text(work)


def test_a_file_without_allocations_is_refused(work, source):
    result = work.memloupe("annotate", RECORDING, "pp.cpp")
    assert result.returncode == 2 and "passes through pp.cpp" in result.stderr
