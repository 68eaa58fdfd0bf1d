/* Uses each allocation function, directly and through libc, and leaves blocks of every kind. */
#define _GNU_SOURCE
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *volatile sink;
static void *volatile kept;
static char *volatile middle;

static void use(void *block, int leak)
{
    sink = block;
    if (!leak)
        free(sink);
    sink = NULL;
}

__attribute__((noinline)) static void allocate(int leak)
{
    void *aligned = NULL;
    char *text = NULL;
    use(malloc(101), leak);
    use(malloc(0), leak);
    use(calloc(7, 29), leak);
    use(realloc(sink, 307), leak);
    sink = malloc(11);
    use(realloc(sink, 40009), leak);
    use(reallocarray(sink, 3, 167), leak);
    use(memalign(64, 601), leak);
    use(aligned_alloc(128, 768), leak);
    use(valloc(809), leak);
    use(malloc(1000003), leak);
    use(strdup("a string that libc copies"), leak);
    if (posix_memalign(&aligned, 256, 907) == 0)
        use(aligned, leak);
    if (asprintf(&text, "%300d", leak) > 0)
        use(text, leak);
}

__attribute__((noinline)) static void build_lists(void)
{
    for (int list = 0; list < 3; list++) {
        void **head = NULL;
        for (int i = 0; i < 50; i++) {
            void **node = calloc(1, 41 + list);
            *(void *volatile *)node = head;
            head = node;
        }
        if (list == 0)
            kept = head;
        if (list == 1)
            middle = (char *)head + 19;
    }
}

/* Stale pointers on the stack would make verdicts a matter of luck. */
__attribute__((noinline)) static void scrub_stack(void)
{
    volatile char pad[16384];
    for (size_t i = 0; i < sizeof pad; i++)
        pad[i] = 0;
}

int main(void)
{
    allocate(1);
    build_lists();
    for (int i = 0; i < 20; i++)
        allocate(0);
    scrub_stack();
    puts("done");
    return 0;
}
