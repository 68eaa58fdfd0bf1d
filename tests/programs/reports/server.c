/* Leaks one block, then for two seconds adds to a list without end and to a cache that fills up.
 * Then it prints its pid, and echoes its input. Build with -O0. */
#include <stdio.h>
#include <stdlib.h>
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

int main(void)
{
    lose();
    open_table();
    for (int step = 0; step < 400; step++) {
        add_session();
        fill_cache(step);
        usleep(5000);
    }
    printf("%d\n", getpid());
    fflush(stdout);
    for (int byte; (byte = getchar()) != EOF;)
        putchar(byte);
    return 0;
}
