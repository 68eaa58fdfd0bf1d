/* Builds the graph that standard input describes. A line is "block NUMBER SIZE",
 * or "link HOLDER WORD TARGET", where a negative holder is a global. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

struct inner;
struct outer { struct inner *left, *right; struct outer *next; char extra[]; };
struct inner { char *text; struct outer *back; char extra[]; };
struct root { struct outer *a, *b; } g0, g1, g2, g3, g4, g5;

__attribute__((noinline)) static void build(void)
{
    enum { TABLE_SIZE = 1 << 20 };
    struct root *globals[] = { &g0, &g1, &g2, &g3, &g4, &g5 };
    void **blocks = mmap(NULL, TABLE_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char kind[8];
    for (int number, amount, target; scanf("%7s %d %d", kind, &number, &amount) == 3;) {
        if (strcmp(kind, "link") == 0 && scanf("%d", &target) == 1)
            ((void **)(number < 0 ? globals[-1 - number] : blocks[number]))[amount] = blocks[target];
        else
            blocks[number] = calloc(1, amount);
    }
    munmap(blocks, TABLE_SIZE);
}

int main(void)
{
    setvbuf(stdin, NULL, _IONBF, 0);
    build();
}
