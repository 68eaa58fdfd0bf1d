/* Heaps with a shape in time; the argument names one. Build with -O0. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void **list;
void *tables[20];
void *volatile spike;

static void add_node(void)
{
    void **node = malloc(100);
    *node = list;
    list = node;
}

static void parse(int depth, unsigned path)
{
    if (!depth)
        add_node();
    else if (path & 1)
        parse(depth - 1, path >> 1);
    else
        parse(depth - 1, path / 2);
}

static void make_table(int count)
{
    tables[count] = malloc(4 << 20);
    if (count)
        make_table(count - 1);
}

/* One line grows through 1,024 stacks beside twenty larger ones, and then the load stops. */
static void many_stacks(void)
{
    make_table(19);
    for (unsigned i = 0; i < 10000; i++) {
        parse(10, i);
        if (i % 10 == 0)
            usleep(1000);
    }
    sleep(1);
}

static void spikes(void)
{
    for (size_t i = 0; i < 5; i++) {
        usleep(200000);
        spike = malloc((100 + i) << 20);
        free(spike);
    }
    usleep(50000);
}

static void until_input(void)
{
    for (int i = 0; i < 1000; i++)
        add_node();
    getchar();
}

int main(int count, char **words)
{
    const char *shape = words[count - 1];
    if (strcmp(shape, "many_stacks") == 0)
        many_stacks();
    else if (strcmp(shape, "spikes") == 0)
        spikes();
    else
        until_input();
    return 0;
}
