/* Leaks one block of each kind, and exits with the status in its argument. Build with -O0. */
#include <stdlib.h>
#include <string.h>

struct node {
    struct node *next;
    char padding[32];
};

void *kept;
char *middle;

static void *xmalloc(size_t size)
{
    return malloc(size);
}

static void lose_list(void)
{
    struct node *head = calloc(1, sizeof *head); /* 40 definite */
    head->next = calloc(1, 56);                  /* 56 indirect */
}

static void lose_text(void)
{
    strcpy(xmalloc(23), "a lost greeting"); /* 23 definite */
}

static void keep(void)
{
    kept = calloc(1, 1111);             /* 1111 reachable */
    middle = (char *)calloc(1, 77) + 9; /* 77 possible */
}

static void churn(void)
{
    for (int i = 0; i < 100; i++)
        free(malloc(5000)); /* temporary */
}

int main(int count, char **arguments)
{
    lose_list();
    lose_text();
    keep();
    churn();
    return count > 1 ? atoi(arguments[1]) : 0;
}
