/* Phases, resets and pauses; named types; blocks of known sizes and lifetimes. */
#include "scenario.h"

#include <memloupe.h>
#include <pthread.h>
#include <sys/prctl.h>

static void *kept[4096];
static int kept_count;

KEEP static void keep(int count, size_t size)
{
    while (count--)
        kept[kept_count++] = malloc(size);
}

KEEP static void free_kept(int first, int end)
{
    for (int i = first; i < end; i++) {
        free(kept[i]);
        kept[i] = NULL;
    }
}

/* One stack serves every phase, often enough to get a route. */
SCENARIO(phases)
{
    static const char *const names[] = { "load", "solve", "load", "report" };
    for (volatile int i = 0; i < 5; i++) {
        keep(100, 10 + i);
        if (i < 4)
            memloupe_mark(names[i]);
    }
}

/* The warm-up is far larger than what follows, and is freed after the reset. */
SCENARIO(reset)
{
    keep(1000, 1000);
    void **holder = kept[999];
    lose(1001);
    memloupe_reset();
    free_kept(0, 999);
    *holder = malloc(77);
    keep(100, 50);
    free_kept(1000, 1100);
    lose(1003);
}

/* The warm-up stays, so every sample of the heap is far above the peak of the window. */
SCENARIO(warm_cache)
{
    keep(10, 100000);
    memloupe_reset();
    keep(10, 100);
}

SCENARIO(mixed_sizes)
{
    for (volatile int i = 0; i < 40; i++)
        lose(i ? 16 : 64000);
}

SCENARIO(paused)
{
    keep(10, 100);
    memloupe_pause();
    keep(100, 10000);
    lose(1001);
    free_kept(0, 5);
    memloupe_resume();
    free_kept(10, 110);
    keep(1, 200);
}

static void *work(void *name)
{
    prctl(PR_SET_NAME, name);
    for (int i = 0; i < 20000; i++)
        free(sink = malloc(strlen(name)));
    return NULL;
}

SCENARIO(threads)
{
    pthread_t first, second;
    memloupe_mark("threads");
    CHECK(pthread_create(&first, NULL, work, "reader") == 0 && pthread_create(&second, NULL, work, "compressor") == 0);
    CHECK(pthread_join(first, NULL) == 0 && pthread_join(second, NULL) == 0);
}

SCENARIO(child)
{
    memloupe_mark("serving");
    pid_t pid = fork();
    if (!pid) {
        keep(3, 33);
        _exit(0);
    }
    CHECK(status_of(pid) == 0);
}

SCENARIO(many_phases)
{
    for (int i = 0; i < 5000; i++) {
        char name[16];
        snprintf(name, sizeof name, "frame %d", i);
        memloupe_mark(name);
        free(sink = malloc(24));
    }
}

/* Allocates as many bytes as each line of input says. */
SCENARIO(serve)
{
    char line[32];
    setvbuf(stdin, NULL, _IONBF, 0);
    setvbuf(stdout, NULL, _IONBF, 0);
    do
        printf("%d\n", getpid());
    while (fgets(line, sizeof line, stdin) && (keep(50, (size_t)atoi(line)), 1));
}

static void *rename_blocks(void *unused)
{
    for (int i = 0; i < 3; i++)
        memloupe_name_type(kept[i], "edge");
    return unused;
}

SCENARIO(named)
{
    static char arena[256];
    keep(10, 48);
    for (int i = 3; i < 9; i++)
        memloupe_name_type(kept[i], "vertex");
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, rename_blocks, NULL) == 0 && pthread_join(thread, NULL) == 0);
    free_kept(2, 5);
    kept[8] = NULL;
    memloupe_pool_alloc(arena, arena + 32, 20);
    memloupe_name_type(arena + 32, "token");
    memloupe_pool_free_all(arena);
    memloupe_name_type(arena, "no block");
    memloupe_name_type(NULL, "nothing");
    memloupe_name_type(kept[9], NULL);
    scrub();
}

SCENARIO(lifetimes)
{
    for (volatile int round = 0; round < 3; round++)
        keep(10 * (round + 1), (size_t[]){ 64, 65, 5000 }[round]);
    usleep(110 * 1000);
    free_kept(0, 25);
}

SCENARIO(resize)
{
    sink = malloc(111);
    sink = realloc(sink, 222222);
    free(sink);
}

MAIN
