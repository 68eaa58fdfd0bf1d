/* Uses every call of memloupe.h, in the common subset of C89 and C++. */
#include <memloupe.h>

#include <stdio.h>
#include <stdlib.h>

static void *volatile sink;

static void drop_blocks(void)
{
    static char pool[64];
    sink = malloc(2002);
    memloupe_ignore(sink);
    sink = malloc(1001);
    sink = NULL;
    memloupe_pool_alloc(pool, pool, 16);
    memloupe_pool_alloc(pool, pool + 16, 16);
    memloupe_pool_free(pool, pool);
    memloupe_pool_free_all(pool);
}

static void scrub(void)
{
    volatile long pad[2048];
    int i;
    for (i = 0; i < 2048; i++)
        pad[i] = 0;
    (void)pad[0];
}

int main(void)
{
    void (*volatile step)(void) = drop_blocks;
    int running;
    errno = EDOM;
    running = memloupe_is_running();
    step();
    step = scrub;
    step();
    printf("%d", errno == EDOM);
    printf(" %d %d\n", running, memloupe_check_leaks());
    return 0;
}
