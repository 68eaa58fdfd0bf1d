"""A wrong call is recorded. Under `run` it then does what it would alone; in Valgrind mode it is skipped."""
import re

import pytest

from scenarios import built, query

CALLS = {
    "twice": ("double_free", 1, 40, "Invalid free()"),
    "twice_across_threads": ("double_free", 1, 4000, "Invalid free()"),
    "interior": ("invalid_free", 1, 100, "16 bytes inside a block of size 100"),
    "global": ("invalid_free", 1, 0, "Invalid free()"),
    "resize_of_global": ("invalid_free", 1, 0, "Invalid free()"),
    "mismatched": ("mismatched_free", 100, 40, "Mismatched free()"),
    "negative_size": ("size", 1, 0, "fishy"),
}


@pytest.mark.sanitized
@pytest.mark.parametrize("scenario", CALLS)
def test_under_run(work, scenario):
    work.record_unchanged(built("runtime/bad_frees.cpp"), scenario, "go_on")
    calls = query(work, "SELECT kind, count, block_size FROM bad_calls JOIN stack_frames USING (stack)"
                        f" WHERE function = '{scenario}()'")
    assert [tuple(call.values()) for call in calls] == [CALLS[scenario][:3]]


@pytest.mark.parametrize("scenario", CALLS)
def test_in_valgrind_mode(work, scenario):
    _, count, _, wording = CALLS[scenario]
    result = work.valgrind_mode("--error-exitcode=9", built("runtime/bad_frees.cpp"), scenario, "go_on")
    assert (result.returncode, result.stdout) == (9, "went on\n")
    assert wording in result.stderr and f"ERROR SUMMARY: {count} errors from 1 contexts" in result.stderr


@pytest.mark.sanitized
@pytest.mark.parametrize("scenario, description", [
    ("literal", "in the code or data of bad_frees"),
    ("local_of_a_thread", "on thread 2's stack"),
    ("thread_local_variable", "in thread 1's thread-local data"),
    ("inside_freed", r"16 bytes inside a block of size 100 free'd\n.* free .*\n.* inside_freed"),
    ("twice_at_a_reused_address", r"size 40,000,000 free'd\n.* free .*\n.* twice_at_a_reused_address"),
])
def test_the_address_is_described(work, scenario, description):
    log = work.valgrind_mode("-q", built("runtime/bad_frees.cpp"), scenario).stderr
    assert re.search(f"Address 0x.* is .*{description}", log), log


PLUGIN_HOST = """
    #include <dlfcn.h>
    #include <stdio.h>
    void *shared;
    int main(int count, char **arguments) {
        for (int i = 1; i < count; i++) {
            void *plugin = dlopen(arguments[i], RTLD_NOW);
            puts(plugin ? ((const char *(*)(void **))dlsym(plugin, "play"))(&shared) : "refused");
        }
        return dlsym(RTLD_DEFAULT, "_Znwm") != 0;
    }
"""
PLUGINS = {
    "sloppy": """
        extern "C" const char *play(void **) {
            free(new int);
            delete new char[33];
            delete[] static_cast<char *>(malloc(7));
            try { (void)new char[1UL << 60]; } catch (const std::bad_alloc &) { return "caught"; }
            return "missed";
        }""",
    "giving": 'extern "C" const char *play(void **shared) { *shared = new int; return "gave"; }',
    "broken": 'void absent(); extern "C" const char *play(void **) { absent(); return new char; }',
    # Its delete jumps to free, and so leaves no frame.
    "replacing": """
        static int calls;
        __attribute__((noipa)) void *operator new(size_t size) { calls++; return malloc(size); }
        __attribute__((noipa)) void operator delete(void *block) noexcept { calls++; free(block); }
        extern "C" const char *play(void **shared) {
            char *volatile array = new char[9];
            delete[] array;
            operator delete(*shared);
            return calls == 3 ? "3 calls" : "fewer calls";
        }""",
}


@pytest.mark.parametrize("plugins, output, sizes", [
    ("sloppy", "caught", [4, 7, 33]),
    ("broken sloppy", "refused caught", [4, 7, 33]),
    ("replacing", "3 calls", []),
    ("giving replacing", "gave fewer calls", []),
])
def test_mismatches_in_the_plugins_of_a_c_program(work, plugins, output, sizes):
    for name in plugins.split():
        work.compile_text("#include <cstdlib>\n#include <new>\n" + PLUGINS[name], "-shared", "-fPIC", "-w",
                          "-O2" if name == "replacing" else "-O0", name=f"{name}.cpp")
    command = work.compile_text(PLUGIN_HOST, "-ldl"), *(f"./{name}" for name in plugins.split())
    result = work.record_unchanged(*command)
    assert (result.returncode, result.stdout.split()) == (0, output.split())
    calls = query(work, "SELECT kind, block_size FROM bad_calls ORDER BY block_size")
    assert [tuple(call.values()) for call in calls] == [("mismatched_free", size) for size in sizes]
    assert work.valgrind_mode("-q", *command).stderr.count("Mismatched free()") == len(sizes)


def test_a_static_library_of_the_program_may_delete_a_plugins_block(work):
    work.compile_text('extern "C" int *make() { return new int; }', "-shared", "-fPIC", name="plugin.cpp")
    work.record_unchanged(work.compile_text("""
        #include <dlfcn.h>
        int *volatile own = new int;
        int main() { delete ((int *(*)())dlsym(dlopen("./plugin", RTLD_NOW), "make"))(); }
    """, "-static-libstdc++", "-s", "-ldl", name="program.cpp"), check=True)
    assert query(work, "SELECT * FROM bad_calls") == []
