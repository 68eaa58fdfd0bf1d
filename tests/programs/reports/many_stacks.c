/* Allocates once from each of 2^DEPTH stacks, DEPTH being its argument. Build with -O0. */
#include <stdlib.h>

static void branch(int depth);

static void left(int depth)
{
    branch(depth);
}

static void right(int depth)
{
    branch(depth);
}

static void branch(int depth)
{
    if (!depth) {
        free(malloc(10));
        return;
    }
    left(depth - 1);
    right(depth - 1);
}

int main(int count, char **arguments)
{
    branch(count > 1 ? atoi(arguments[1]) : 0);
    return 0;
}
