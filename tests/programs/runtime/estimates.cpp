// Known totals through each kind of hook.
#include <dlfcn.h>

#include <cstdlib>
#include <thread>

static thread_local void *volatile sink;

#define KEEP extern "C" __attribute__((noipa))

KEEP void small()
{
    for (int i = 0; i < 1000000; i++)
        free(sink = malloc(i % 2 ? 16 : 48));
}

KEEP void kept()
{
    for (int i = 0; i < 20000; i++)
        sink = new char[1000];
}

KEEP void grown()
{
    for (int i = 0; i < 10000; i++)
        free(sink = realloc(sink = calloc(1, 1000), 3000));
}

KEEP void aligned()
{
    for (int i = 0; i < 20000; i++)
        free(sink = aligned_alloc(64, 1024));
}

KEEP void huge()
{
    free(sink = malloc(100 << 20));
}

int main()
{
    std::thread(small).join();
    kept();
    grown();
    aligned();
    huge();
    dlclose(dlopen("libz.so.1", RTLD_NOW));
}
