/* A malloc of the program's own, over a variable or with -DMAPPED over a mapping that it makes beforehand.
 * With -DPACKED its blocks have no alignment. It never reuses a block, so freed ones keep their pointers.
 * It loses 5 blocks of 71 bytes. With an argument, it also frees a block that no entry point has handed out. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#ifdef PACKED
enum { ALIGNMENT = 1 };
#else
enum { ALIGNMENT = 16 };
#endif
enum { ARENA_SIZE = 1 << 20 };
#define ENTRY __attribute__((noinline, noclone))

static char variable[ARENA_SIZE] __attribute__((aligned(16)));
static char *arena = variable;
static size_t used;
static volatile int frees;
static void *volatile kept;

static inline __attribute__((always_inline)) void *take(size_t size)
{
    char *block = arena + used + 16;
    memcpy(block - sizeof size, &size, sizeof size);
    used += 16 + (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    return block;
}

ENTRY void *malloc(size_t size)
{
    return take(size);
}

ENTRY void free(void *block)
{
    frees += block != NULL;
}

ENTRY static void *helper(size_t size)
{
    return memset(malloc(size), 0, size);
}

ENTRY void *calloc(size_t count, size_t size)
{
    return helper(count * size);
}

ENTRY void *realloc(void *old, size_t size)
{
    size_t old_size = 0;
    if (old)
        memcpy(&old_size, (char *)old - sizeof size, sizeof size);
    void *block = helper(size);
    if (old)
        memcpy(block, old, old_size < size ? old_size : size);
    free(old);
    return block;
}

ENTRY static void lose(void)
{
    void *volatile *list = malloc(64);
    for (int i = 0; i < 5; i++)
        list[i] = calloc(1, 71);
    free((void *)list);
}

ENTRY static void grow(void)
{
    kept = realloc(strdup("ten bytes"), 300);
}

int main(int count, char **arguments)
{
#ifdef MAPPED
    arena = mmap(NULL, ARENA_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
#endif
    lose();
    grow();
    if (count > 1)
        free(take(strlen(arguments[1])));
    puts(kept);
}
