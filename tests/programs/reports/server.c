/* Leaks one block, then for two seconds adds to a list without end and to a cache that fills up.
 * Then it prints its pid, and goes on so until it has input, which it echoes. Build with -O0. */
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

struct entry {
    struct entry *next;
    char data[1000];
};

struct table {
    struct entry *first;
};

struct table *sessions;
void *cache[100];

static void open_table(void)
{
    sessions = calloc(1, sizeof *sessions);
}

static void add_session(void)
{
    struct entry *entry = calloc(1, sizeof *entry);
    entry->next = sessions->first;
    sessions->first = entry;
}

static void fill_cache(int step)
{
    free(cache[step % 100]);
    cache[step % 100] = calloc(1, 4000);
}

static void lose(void)
{
    *(char *)calloc(1, 37) = 0;
}

static long milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

int main(void)
{
    lose();
    open_table();
    long start = milliseconds();
    for (int step = 0; step <= 400 || !poll(&(struct pollfd){ STDIN_FILENO, POLLIN, 0 }, 1, 0); step++) {
        add_session();
        fill_cache(step);
        if (step == 400)
            dprintf(STDOUT_FILENO, "%d\n", getpid());
        /* By the clock, so that a busy machine does not change the pace. */
        while (milliseconds() < start + 5 * step)
            usleep(1000);
    }
    for (int byte; (byte = getchar()) != EOF;)
        putchar(byte);
    return 0;
}
