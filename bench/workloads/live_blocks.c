/* Ends with ten million live blocks, or as many as it is told, all reachable through chains from one table.
 * Prints the monotonic clock before and after allocating them. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { CHAINS = 10000, CHAIN_LENGTH = 1000 };

struct node {
    struct node *next;
    long key, value;
};

struct node *chains[CHAINS];

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

int main(int count, char **arguments)
{
    long length = count > 1 ? atol(arguments[1]) / CHAINS : CHAIN_LENGTH;
    double start = now();
    for (int chain = 0; chain < CHAINS; chain++) {
        for (int i = 0; i < length; i++) {
            struct node *node = malloc(sizeof *node);
            if (!node)
                return 1;
            *node = (struct node){ chains[chain], chain, i };
            chains[chain] = node;
        }
    }
    printf("%f %f\n", start, now());
    return 0;
}
