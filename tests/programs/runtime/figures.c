/* Programs whose figures can be worked out by hand. They print nothing, so libc allocates nothing. */
#include "scenario.h"

#include <pthread.h>
#include <stdatomic.h>

enum { MESSAGES = 300000, QUEUE = 1000, MESSAGE_SIZE = 1000 };

static void *volatile early[10], *volatile kept[10];

KEEP static void allocate_early(void)
{
    for (int i = 0; i < 10; i++)
        early[i] = malloc(1000);
}

KEEP static void allocate_temporaries(void)
{
    for (int i = 0; i < 500; i++)
        free(sink = malloc(100));
}

KEEP static void allocate_late(void)
{
    for (int i = 0; i < 10; i++)
        kept[i] = malloc(700);
}

SCENARIO(rise_and_fall)
{
    allocate_early();
    allocate_temporaries();
    for (int i = 0; i < 8; i++)
        free(early[i]);
    allocate_late();
}

static void *_Atomic queue[QUEUE];
static pthread_barrier_t turn;

/* The two sides take turns at the start, which fixes the true peak at one full queue. */
KEEP static void *produce(void *unused)
{
    for (int i = 0; i < MESSAGES; i++) {
        if (i % QUEUE == 0)
            pthread_barrier_wait(&turn);
        queue[i % QUEUE] = malloc(MESSAGE_SIZE);
        if (i % QUEUE == QUEUE - 1)
            pthread_barrier_wait(&turn);
    }
    return unused;
}

SCENARIO(producer_and_consumer)
{
    pthread_t producer;
    pthread_barrier_init(&turn, NULL, 2);
    CHECK(pthread_create(&producer, NULL, produce, NULL) == 0);
    for (int round = 0; round < MESSAGES / QUEUE; round++) {
        pthread_barrier_wait(&turn);
        pthread_barrier_wait(&turn);
        for (int i = 0; i < QUEUE; i++)
            free(atomic_exchange(&queue[i], NULL));
    }
    pthread_join(producer, NULL);
}

KEEP static void *swap_blocks(void *unused)
{
    for (int i = 0; i < MESSAGES; i++)
        free(atomic_exchange(&queue[i % QUEUE], malloc(MESSAGE_SIZE)));
    return unused;
}

SCENARIO(mutual_frees)
{
    pthread_t threads[3];
    for (int i = 0; i < 3; i++)
        CHECK(pthread_create(&threads[i], NULL, swap_blocks, NULL) == 0);
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
}

KEEP static void *live_briefly(void *inherited)
{
    free(inherited);
    lose(8);
    return malloc(100);
}

SCENARIO(many_threads)
{
    void *block = NULL;
    for (int i = 0; i < 5000; i++) {
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, live_briefly, block) == 0 && pthread_join(thread, &block) == 0);
    }
    free(block);
}

KEEP static void descend(int depth)
{
    if (depth)
        descend(depth - 1);
    else
        for (int i = 0; i < 50; i++)
            lose(20);
    sink = NULL;
}

SCENARIO(deep_stack)
{
    descend(6000);
    lose(1001);
}

SCENARIO(huge_blocks)
{
    char *block = malloc((5UL << 30) + 1);
    if (!block)
        _exit(77);
    kept[0] = block;
    *(void **)(block + (9UL << 29)) = malloc(7001);
    block = NULL;
    sink = malloc((4UL << 30) + 2);
    sink = NULL;
    scrub();
}

SCENARIO(slow_growth)
{
    for (int i = 0; i < 600; i++) {
        void **link = malloc(1000);
        *link = kept[0];
        kept[0] = link;
        usleep(10000);
    }
}

MAIN
