// Leaks through the functions whose frames Valgrind names in ways of its own.
#include <cstdlib>
#include <cstring>
#include <malloc.h>
#include <new>
#include <string>
#include <thread>
#include <vector>

void *volatile sink;

namespace shop {
template <class T> __attribute__((always_inline)) inline T *make()
{
    return new T;
}

__attribute__((noinline)) void lose(int count)
{
    void *volatile nothing = nullptr;
    void *aligned;
    sink = make<long>();
    sink = new char[count];
    sink = new (std::nothrow) int;
    sink = realloc(nothing, 31);
    sink = realloc(malloc(1), 33);
    sink = aligned_alloc(64, 128);
    sink = posix_memalign(&aligned, 64, 35) ? nullptr : aligned;
    sink = strdup("copied");
    sink = new std::vector<std::string>(2, std::string(40, 'x'));
    sink = nullptr;
}
} // namespace shop

int main(int count, char **)
{
    std::thread([count] { shop::lose(count + 10); }).join();
    shop::lose(count + 20);
    return 0;
}
