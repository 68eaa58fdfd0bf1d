/* As a DRIVER, it leaks through operator new, which the program has replaced. */
#include <cstdlib>

static void *volatile sink;

#ifdef DRIVER
extern "C" int cuInit(unsigned)
{
    sink = new char[333];
    sink = nullptr;
    return 0;
}
#else
extern "C" int cuInit(unsigned);

__attribute__((noipa)) static void *from_pool(size_t size)
{
    sink = malloc(size);
    return sink;
}

void *operator new[](size_t size)
{
    void *block = from_pool(size);
    sink = nullptr;
    return block;
}

int main()
{
    return cuInit(0);
}
#endif
