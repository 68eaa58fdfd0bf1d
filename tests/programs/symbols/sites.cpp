// Prints "LABEL OFFSET LINE" for calls whose names tests/unit/symbols_test.c knows.
// OFFSET is the return address as a virtual address of the file.
#include <cstdio>

extern "C" char __ehdr_start[];

namespace shop {
long prices[8];
}

__attribute__((noinline)) void report(const char *label, int line)
{
    std::printf("%s %lx %d\n", label, (unsigned long)((char *)__builtin_return_address(0) - __ehdr_start), line);
}

#define SITE(label) (report(label, __LINE__), shop::prices[1]++)

namespace shop {
struct Cart {
    __attribute__((always_inline)) void add(int) { SITE("inlined"); }
};

namespace {
__attribute__((always_inline)) inline void weigh() { SITE("hidden"); }
}

__attribute__((noinline)) void checkout(Cart &cart) { cart.add(1); weigh(); SITE("plain"); }
}

// Longer than the distance from address 0 to the real code, where the linker leaves its lines.
void discarded()
{
    asm volatile(".skip 65536");
}

int main()
{
    shop::Cart cart;
    shop::checkout(cart);
    struct Local {
        __attribute__((noinline)) static void outer() { cart_free(); }
        __attribute__((always_inline)) static void cart_free() { SITE("local"); }
    };
    Local::outer();
    std::printf("variable %lx 0\n", (unsigned long)((char *)&shop::prices[2] - __ehdr_start));
}
