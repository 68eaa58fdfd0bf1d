/* Resident memory of every kind, in amounts that are easy to tell apart. */
#include "scenario.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>

enum { MIB = 1 << 20, NODES = 64000 };

static void *kept[NODES];

KEEP static char *map_filled(size_t size)
{
    char *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(start != MAP_FAILED);
    return memset(start, 1, size);
}

KEEP static void *filled(size_t size)
{
    return memset(malloc(size), 1, size);
}

SCENARIO(small_pages)
{
    CHECK(prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0) == 0);
}

SCENARIO(holed)
{
    char *start = map_filled(8 * MIB);
    CHECK(munmap(start + 2 * MIB, 3 * MIB) == 0 && munmap(start, MIB) == 0);
    CHECK(munmap(start + 7 * MIB + 1, MIB) != 0);
}

SCENARIO(grown)
{
    CHECK(mremap(map_filled(MIB), MIB, 6 * MIB, MREMAP_MAYMOVE) != MAP_FAILED);
}

SCENARIO(returned)
{
    for (int i = 0; i < 10; i++)
        CHECK(munmap(map_filled(MIB), MIB) == 0);
}

SCENARIO(own_break)
{
    char *start = sbrk(3 * MIB);
    memset(start, 1, 3 * MIB);
    CHECK(brk(start + 2 * MIB) == 0);
}

SCENARIO(reserved)
{
    kept[0] = memset(malloc(50 * MIB), 1, 2 * MIB);
}

SCENARIO(reserved_and_freed)
{
    free(sink = calloc(30, MIB));
    free(filled(20 * MIB));
}

KEEP static void *survivor(void)
{
    return sink = filled(200);
}

SCENARIO(fragments)
{
    for (int i = 1; i < NODES; i++)
        kept[i] = i % 64 ? filled(200) : survivor();
    for (int i = 1; i < NODES; i++)
        if (i % 64)
            free(kept[i]);
}

static void *descend(void *barrier)
{
    volatile char frame[3 * MIB];
    for (size_t i = 0; i < sizeof frame; i += 1024)
        frame[i] = 1;
    pthread_barrier_wait(barrier);
    pause();
    return NULL;
}

SCENARIO(deep_thread)
{
    static pthread_barrier_t barrier;
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 8 * MIB);
    pthread_barrier_init(&barrier, NULL, 2);
    CHECK(pthread_create(&thread, &attributes, descend, &barrier) == 0);
    pthread_barrier_wait(&barrier);
}

SCENARIO(own_count)
{
    char line[200];
    FILE *file = fopen("/proc/self/smaps_rollup", "r");
    while (fgets(line, sizeof line, file))
        if (strncmp(line, "Rss:", 4) == 0)
            printf("%ld\n", atol(line + 4) * 1024);
}

MAIN
