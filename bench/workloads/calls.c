/* Threads that do nothing but allocate and free blocks of their own.
 * Usage: calls THREADS [forever]. Prints the number of calls. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROUNDS = 100000, BLOCKS = 256, MOST_THREADS = 64 };

static int step = 1;

static void *work(void *unused)
{
    void *volatile blocks[BLOCKS];
    for (int round = 0; round < ROUNDS; round += step) {
        for (int i = 0; i < BLOCKS; i++)
            blocks[i] = malloc(16 + i % 32 * 16);
        for (int i = 0; i < BLOCKS; i++)
            free(blocks[i]);
    }
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t threads[MOST_THREADS];
    int count = argc > 1 ? atoi(argv[1]) : 1;
    step = argc <= 2;
    if (count < 1 || count > MOST_THREADS)
        return 2;
    for (int i = 0; i < count; i++)
        if (pthread_create(&threads[i], NULL, work, NULL) != 0)
            return 1;
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    printf("%ld\n", 2L * ROUNDS * BLOCKS * count);
    return 0;
}
