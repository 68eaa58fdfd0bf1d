/* Grows through two marked phases for over a second, then frees the first phase's memory. */
#include <memloupe.h>
#include <stdlib.h>
#include <unistd.h>

enum { STEPS = 70 };

struct record {
    char text[40000];
};

void *table;
struct record *cache[STEPS];

int main(void)
{
    memloupe_mark("loading");
    table = calloc(1, 1000000);
    memloupe_mark("serving");
    for (int i = 0; i < STEPS; i++) {
        cache[i] = calloc(1, sizeof *cache[i]);
        usleep(20000);
    }
    free(table);
    return 0;
}
