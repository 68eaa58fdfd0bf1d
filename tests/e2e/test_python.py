"""Python's frames, objects and leaks. MEMLOUPE_TEST_PYTHONS may list other interpreters, as PATH does."""
import os
import re
from pathlib import Path

import pytest

from harness import MEMLOUPE, PROGRAMS, RECORDING, functions_of
from scenarios import CHECKED_RUNTIME, built, notices, query

SCRIPTS = PROGRAMS / "python"
SYSTEM = "/usr/bin/python3"
FAILS = ["--error-exitcode=9"]
CHECKED = {"MEMLOUPE_RUNTIME": str(CHECKED_RUNTIME)}


@pytest.fixture(params=os.environ.get("MEMLOUPE_TEST_PYTHONS", SYSTEM).split(":"),
                ids=lambda path: Path(path).parents[1].name)
def python(request, monkeypatch):
    for name in "PYTHONMALLOC", "PYTHONPATH", "PYTHONHOME":
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    return request.param


def setting(work, python, name):
    code = f"import sysconfig; print(sysconfig.get_config_var({name!r}))"
    return work.run(python, "-c", code, check=True).stdout.strip()


def script_frames(row):
    return [f"{frame['function']}:{frame['line']}" for frame in row["stack"] if frame["language"] == "python"]


def line_of(script, text):
    (number,) = [n for n, line in enumerate((SCRIPTS / script).read_text().splitlines(), 1) if text in line]
    return number


def lost(work):
    return [row for row in work.rows("leaks") if row["kind"] != "reachable" and not row["hidden_by"]]


def stacks(work, *filters):
    return work.rows("top", "--by", "stack,type", "--sort", "allocated", "--limit", "300", *filters)


def counts(work, function, figure="allocations"):
    """By type, at the lines of one function."""
    totals = {}
    for row in stacks(work, "--function", function):
        totals[row["type"]] = totals.get(row["type"], 0) + row[figure]
    return totals


@pytest.mark.sanitized
def test_stacks_are_pythons_own(work, python):
    result = work.record(python, SCRIPTS / "lines.py", flags=FAILS)
    assert result.returncode == 9, result.stderr
    expected = {int(line.split()[0]): line.split()[1:] for line in result.stdout.splitlines()}
    found = {row["allocated"]: row for row in stacks(work, "--module", "*/lines.py")
             if row["allocated"] in expected}
    assert len(expected) == 30 and {size: script_frames(row) for size, row in found.items()} == expected

    called = functions_of(found[7000005])
    assert any("qsort" in name for name in called[called.index("compare"):called.index("main")])
    assert "_multiarray_umath" in found[8000008]["stack"][1]["module"]
    modules = {Path(frame["module"] or "").name for row in found.values() for frame in row["stack"]}
    assert not any(name.startswith("python") for name in modules)
    assert [(row["bytes"], row["kind"]) for row in lost(work)] == [(7000001, "definite")]
    assert f"from lose (lines.py:{line_of('lines.py', '(7000001)')})" in result.stderr


def test_the_interpreters_c_frames_on_request(work, python):
    script = work.write("a.py", "def inner(_):\n    bytes(7000001)\n"
                                "def outer():\n    list(map(inner, [1]))\nouter()")
    work.record(python, "-S", script, flags=["--python", "all"], check=True)
    row = stacks(work)[0]
    assert script_frames(row) == ["inner:2", "outer:4", "<module>:5"]
    between = row["stack"][functions_of(row).index("inner") + 1:functions_of(row).index("outer")]
    assert between and all("python" in frame["module"] and not frame["language"] for frame in between)
    assert work.rows("top")[0]["place"] == "inner (a.py:2)"

    work.record(python, "-S", script, flags=["--python", "off"], check=True)
    assert not script_frames(stacks(work)[0]) and len(stacks(work)[0]["stack"]) > 5


@pytest.mark.parametrize("options", [[], ["-X", "dev"], ["-X", "tracemalloc"]],
                         ids=["plain", "dev", "traced"])
def test_small_objects_have_their_lines_and_types(work, python, options):
    result = work.record(python, *options, SCRIPTS / "objects.py", flags=FAILS)
    assert result.returncode == 0 and "No leaks." in result.stderr, result.stderr
    assert counts(work, "strings", "live")["str"] == 20000 * int(result.stdout)
    assert counts(work, "orders")["Order"] == 20000
    assert counts(work, "dropped", "live")["tuple"] < 1000
    assert counts(work, "recycled", "live")["tuple"] >= 20000 * 56
    mixed = counts(work, "mixed")
    assert [mixed[name] for name in ("Point", "set", "object")] == [20000] * 3
    assert [counts(work, "renamed")[name] for name in ("First", "Second", "Third")] == [100] * 3
    assert "complex" not in counts(work, "forgeries")
    assert re.search(r"large \(objects.py:\d+\)  bytes\n", result.stderr)


def test_objects_from_malloc_have_types_too(work, python):
    if setting(work, python, "Py_GIL_DISABLED") == "1":
        pytest.skip("a free-threaded Python cannot use malloc")
    work.record(python, SCRIPTS / "objects.py", flags=FAILS, env={"PYTHONMALLOC": "malloc"}, check=True)
    assert counts(work, "orders")["Order"] == 20000 and "complex" not in counts(work, "forgeries")


def test_the_program_keeps_its_allocator(work, python):
    code = "import sys; old = sys.getallocatedblocks(); kept = [[] for _ in range(999)]; print(old > 0)"
    if setting(work, python, "Py_GIL_DISABLED") != "1":
        assert work.record(python, "-c", code).stdout == "True\n"
    code = "kept = [str(n) for n in range(400000)]; import os; os._exit(0)"
    work.record(python, "-S", "-c", code, check=True)
    assert not any(row["kind"] == "mmap" and row["resident"] > 4 << 20 for row in work.rows("maps"))


@pytest.mark.parametrize("flags", [[], ["--check-heap"]], ids=["plain", "checked"])
def test_numpy_leaks_nothing(work, python, flags):
    code = "import numpy\nkept = [numpy.ones(3) for _ in range(500)]; print(numpy.linalg.norm(kept))"
    result = work.record(python, "-c", code, flags=[*FAILS, *flags], check=True)
    assert result.stdout.startswith("38.7298") and "No leaks." in result.stderr, result.stderr
    if not flags:
        assert counts(work, "ones")["numpy.ndarray"] >= 500


@pytest.mark.sanitized
def test_the_mistakes_of_an_extension(work, python):
    work.compile("python/faulty.c", "-shared", "-fPIC", "-O0", "-I", setting(work, python, "INCLUDEPY"),
                 output="faulty.so")
    result = work.record(python, SCRIPTS / "mistakes.py", flags=FAILS, env={"PYTHONPATH": "."})
    assert result.returncode == 9, result.stderr
    blocks = {}
    for row in lost(work):
        native = [frame["function"] for frame in row["stack"] if (frame["file"] or "").endswith("faulty.c")]
        assert "misuse" in functions_of(row), row
        key = (*native, row["type"] if "Py" in functions_of(row)[0] else "native", row["kind"])
        blocks[key] = blocks.get(key, 0) + row["blocks"]
    # The heads of the garbage collector's lists, or stale words, may hold a few.
    assert {key for key, count in blocks.items() if count >= 40} == {
        ("lose_malloc", "native", "definite"), ("lose_buffer", None, "definite"),
        ("wrap", "native", "definite"), ("bytes", "definite"), ("lose_list", "list", "definite"),
        ("lose_list", None, "indirect"), ("lose_list", "bytes", "indirect")}
    assert max(blocks.values()) == 50 and sum(blocks.values()) <= 7 * 50
    listed = work.memloupe("leaks").stdout
    assert re.search(r"> lose_malloc .*faulty.c:\d+\n +misuse .*mistakes.py:6\n", listed), listed

    work.write("all.supp", work.memloupe("leaks", "--gen-suppressions").stdout)
    work.write("line.supp", "leak:misuse\n")
    work.write("other.supp", "leak:busy.py\n")
    assert [work.memloupe("leaks", *FAILS, f"--suppressions={name}.supp").returncode
            for name in ("all", "line", "other")] == [0, 0, 9]


def test_threads_and_workers(work, python):
    result = work.record(python, SCRIPTS / "busy.py", flags=FAILS)
    assert (result.returncode, result.stdout) == (0, "0\n0\n") and not lost(work), result.stderr
    made = [row for row in stacks(work, "--function", "work") if row["allocated"] > 3000000]
    assert [(script_frames(row)[0], row["type"]) for row in made] == [
        (f"work:{line_of('busy.py', '3000000')}", "bytes")] * 2
    assert counts(work, "trade")["str"] >= 9980 and counts(work, "trade", "live")["str"] < 2000


@pytest.mark.parametrize("how", ["linked", "loaded"])
def test_embedded(work, python, how):
    folder, name = setting(work, python, "LIBDIR"), "libpython" + setting(work, python, "LDVERSION") + ".so"
    linking = ["-Wl,--no-as-needed", f"-L{folder}", f"-l:{name}", f"-Wl,-rpath,{folder}"]
    flags = linking if how == "linked" else []
    program = built("python/embedding.c", "-O0", *flags, "-ldl")
    result = work.record(program, *([] if flags else [f"{folder}/{name}"]),
                         env={**CHECKED, "PYTHONHOME": setting(work, python, "prefix")})
    assert result.returncode == 0, result.stderr
    rows = [row for row in stacks(work, "--function", "embedded") if row["type"] == "str"]
    assert sum(row["allocations"] for row in rows) >= 40000
    names = functions_of(rows[0])
    assert names[names.index("embedded"):][:4] == ["embedded", "<module>", "run_script", "main"]


def test_the_users_line_is_outside_the_libraries(work, python):
    work.run(python, "-m", "venv", "--without-pip", "environment", check=True)
    (packages,) = work.path.glob("environment/lib/python*/site-packages")
    (packages / "tool.py").write_text("import json\ndef load(text):\n    return json.loads(text)\n")
    script = work.write("app.py", "import tool\ntext = str([1.5] * 300000)\nkept = tool.load(text)\n")
    work.record("environment/bin/python", script, check=True)
    largest = work.rows("top", "--by", "line,type")[0]
    assert (largest["file"], largest["line"], largest["type"]) == (str(script), 3, "float")
    assert re.search(r"MiB.*kept = tool.load\(text\)", work.memloupe("annotate", check=True).stdout)


@pytest.mark.sanitized
def test_every_view_takes_pythons_frames(work):
    script = work.write("app.py", "import sys\ndef grow():\n"
                                  "    return [str(n) for n in range(int(sys.argv[1]))]\nkept = grow()\n")
    work.record(SYSTEM, "-S", script, "1000", output="small.mlp", check=True)
    work.record(SYSTEM, "-S", script, "200000", check=True)
    assert "app.py:3" in work.memloupe("diff", "small.mlp", RECORDING).stdout
    assert query(work, "SELECT DISTINCT language, line FROM stack_frames WHERE function = 'grow'") == [
        {"language": "python", "line": 3}]
    for form in "folded", "massif", "callgrind":
        assert "grow" in work.memloupe("export", "--format", form, "-o", "/dev/stdout", check=True).stdout
    work.memloupe("report", "-o", "page.html", check=True)
    work.memloupe("merge", "small.mlp", RECORDING, "-o", "both.mlp", check=True)
    work.memloupe("symbolize", "both.mlp", check=True)
    largest = work.rows("top", "--by", "stack", recording="both.mlp")[0]
    assert script_frames(largest)[-2:] == ["grow:3", "<module>:4"]

    work.record(SYSTEM, "-S", script, "200000", flags=["--sample", "16K"], check=True)
    sampled = work.rows("top")[0]
    exact = work.rows("top", recording="both.mlp")[0]
    assert sampled["line"] == 3 and sampled["peak"] == pytest.approx(exact["peak"], rel=0.3)


def test_functions_of_one_name_are_told_apart_and_strings_are_no_files(work):
    work.write("first/__init__.py", "table = bytes(3000000)\n")
    work.write("second/__init__.py", "table = bytes(2000000)\n")
    script = work.write("app.py", "import first, second, sys\nf = lambda: bytes(1500000)\n"
                                  "g = lambda: bytes(1200000)\nkept = f(), g()\n"
                                  "import ctypes; ctypes.pythonapi.Py_IncRef(ctypes.py_object(kept))\n")
    summary = work.record(SYSTEM, "-S", "-B", "-c", "import app", check=True).stderr
    assert "memloupe owners" not in summary and "memloupe report" in summary
    assert "cannot name Python's variables" in " ".join(work.memloupe("owners").stdout.split())
    rows = work.memloupe("top", "--by=function", "-n4").stdout.splitlines()[1:5]
    assert [row.split("  ")[-1] for row in rows] == [
        "<module> (first/__init__.py:1)", "<module> (second/__init__.py:1)", "<lambda> (app.py:2)",
        "<lambda> (app.py:3)"]
    row = work.rows("top", "--by=function")[3]
    assert (row["function"], row["defined_in"], row["first_line"]) == ("<lambda>", str(script), 3)
    work.memloupe("export", "--format=pprof", "-o", "profile", check=True)
    for text in (work.memloupe("export", "--format=folded").stdout, work.run("zcat", "profile").stdout,
                 work.memloupe("diff", RECORDING, RECORDING, "--by=function", "--csv").stdout):
        assert "<module> (first/__init__.py)" in text and "<module> (second/__init__.py)" in text
    text = work.memloupe("annotate", check=True).stdout
    assert "bytes(3000000)" in text and "missing" not in text and "Python code that has no file" in text


def test_growth_names_the_line_despite_imports_and_a_slow_shutdown(work):
    (work.path / "site-packages").mkdir()
    work.write("site-packages/slow.py", "import time\ntables = []\nfor _ in range(90):\n"
                                        "    tables.append(bytes(9000))\n    time.sleep(0.01)\n")
    script = work.write("app.py", """import time, slow
class Last:
    def __del__(self, sleep=time.sleep):
        sleep(0.6)
last, cache = Last(), []
for _ in range(150):
    cache += [{"key": n} for n in range(500)]
    time.sleep(0.005)
""")
    result = work.record(SYSTEM, "-S", script, env={"PYTHONPATH": str(work.path / "site-packages")},
                         check=True)
    # What is left of the line at the end lies in a free list, which is not what made it grow.
    without_holder = r"Still growing: \S+ \(app.py:7\), by [\d.]+ \w+ a second\n"
    assert re.search(without_holder, result.stderr), result.stderr
    rows = work.rows("growth")
    assert (rows[0]["trend"], rows[0]["root"], rows[0]["owners"]) == ("growing", None, [])
    assert {script_frames(row)[-1] for row in rows} == {"<module>:7"}


def test_growth_in_a_running_script_shows_no_offsets(work):
    script = work.write("app.py", "import time\ncache = []\nwhile True:\n"
                                  "    cache.append(bytes(9000)); time.sleep(0.005)\n")
    server = work.start(MEMLOUPE, "run", "-o", RECORDING, SYSTEM, "-S", script)
    answers = (work.memloupe("ctl", str(server.pid), "leaks").stdout for _ in range(1000))
    text = next(answer for answer in answers if "app.py:4" in answer)
    assert "cannot name Python's variables" in text and "Held by" not in text


def test_code_that_is_compiled_again_adds_no_sites(work):
    sites = []
    for count in 1000, 5000:
        work.record(SYSTEM, "-S", "-c", f"for _ in range({count}): eval('[bytes(600)]')", check=True)
        sites.append(query(work, "SELECT count(*) AS count FROM sites")[0]["count"])
    assert sites[1] < sites[0] + 100


def test_an_unknown_version_gets_a_note(work):
    program = work.compile_text("""
        #include <stdlib.h>
        const unsigned long Py_Version = 0x036300f0;
        char PyCode_Type[400];
        void *PyEval_EvalCode(void) { return malloc(1); }
        int main(void) { free(PyEval_EvalCode()); }
    """, "-rdynamic", "-O0")
    result = work.record(program, flags=FAILS, check=True)
    assert notices(work) == ["unknown_python"] and "CPython 3.9 to 3.14" in " ".join(result.stderr.split())
    assert functions_of(stacks(work)[0])[:3] == ["malloc", "PyEval_EvalCode", "main"]


def test_device_memory_gets_lines(work):
    environment = {"POCL_CACHE_DIR": str(work.path / "kernels"), "OCL_ICD_VENDORS": "pocl.icd"}
    result = work.record(SYSTEM, SCRIPTS / "device.py", flags=FAILS, env=environment)
    assert result.returncode == 9, result.stderr
    assert [(row["bytes"], row["space"], script_frames(row)[0]) for row in lost(work)] == [
        (70001, "device", f"lose:{line_of('device.py', '70001')}")]
    assert {(row["function"], row["bytes"]) for row in work.rows("gpu")} == {("lose", 70001), ("use", 70002)}
