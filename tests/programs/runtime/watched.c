/* Holds a table and many small blocks, and piles up more while it waits for its input to end. */
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#define KEEP __attribute__((noipa))

void *volatile kept;

KEEP static void make_table(void)
{
    kept = malloc(64 << 20);
}

KEEP static void make_crumbs(void)
{
    for (int i = 0; i < 100000; i++)
        kept = malloc(10);
}

KEEP static void pile_up(void)
{
    kept = malloc(1000);
}

KEEP static void serve_request(void)
{
    pile_up();
    kept = NULL;
}

/* The test gives this another name. */
KEEP void renamed(void)
{
    kept = malloc(5000);
}

int main(void)
{
    make_table();
    make_crumbs();
    renamed();
    write(STDOUT_FILENO, "ready\n", 6);
    for (struct pollfd input = { .events = POLLIN }; poll(&input, 1, 10) == 0;)
        serve_request();
}
