/* Runs whose recordings outgrow memory: `large_run WHAT COUNT`. Build with -O0. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

void *volatile kept;

static void lose(size_t size)
{
    kept = malloc(size);
    kept = NULL;
}

/* Of the stacks, every seventh keeps its block, and the others free one block or three. */
static void allocate(unsigned number)
{
    for (unsigned i = 0; i <= number % 2 * 2; i++) {
        void **block = malloc(8 + number % 100);
        if (number % 7 == 0 && i == 0) {
            *block = kept;
            kept = block;
        } else {
            free(block);
        }
    }
}

static void descend(unsigned path, unsigned number)
{
    if (path == 1)
        allocate(number);
    else if (path & 1)
        descend(path >> 1, number);
    else
        descend(path / 2, number);
}

static void serve(unsigned count)
{
    lose(1000);
    for (unsigned i = 0; i < count; i++) {
        if (fork() == 0) {
            lose(10);
            _exit(0);
        }
        wait(NULL);
    }
}

int main(int count, char **words)
{
    unsigned wanted = (unsigned)atoi(words[2]);
    /* Its first line of input is the signal to begin. */
    if (count > 3)
        getchar();
    if (strcmp(words[1], "children") == 0)
        serve(wanted);
    else
        for (unsigned i = 0; i < wanted; i++)
            descend(wanted + i, i);
    return write(1, "done\n", 5) != 5;
}
