/* With FRAMEWORK, a library that keeps a pool and calls the user's operator. Without, its user. */
#include "cuda_api.h"

static volatile address kept;

#ifdef FRAMEWORK
void make_array(size_t size)
{
    cuMemAlloc_v2((address *)&kept, size);
}

void apply(void (*operator)(void))
{
    operator();
}
#else
void make_array(size_t size);
void apply(void (*operator)(void));

static void leaky_operator(void)
{
    cuMemAlloc_v2((address *)&kept, 333);
}

int main(int count, char **arguments)
{
    context primary;
    cuInit(0);
    cuDevicePrimaryCtxRetain(&primary, 0);
    cuCtxSetCurrent(primary);
    make_array(1000);
    make_array(2000);
    if (count > 1)
        apply(leaky_operator);
}
#endif
