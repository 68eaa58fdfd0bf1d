"""Other ways to the allocator: glibc's copies in dlmopen's namespaces, and further entry points."""
from harness import functions_of
from scenarios import definite, lost, query, verdicts

PLUGIN = r"""#include <pthread.h>
#include <stdlib.h>
#include <string.h>
void *volatile sink, *volatile kept;
static void *churn(void *unused) {
    for (int i = 0; i < 100000; i++) {
        void *volatile block = strdup("text");
        free(realloc(block, 50 + i % 500));
    }
    return unused;
}
int start(int size) {
    pthread_key_t key;
    pthread_t threads[2];
    void *aligned;
    if (pthread_key_create(&key, NULL) || pthread_getspecific(key)) return 1;
    for (int i = 0; i < 2; i++) pthread_create(threads + i, NULL, churn, NULL);
    for (int i = 0; i < 2; i++) pthread_join(threads[i], NULL);
    if (posix_memalign(&aligned, 64, 100)) return 2;
    kept = aligned;
    sink = calloc(1, size);
    sink = NULL;
    return 0;
}"""

HOST = r"""#include <dlfcn.h>
__attribute__((noipa))
void scrub(void) { volatile long pad[2048]; for (int i = 0; i < 2048; i++) pad[i] = 0; }
int main(void) {
    for (int size = 1000; size <= 2000; size += 1000) {
        int failure = ((int (*)(int))dlsym(dlmopen(LM_ID_NEWLM, "./plugin.so", RTLD_NOW), "start"))(size);
        if (failure) return failure;
    }
    scrub();
}"""


def test_two_namespaces_with_threads(work):
    work.compile_text(PLUGIN, "-shared", "-fPIC", name="plugin.c", output="plugin.so")
    program = work.compile_text(HOST, "-D_GNU_SOURCE", "-ldl")
    assert work.record_unchanged(program).returncode == 0
    assert sum(size for _, size in verdicts(work)) == 3000
    assert verdicts(work) in (definite(1000, 2000), definite(3000))
    assert all(functions_of(row)[:3] == ["calloc", "start", "main"] for row in lost(work))
    assert query(work, "SELECT * FROM bad_calls") == []
    checked = work.valgrind_mode("--leak-check=full", program)
    assert "definitely lost: 3,000 bytes in 2 blocks" in checked.stderr and "Invalid" not in checked.stderr


def test_glibcs_other_names_are_the_same_allocator(work):
    program = work.compile_text("""#include <stdlib.h>
        void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), __libc_free(void *), *volatile sink;
        int main(void) {
            free(sink = __libc_malloc(100));
            __libc_free(sink = malloc(200));
            sink = __libc_calloc(3, 100);
            sink = NULL;
        }""")
    work.record(program, check=True)
    assert (verdicts(work), query(work, "SELECT * FROM bad_calls")) == (definite(300), [])


def test_an_allocators_sized_frees_are_frees(work):
    """jemalloc 5.3.1 has C23's two. This library stands in for it, over glibc."""
    library = work.compile_text("""#include <stddef.h>
        void *__libc_malloc(size_t), __libc_free(void *);
        void *malloc(size_t size) { return __libc_malloc(size); }
        void free(void *block) { __libc_free(block); }
        void free_sized(void *block, size_t size) { __libc_free(block); }
        void free_aligned_sized(void *block, size_t alignment, size_t size) { __libc_free(block); }""",
                                "-shared", "-fPIC", name="allocator.c", output="libjemalloc.so.2")
    program = work.compile_text("""#include <stdlib.h>
        void free_sized(void *, size_t), free_aligned_sized(void *, size_t, size_t);
        int main(void) { free_sized(malloc(100), 100); free_aligned_sized(malloc(200), 8, 200); }""", library)
    work.record(program, check=True)
    assert query(work, "SELECT allocations, live FROM processes") == [{"allocations": 2, "live": 0}]
