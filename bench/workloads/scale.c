/* `scale WHAT COUNT` takes one quantity to an extreme, and loses one block of 77 bytes. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEEP __attribute__((noipa))

void *volatile kept;
static pthread_barrier_t all_started;

static void *work(void *unused)
{
    pthread_barrier_wait(&all_started);
    for (int i = 0; i < 1000; i++) {
        void *volatile block = malloc(i);
        free(block);
    }
    return unused;
}

static void threads(long count)
{
    pthread_t *started = calloc(count, sizeof *started);
    pthread_barrier_init(&all_started, NULL, count);
    for (long i = 0; i < count; i++)
        if (pthread_create(&started[i], NULL, work, NULL) != 0)
            exit(1);
    for (long i = 0; i < count; i++)
        pthread_join(started[i], NULL);
    free(started);
}

static void children(long count)
{
    for (long i = 0; i < count; i++) {
        if (fork() == 0) {
            kept = malloc(10);
            _exit(0);
        }
        wait(NULL);
    }
}

KEEP static void blocks(long count)
{
    for (long i = 0; i < count; i++) {
        void **block = malloc(sizeof *block);
        *block = kept;
        kept = block;
    }
}

KEEP static int recursion(long depth)
{
    volatile int result = depth ? recursion(depth - 1) : 0;
    blocks(1);
    return result;
}

/* Each bit of the path chooses one of two calls. */
KEEP static int descend(long path)
{
    volatile int result = 0;
    if (path == 1)
        blocks(1);
    else if (path % 2)
        result = descend(path / 2) + 1;
    else
        result = descend(path / 2) * 3;
    return result;
}

static void stacks(long count)
{
    for (long path = count; path < 2 * count; path++)
        descend(path);
}

KEEP static void lose(void)
{
    void *volatile block = malloc(77);
    block = NULL;
    (void)block;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    long count = atol(argv[2]);
    if (!strcmp(argv[1], "threads"))
        threads(count);
    else if (!strcmp(argv[1], "children"))
        children(count);
    else if (!strcmp(argv[1], "blocks"))
        blocks(count);
    else if (!strcmp(argv[1], "recursion"))
        recursion(count);
    else if (!strcmp(argv[1], "stacks"))
        stacks(count);
    else
        kept = memset(malloc(count), 1, count);
    lose();
}
