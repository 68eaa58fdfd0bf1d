"""Which type a block is given: by each compiler's code, through each form of debug information."""
import random
import re

import pytest

from gpu_programs import gpu_rows, linking_to, standin
from harness import PROGRAMS, functions_of
from scenarios import query
from type_cases import CASES, assert_types, types_by_line

C_CASES = sorted(path.name for path in CASES.glob("*.c"))
CXX_CASES = sorted(path.name for path in CASES.glob("*.cpp"))
WORD_INDEX = CASES / "word-index.c"


def heap_by_type(work):
    return {row["type"]: row["allocated"] for row in work.rows("top", "--by", "type")}


@pytest.mark.parametrize("flags", ["gcc -O0", "gcc -O2 -gdwarf-4", "gcc -O1 -no-pie", "clang -O0 -gdwarf-4",
                                   "clang -O2"])
@pytest.mark.parametrize("case", C_CASES)
def test_c(work, case, flags):
    compiler, *options = flags.split()
    work.record(work.compile(CASES / case, *options, compiler=compiler), check=True)
    assert_types(work, CASES / case, most_unknown=0)


@pytest.mark.parametrize("flags", ["g++ -O2", "clang++ -O0"])
@pytest.mark.parametrize("case", CXX_CASES)
def test_cxx(work, case, flags):
    compiler, *options = flags.split()
    work.record(work.compile(CASES / case, "-std=c++17", *options, compiler=compiler), check=True)
    assert_types(work, CASES / case)


@pytest.mark.parametrize("level", ["0", "2"])
def test_rust(work, level):
    source = PROGRAMS / "types" / "collections.rs"
    work.run("rustc", "-g", "-C", f"opt-level={level}", source, check=True)
    work.record("./collections", check=True)
    assert_types(work, source)


@pytest.mark.parametrize("flags", ["-gsplit-dwarf", "-fno-plt -fcf-protection",
                                   "-gdwarf-4 -fdebug-types-section"])
def test_other_forms_of_code_and_dwarf(work, flags):
    work.record(work.compile(WORD_INDEX, "-O2", *flags.split()), check=True)
    assert_types(work, WORD_INDEX, most_unknown=0)


def test_link_time_optimisation(work):
    source = CASES / "wrappers-and-pools.c"
    work.record(work.compile(source, "-O2", "-flto"), check=True)
    assert_types(work, source, most_unknown=2)


def test_separate_debug_file_with_dwz(work):
    program = work.compile(WORD_INDEX, "-O2")
    work.compile(WORD_INDEX, "-O0", output="twin")
    work.run("dwz", "-m", work.path / "common.debug", program, "twin", check=True)
    work.run("objcopy", "--only-keep-debug", "--compress-debug-sections", program, "program.debug",
             check=True)
    work.run("objcopy", "--strip-all", "--add-gnu-debuglink=program.debug", program, check=True)
    work.record(program, check=True)
    assert_types(work, WORD_INDEX, most_unknown=0)


def test_cached_answers_give_the_same_types_and_layouts(work):
    source = CASES / "scene-objects.cpp"
    program = work.compile(source, "-gz")
    answers = []
    for _ in range(2):
        work.record(program, env={"MEMLOUPE_CACHE_DIR": str(work.path / "cache")}, check=True)
        answers.append((types_by_line(work, source), work.rows("type", "Camera")))
    build_id = query(work, "SELECT build_id FROM modules WHERE is_program")[0]["build_id"]
    assert list(work.path.glob(f"cache/{build_id}.*"))
    assert answers[0] == answers[1]
    assert_types(work, source)


@pytest.mark.parametrize("flags", ["-pie", "-no-pie"])
def test_stripped_program_has_the_types_of_its_vtables(work, flags):
    work.record(work.compile_text("""
        namespace zoo { struct Animal { virtual ~Animal() {} long age = 0; }; }
        struct Dog : zoo::Animal { long tricks = 0; };
        template <class T> struct Cage : zoo::Animal { T items[4]; };
        struct Plain { const char *name = "_ZTI5Plain"; long age = 0; };
        void *volatile kept[4];
        int main() {
            kept[0] = new Dog, kept[1] = new Cage<int>, kept[2] = new Plain, kept[3] = new zoo::Animal[3];
        }
        """, "-s", flags, name="program.cpp"), check=True)
    typed = {name: size for name, size in heap_by_type(work).items() if name}
    assert typed == {"Dog": 24, "Cage<int>": 32}


def test_declared_type_is_found_in_another_unit(work):
    other = work.write("other.c", "struct hidden { long a, b, c; } instance; unsigned long size = 24;")
    work.record(work.compile_text("""
        #include <stdlib.h>
        extern unsigned long size;
        struct hidden *volatile kept;
        int main(void) { kept = malloc(size); }
        """, other), check=True)
    assert heap_by_type(work) == {"hidden": 24}


def test_class_that_only_a_library_describes(work):
    declaration = "struct Widget { Widget(); virtual ~Widget(); long width; };"
    library = work.compile_text(declaration + "Widget::Widget() {} Widget::~Widget() {}", "-shared", "-fPIC",
                                "-s", name="widget.cpp", output="libwidget.so")
    work.record(work.compile_text(declaration + """
        Widget *volatile kept;
        int main() { kept = new Widget; delete kept; }
        """, library, name="program.cpp"), check=True)
    assert heap_by_type(work)["Widget"] == 16


def test_wrapper_in_a_stripped_library(work):
    library = work.compile_text("""
        #include <stdlib.h>
        void *must_allocate(size_t size) { void *p = malloc(size); if (!p) abort(); return p; }
        """, "-O2", "-shared", "-fPIC", "-s", name="wrap.c", output="libwrap.so")
    work.record(work.compile_text("""
        void *must_allocate(unsigned long size);
        struct item { int a, b, c; } *volatile kept;
        int main(void) { kept = must_allocate(sizeof *kept); }
        """, library), check=True)
    assert heap_by_type(work) == {"item": 12}


def test_device_memory_has_the_type_of_its_pointer(work):
    driver = linking_to(standin("-Wl,-Bsymbolic"))
    runtime = work.compile_text("""
        int cuMemAlloc_v2(void **out, unsigned long size);
        static int call_driver(unsigned long size, void **out) { return cuMemAlloc_v2(out, size); }
        int cudaMalloc(void **out, unsigned long size) { return call_driver(size, out); }
        """, "-O0", "-shared", "-fPIC", "-s", *driver, name="runtime.c", output="libruntime.so")
    work.record(work.compile_text("""
        int cuInit(unsigned), cuCtxCreate_v2(void **, unsigned, int);
        int cudaMalloc(void **, unsigned long), cuMemAlloc_v2(void **, unsigned long);
        int main(void)
        {
            void *context;
            float *weights;
            struct particle { float x, y, z; } *particles;
            return cuInit(0) || cuCtxCreate_v2(&context, 0, 0) || cudaMalloc((void **)&weights, 400) ||
                   cuMemAlloc_v2((void **)&particles, 120);
        }
        """, runtime, *driver), check=True)
    assert {row["bytes"]: row["type"] for row in gpu_rows(work)} == {400: "float[]", 120: "particle[]"}


def test_damaged_dwarf_does_not_stop_the_recording(work):
    program = work.compile(CASES / "wrappers-and-pools.c", "-O2")
    headers = work.run("readelf", "-SW", program, check=True).stdout
    sections = [(int(start, 16), int(size, 16)) for start, size in
                re.findall(r"\.debug_(?:info|abbrev|loclists|rnglists) +PROGBITS +\w+ (\w+) (\w+)", headers)]
    intact = program.read_bytes()
    for seed in range(24):
        image, chance = bytearray(intact), random.Random(seed)
        start, size = sections[seed % len(sections)]
        for _ in range(size // 100 + 1):
            image[start + chance.randrange(size)] = chance.randrange(256)
        program.write_bytes(image)
        work.record(program, timeout=30, check=True)
        assert work.rows("top", "--by", "type")


TAIL_CALLS = """
    #include <stdlib.h>
    #define NOINLINE __attribute__((noinline))
    struct item { long a, b, c; };
    NOINLINE void *inner(size_t size) { return malloc(size + 1 - 1); }
    NOINLINE struct item *outer(void) { return inner(sizeof(struct item)); }
    NOINLINE void *left(size_t size) { return calloc(size, 1); }
    NOINLINE void *right(size_t size) { return calloc(2, size); }
    NOINLINE void *either(size_t size) { if (size & 1) return left(size); return right(size); }
    """
TAIL_CALLER = """
    void *outer(void), *either(unsigned long);
    void *volatile kept;
    int main(int count, char **words) { kept = outer(); kept = either(76 + count); kept = 0; return !words; }
    """


def stacks_by_size(work):
    rows = work.rows("top", "--by", "stack")
    return {row["allocated"]: functions_of(row)[:functions_of(row).index("main")] for row in rows}


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_tail_calls_are_put_back_only_when_certain(work, compiler):
    caller = work.write("caller.c", TAIL_CALLER)
    work.record(work.compile_text(TAIL_CALLS, caller, "-O2", compiler=compiler), check=True)
    assert stacks_by_size(work) == {24: ["malloc", "inner", "outer"], 77: ["calloc"]}
    assert heap_by_type(work) == {"item": 24, None: 77}


def test_tail_calls_in_a_library(work):
    start = "__attribute__((constructor)) void start(void) { free(outer()); }"
    library = work.compile_text(TAIL_CALLS + start, "-O2", "-shared", "-fPIC", "-fno-builtin",
                                output="libtail.so")
    work.record(work.compile_text(TAIL_CALLER, library, name="caller.c"), check=True)
    stacks = [functions_of(row)[:4] for row in work.rows("top", "--by", "stack")]
    assert ["malloc", "inner", "outer", "main"] in stacks


def test_suppressions_see_the_stack_that_valgrind_would(work):
    program = work.compile_text(TAIL_CALLS, work.write("caller.c", TAIL_CALLER), "-O2")
    rules = work.write("rules.supp", "{\n tail\n Memcheck:Leak\n fun:malloc\n fun:main\n}\n")
    work.record(program, check=True)
    leaks = work.rows("leaks", "--suppressions", rules)
    assert [row["bytes"] for row in leaks if row["hidden_by"] == "tail"] == [24]
    log = work.valgrind_mode("--leak-check=full", program).stderr
    assert "main" in log and "inner" not in log
