// Calls every allocation function 100 times with a matching release, and once more without. The blocks that
// are lost have sizes of their own, which the program prints.
#include "scenario.h"

#include <malloc.h>
#include <new>

static bool losing;

KEEP static void *use(void *block, size_t size)
{
    CHECK(block);
    memset(block, 0, size);
    if (losing)
        printf("%zu\n", size);
    return losing ? nullptr : block;
}

// Each expression finds the size in `n`, and the block in `p`.
#define PAIR(allocate, release)              \
    do {                                     \
        n += 64;                             \
        if (void *p = use((allocate), n))    \
            release;                         \
    } while (0)

static void *aligned(int (*function)(void **, size_t, size_t), size_t size)
{
    void *block = nullptr;
    return function(&block, 64, size) ? nullptr : block;
}

static const std::align_val_t wide{ 64 };

KEEP static void standard_forms()
{
    size_t n = 0;
    PAIR(malloc(n), free(p));
    PAIR(calloc(n / 8, 8), free(p));
    PAIR(realloc(sink, n), free(p));
    PAIR(reallocarray(sink, n / 8, 8), free(p));
    PAIR(memalign(64, n), free(p));
    PAIR(aligned_alloc(64, n), free(p));
    PAIR(aligned(posix_memalign, n), free(p));
    PAIR(valloc(n), free(p));
    PAIR(operator new(n), operator delete(p));
    PAIR(operator new(n), operator delete(p, n));
    PAIR(operator new(n, std::nothrow), operator delete(p, std::nothrow));
    PAIR(operator new(n, wide), operator delete(p, wide));
    PAIR(operator new(n, wide), operator delete(p, n, wide));
    PAIR(operator new(n, wide, std::nothrow), operator delete(p, wide, std::nothrow));
    PAIR(operator new[](n), operator delete[](p));
    PAIR(operator new[](n), operator delete[](p, n));
    PAIR(operator new[](n, std::nothrow), operator delete[](p, std::nothrow));
    PAIR(operator new[](n, wide), operator delete[](p, wide));
    PAIR(operator new[](n, wide), operator delete[](p, n, wide));
    PAIR(operator new[](n, wide, std::nothrow), operator delete[](p, wide, std::nothrow));
    static char text[4096];
    memset(text, 'x', sizeof text);
    PAIR(strndup(text, n - 1), free(p));
#ifndef JEMALLOC // It has none.
    n = getpagesize() - 64;
    PAIR(pvalloc(n - 1), free(p));
#endif
}

extern "C" {
void *mallocx(size_t, int), *rallocx(void *, size_t, int), dallocx(void *, int), sdallocx(void *, size_t, int);
void *tc_malloc(size_t), *tc_calloc(size_t, size_t), *tc_realloc(void *, size_t), tc_free(void *);
void *tc_new(size_t), *tc_newarray(size_t), tc_delete(void *), tc_deletearray(void *);
int tc_posix_memalign(void **, size_t, size_t);
void *mi_malloc(size_t), *mi_zalloc(size_t), *mi_mallocn(size_t, size_t), *mi_malloc_aligned(size_t, size_t);
void *mi_realloc_aligned(void *, size_t, size_t), *mi_new(size_t), mi_free(void *), mi_free_size(void *, size_t);
char *mi_strndup(const char *, size_t);
}

KEEP static void extensions()
{
    size_t n = 4096;
#if defined(JEMALLOC)
    PAIR(mallocx(n, 0), free(p));
    PAIR(malloc(n), dallocx(p, 0));
    PAIR(mallocx(n, 0), sdallocx(p, n, 0));
#elif defined(TCMALLOC)
    PAIR(tc_malloc(n), free(p));
    PAIR(malloc(n), tc_free(p));
    PAIR(tc_calloc(1, n), tc_free(p));
    PAIR(tc_realloc(nullptr, n), tc_free(p));
    PAIR(aligned(tc_posix_memalign, n), free(p));
    PAIR(tc_new(n), operator delete(p));
    PAIR(operator new(n), tc_delete(p));
    PAIR(tc_newarray(n), tc_deletearray(p));
#elif defined(MIMALLOC)
    static char text[8192];
    memset(text, 'x', sizeof text);
    PAIR(mi_malloc(n), free(p));
    PAIR(malloc(n), mi_free(p));
    PAIR(mi_zalloc(n), mi_free_size(p, n));
    PAIR(mi_mallocn(n / 8, 8), free(p));
    PAIR(mi_malloc_aligned(n, 64), free(p));
    PAIR(mi_realloc_aligned(nullptr, n, 64), free(p));
    PAIR(mi_strndup(text, n - 1), free(p));
    PAIR(mi_new(n), mi_free(p));
#endif
    (void)n;
}

KEEP static void every_form()
{
    standard_forms();
    extensions();
}

// Four allocations, of which the last lives on.
KEEP static void resize()
{
    static void *volatile block;
    block = realloc(realloc(malloc(10), 5000), 20);
#if defined(JEMALLOC)
    block = rallocx(block, 300000, 0);
#elif defined(MIMALLOC)
    block = mi_realloc_aligned(block, 300000, 64);
#else
    block = realloc(block, 300000);
#endif
}

int main()
{
    static char buffer[4096];
    setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
    resize();
    for (int round = 0; round <= 100; round++) {
        losing = round == 100;
        every_form();
    }
    scrub();
}
