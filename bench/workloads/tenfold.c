/* `tenfold WHAT COUNT` prints the seconds that one step takes in a process with COUNT blocks, stacks or mappings.
 * For the first two, the step is a child that keeps a block, hangs one on its parent's list and loses one. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noipa))

enum { CHILDREN = 40, REMAPPINGS = 20000, PAGE = 4096 };

struct node {
    struct node *next;
    void *volatile payload;
};

struct node *list;
void *volatile kept;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

KEEP static void add_node(void)
{
    struct node *node = calloc(1, sizeof *node);
    node->next = list;
    list = node;
}

/* Each bit of the path chooses one of two calls. */
KEEP static int descend(long path)
{
    volatile int result = 0;
    if (path == 1)
        add_node();
    else if (path % 2)
        result = descend(path / 2) + 1;
    else
        result = descend(path / 2) * 3;
    return result;
}

KEEP static void be_child(void)
{
    kept = malloc(77);
    kept = malloc(10);
    list->payload = malloc(20);
}

static double time_children(void)
{
    double start = now();
    for (int i = 0; i < CHILDREN; i++) {
        if (fork() == 0) {
            be_child();
            _exit(0);
        }
        wait(NULL);
    }
    return (now() - start) / CHILDREN;
}

/* A gap follows each, so that neither the kernel nor memloupe can join them. */
static void map_page(char *area, long index)
{
    if (mmap(area + 2 * index * PAGE, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED)
        exit(1);
}

static double time_mappings(long count)
{
    char *area = mmap(NULL, 2 * count * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (long i = 0; i < count; i++)
        map_page(area, i);
    double start = now();
    for (int i = 0; i < REMAPPINGS; i++)
        map_page(area, random() % count);
    return (now() - start) / REMAPPINGS;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    long count = atol(argv[2]);
    if (!strcmp(argv[1], "mappings"))
        return printf("%.12f\n", time_mappings(count)) < 0;
    int has_stacks = !strcmp(argv[1], "stacks");
    for (long i = 0; i < count; i++)
        descend(has_stacks ? count + i : 1);
    printf("%.12f\n", time_children());
}
