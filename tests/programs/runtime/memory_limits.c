/* Programs that live close to a limit on their address space, or that lock their memory. */
#include "scenario.h"

#include <malloc.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum { MIB = 1 << 20 };

static void *volatile list;

static void fill(int mebibytes)
{
    for (int i = 0; i < mebibytes * 256; i++) {
        void **node = malloc(4088);
        CHECK(node);
        *node = __atomic_exchange_n(&list, node, __ATOMIC_RELAXED);
    }
}

static void *churn(void *unused)
{
    for (;;)
        free(sink = malloc(100));
    return unused;
}

SCENARIO(limit_itself) { CHECK(!setrlimit(RLIMIT_AS, &(struct rlimit){ 300 * MIB, 300 * MIB })); }
SCENARIO(fill_some) { fill(150); }
SCENARIO(fill_rest) { fill(110); }
SCENARIO(map_rest) { CHECK(mmap(NULL, 110 * MIB, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED); }
SCENARIO(grow_rest) { CHECK(list = realloc(malloc(MIB), 110 * MIB)); }
SCENARIO(ask_too_much) { CHECK(!(sink = malloc(1000 * MIB))); }
SCENARIO(take_half_twice) { free(sink = malloc(140 * MIB)), free(sink = malloc(140 * MIB)); }
SCENARIO(leak) { lose(1001); }

SCENARIO(start_rest)
{
    pthread_t thread;
    pthread_attr_t attributes;
    CHECK(!pthread_attr_init(&attributes) && !pthread_attr_setstacksize(&attributes, 110 * MIB));
    CHECK(!pthread_create(&thread, &attributes, (void *(*)(void *))(void *)pause, NULL));
}

static void *allocate_and_stay(void *unused)
{
    free(sink = malloc(10));
    pause();
    return unused;
}

SCENARIO(start_many)
{
    pthread_t thread;
    pthread_attr_t attributes;
    CHECK(mallopt(M_ARENA_MAX, 1) && !pthread_attr_init(&attributes) &&
          !pthread_attr_setstacksize(&attributes, 256 << 10));
    for (int i = 0; i < 900; i++)
        CHECK(!pthread_create(&thread, &attributes, allocate_and_stay, NULL) && !usleep(200));
}

SCENARIO(keep_busy)
{
    pthread_t thread;
    CHECK(!pthread_create(&thread, NULL, churn, NULL));
}

static long status_figure(const char *name)
{
    char line[200];
    FILE *status = fopen("/proc/self/status", "r");
    while (fgets(line, sizeof line, status) && strncmp(line, name, strlen(name)))
        continue;
    fclose(status);
    return atol(line + strlen(name));
}

/* Prints the result, and then how many KiB are locked. */
SCENARIO(lock)
{
    free(sink = malloc(100));
    int result = mlockall(MCL_CURRENT | MCL_FUTURE);
    sink = malloc(MIB); /* In a part of the address space that needs a new part of the block map. */
    printf("%d %d %ld\n", result ? errno : 0, sink != NULL, status_figure("VmLck:"));
    free(sink);
    lose(1001);
}

MAIN
