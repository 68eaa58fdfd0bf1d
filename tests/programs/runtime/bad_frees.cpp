// Each scenario makes one wrong call.
#include "scenario.h"

#include <pthread.h>

static char *volatile block;

SCENARIO(twice)
{
    block = (char *)malloc(40);
    free(block);
    free(block);
}

static void *free_block(void *)
{
    free(block);
    return nullptr;
}

SCENARIO(twice_across_threads)
{
    block = (char *)malloc(4000);
    sink = malloc(4000);
    pthread_t thread;
    CHECK(pthread_create(&thread, nullptr, free_block, nullptr) == 0 && pthread_join(thread, nullptr) == 0);
    free(block);
}

SCENARIO(interior)
{
    sink = calloc(1, 100);
    free(block = (char *)sink + 16);
}

SCENARIO(global)
{
    alignas(16) static char array[100];
    free(block = array + 32);
}

SCENARIO(resize_of_global)
{
    alignas(16) static char array[100];
    CHECK(!realloc(block = array + 32, 200));
}

SCENARIO(mismatched)
{
    for (int i = 0; i < 100; i++)
        free(block = new char[40]);
}

SCENARIO(negative_size)
{
    volatile long size = -8;
    CHECK(!(sink = malloc(size)));
    /* Too much, but not negative. */
    volatile size_t half = (size_t)1 << 62;
    CHECK(!(sink = calloc(half, 2)) && !(sink = calloc(half, 8)));
}

SCENARIO(literal) { free(block = (char *)"text"); }

static void *free_local(void *)
{
    char local[16];
    free(block = local);
    return nullptr;
}

SCENARIO(local_of_a_thread)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, nullptr, free_local, nullptr) == 0 && pthread_join(thread, nullptr) == 0);
}

SCENARIO(thread_local_variable) { free(block = (char *)&sink); }

SCENARIO(inside_freed)
{
    free(block = (char *)malloc(100));
    free(block + 16);
}

// Too large for the heap, so each is mapped where the last one was.
KEEP static void use_large_block() { free(block = (char *)malloc(40000000)); }

SCENARIO(twice_at_a_reused_address)
{
    for (int i = 0; i < 3; i++)
        use_large_block();
    free(block = (char *)malloc(40000000));
    free(block);
}

SCENARIO(go_on) { say("went on"); }

MAIN
