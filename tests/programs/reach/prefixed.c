/* jemalloc under the prefix je_, beside glibc's malloc. Each loses blocks, and holds some of the other's. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void *je_malloc(size_t), *je_realloc(void *, size_t);
void je_free(void *);
size_t je_malloc_usable_size(void *);

static void **volatile held_by_jemalloc, **volatile held_by_glibc;
static void *volatile last;

__attribute__((noinline)) static void lose(void)
{
    for (int i = 0; i < 10; i++) {
        last = je_malloc(72);
        last = malloc(31);
        je_free(je_malloc(8));
    }
    last = NULL;
}

/* The only pointer is past the size that was asked for, and must survive a move. */
__attribute__((noinline)) static int hold(void)
{
    void **block = je_malloc(130);
    size_t slack = je_malloc_usable_size(block) / sizeof *block - 1;
    block[slack] = strdup("in the slack");
    held_by_jemalloc = je_realloc(block, 136);
    held_by_glibc = malloc(8);
    *held_by_glibc = je_malloc(500);
    return puts(held_by_jemalloc[slack]) < 0;
}

int main(void)
{
    lose();
    return hold();
}
