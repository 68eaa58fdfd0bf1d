/* Pools of the kinds that servers have, for --hook. With -DLIBRARY it is only their functions. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ENTRY __attribute__((noipa))

struct pool {
    struct pool *child;
    size_t used;
    char bytes[4096];
};

void *pool_take(struct pool *pool, size_t size), *take_current(unsigned size), *wrapper(size_t size);
double take_into(void **result, double scale, size_t size, long c, long d, long e, long f, long on_stack);
void pool_reset(struct pool *pool), unwrap(void *block), use(struct pool *pool);

#ifdef LIBRARY
struct pool *current;
static size_t wrapped;

ENTRY void use(struct pool *pool)
{
    current = pool;
}

ENTRY void *pool_take(struct pool *pool, size_t size)
{
    pool->used += size;
    return pool->bytes + pool->used - size;
}

ENTRY void *take_current(unsigned size)
{
    return pool_take(current, size);
}

ENTRY double take_into(void **result, double scale, size_t size, long c, long d, long e, long f, long on_stack)
{
    *result = current->bytes + 4000 - size;
    return scale * (double)(c + d + e + f + on_stack);
}

ENTRY void pool_reset(struct pool *pool)
{
    if (pool->child)
        pool_reset(pool->child);
    pool->used = 0;
}

ENTRY void *wrapper(size_t size)
{
    wrapped += size;
    return malloc(size);
}

ENTRY void unwrap(void *block)
{
    wrapped--;
    free(block);
}
#else
static struct pool parent, child, lasting;
static void *volatile last;

ENTRY static void request(void)
{
    last = pool_take(&parent, 10);
    use(&child);
    last = take_current(20);
    pool_reset(&parent);
}

ENTRY static void lose(void)
{
    use(&lasting);
    last = take_current(33);
    last = wrapper(44);
    unwrap(wrapper(55));
    last = NULL;
}

int main(void)
{
    parent.child = &child;
    for (int i = 0; i < 100; i++)
        request();
    lose();
    void *unused;
    printf("%g\n", take_into(&unused, 0.5, 0, 1, 2, 3, 4, 100));
}
#endif
