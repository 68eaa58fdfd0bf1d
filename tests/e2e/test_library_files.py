"""A library has names even if no path leads to it any more, or none that memloupe can follow."""
import pytest

from harness import functions_of
from scenarios import lost

PLUGIN = """#include <stdlib.h>
    void *volatile sink;
    __attribute__((noipa)) static void WORKER(void) { sink = malloc(4242); sink = 0; }
    void serve(void) { WORKER(); WORKER(); sink = 0; }"""

# Loads each argument from a memory file of one name, so that each takes the last one's place.
LOADER = """#include <dlfcn.h>
    #include <fcntl.h>
    #include <stdio.h>
    #include <stdlib.h>
    #include <sys/mman.h>
    #include <sys/sendfile.h>
    #include <sys/wait.h>
    #include <unistd.h>
    int main(int count, char **words) {
        for (int i = 1; i < count; i++) {
            char path[64];
            int file = memfd_create("plugin", 0);
            sendfile(file, open(words[i], O_RDONLY), NULL, 1 << 20);
            sprintf(path, "/proc/self/fd/%d", file);
            void *library = dlopen(path, RTLD_NOW);
            close(file);
            if (!IN_CHILD || !fork()) {
                ((void (*)(void))dlsym(library, "serve"))();
                if (IN_CHILD) exit(0);
            }
            wait(NULL);
            dlclose(library);
        }
    }"""


def plugin(work, worker, *flags):
    return work.compile_text(PLUGIN, "-shared", "-fPIC", f"-DWORKER={worker}", *flags, name="plugin.c",
                             output=f"lib{worker}.so")


def workers(work):
    return {functions_of(row)[1] for row in lost(work) if row["bytes"] % 4242 == 0}


@pytest.mark.parametrize("in_child", [0, 1], ids=["itself", "forked"])
@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_memory_files_that_take_turns_at_one_address(work, build_id, in_child):
    plugins = [plugin(work, name, f"-Wl,--build-id={build_id}") for name in ("first", "second")]
    work.record(work.compile_text(LOADER, "-D_GNU_SOURCE", f"-DIN_CHILD={in_child}", "-ldl"), *plugins)
    assert workers(work) == {"first", "second"}


def test_a_library_in_another_mount_namespace(work):
    enter = ("unshare", "--map-root-user", "--mount")
    if work.run(*enter, "true").returncode:
        pytest.skip("needs the privilege to make namespaces")
    plugin(work, "boxed")
    work.compile_text("void serve(void); int main(void) { serve(); }", "-L.", "-lboxed", "-Wl,-rpath,$ORIGIN")
    work.record(*enter, "sh", "-c",
                "mkdir box && mount -t tmpfs none box && cp program libboxed.so box && exec box/program")
    assert workers(work) == {"boxed"}
