/* Scenarios that make Valgrind's client requests: client_requests SCENARIO. Build it with -O0. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <valgrind/memcheck.h>

#ifdef PLUGIN
int is_watched(void)
{
    return RUNNING_ON_VALGRIND;
}
#else
static void *volatile sink;
static void *kept[4];
static int pool, other_pool;

__attribute__((noipa, zero_call_used_regs("all"))) static void scrub(void)
{
    volatile long pad[1024];
    for (int i = 0; i < 1024; i++)
        pad[i] = 0;
}

static char *chunk(void)
{
    return mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void print_counts(void)
{
    unsigned long bytes[4], blocks[4];
    scrub();
    VALGRIND_DO_QUICK_LEAK_CHECK;
    VALGRIND_COUNT_LEAKS(bytes[0], bytes[1], bytes[2], bytes[3]);
    VALGRIND_COUNT_LEAK_BLOCKS(blocks[0], blocks[1], blocks[2], blocks[3]);
    printf("lost %lu in %lu, reachable %lu in %lu\n", bytes[0], blocks[0], bytes[2], blocks[2]);
}

static void fill_pools(void)
{
    char *memory = chunk();
    VALGRIND_CREATE_MEMPOOL(&pool, 0, 0);
    for (int i = 1; i <= 4; i++)
        VALGRIND_MEMPOOL_ALLOC(&pool, memory + 100 * i, 10 * i);
    VALGRIND_MEMPOOL_FREE(&pool, memory + 200);
    VALGRIND_MEMPOOL_TRIM(&pool, memory + 150, 255);
    VALGRIND_MOVE_MEMPOOL(&pool, &other_pool);
    VALGRIND_MEMPOOL_CHANGE(&other_pool, memory + 300, memory + 1000, 33);
    kept[0] = memory + 1000;
    VALGRIND_MALLOCLIKE_BLOCK(memory + 2000, 7, 0, 0);
    VALGRIND_RESIZEINPLACE_BLOCK(memory + 2000, 7, 70, 0);
    VALGRIND_MALLOCLIKE_BLOCK(memory + 3000, 9, 0, 0);
    VALGRIND_FREELIKE_BLOCK(memory + 3000, 0);
}

static void pools(void)
{
    fill_pools();
    printf("%d %d\n", VALGRIND_MEMPOOL_EXISTS(&pool), VALGRIND_MEMPOOL_EXISTS(&other_pool));
    print_counts();
    VALGRIND_DESTROY_MEMPOOL(&other_pool);
    print_counts();
}

static void nested_pool(void)
{
    char *memory = chunk();
    VALGRIND_CREATE_MEMPOOL_EXT(&pool, 0, 0, VALGRIND_MEMPOOL_METAPOOL | VALGRIND_MEMPOOL_AUTO_FREE);
    VALGRIND_MEMPOOL_ALLOC(&pool, memory + 64, 1000);
    VALGRIND_MALLOCLIKE_BLOCK(memory + 128, 50, 0, 0);
    VALGRIND_MEMPOOL_FREE(&pool, memory + 64);
    print_counts();
}

static void pool_in_a_block(void)
{
    sink = malloc(1000);
    VALGRIND_CREATE_MEMPOOL(&pool, 0, 0);
    VALGRIND_MEMPOOL_ALLOC(&pool, (char *)sink + 64, 30);
    sink = NULL;
}

static void wrong_pool_calls(void)
{
    VALGRIND_MEMPOOL_ALLOC(&pool, chunk(), 8);
    VALGRIND_FREELIKE_BLOCK(kept, 0);
    printf("%u\n", VALGRIND_COUNT_ERRORS);
}

static void lose(size_t size)
{
    sink = malloc(size);
    sink = NULL;
}

static void changes(void)
{
    for (int round = 0; round < 3; round++) {
        if (round != 1)
            lose(40);
        scrub();
        VALGRIND_DO_ADDED_LEAK_CHECK;
    }
    printf("%u\n", VALGRIND_COUNT_ERRORS);
}

static void messages(void)
{
    printf("%d\n", VALGRIND_PRINTF("%s and %d, ", "words", 12));
    VALGRIND_PRINTF("then more\nand a second line\n");
    VALGRIND_PRINTF_BACKTRACE("with a <stack>\n");
}

static void switches(void)
{
    volatile char *block = malloc(32);
    free((void *)block);
    VALGRIND_DISABLE_ERROR_REPORTING;
    free((void *)block);
    VALGRIND_ENABLE_ERROR_REPORTING;
    VALGRIND_DISABLE_ADDR_ERROR_REPORTING_IN_RANGE(block, 32);
    block[0] = 1;
    VALGRIND_ENABLE_ADDR_ERROR_REPORTING_IN_RANGE(block, 32);
    VALGRIND_MAKE_MEM_DEFINED(block + 8, 1);
    block[8] = 1;
    printf("%u\n", VALGRIND_COUNT_ERRORS);
    free((void *)block);
    printf("%u\n", VALGRIND_COUNT_ERRORS);
}

static void definedness(void)
{
    char *block = calloc(1, 10);
    char bits[4] = "abc";
    printf("%ld %ld ", (long)VALGRIND_MAKE_MEM_DEFINED(block, 10), (long)VALGRIND_CHECK_MEM_IS_DEFINED(block, 10));
    printf("%u ", VALGRIND_GET_VBITS(block, bits, 4));
    printf("%d %td\n", bits[0], (char *)VALGRIND_CHECK_MEM_IS_ADDRESSABLE(block, 11) - block);
    free(block);
}

/* A leaf function keeps its values in scratch registers and below the stack pointer. */
__attribute__((noipa, optimize("O2"))) static double among_live_values(double a, double b, long c, long d, void *only)
{
    double product = a * b;
    long difference = c - d;
    __asm__ volatile("" : "+r"(difference), "+r"(only) : "g"(product));
    VALGRIND_DO_LEAK_CHECK;
    sink = only;
    return product + a + (double)(difference + d);
}

static void registers(void)
{
    printf("%.1f\n", among_live_values(1.5, 4, 100, 30, malloc(10)));
    free(sink);
}

/* Each request starts one byte further past a multiple of 16, where instructions may. */
static void at_each_offset(void)
{
    int count = 0;
#ifdef __x86_64__
#define ASK(offset) __asm__ volatile(".balign 16; .fill " #offset ", 1, 0x90"); count += RUNNING_ON_VALGRIND;
#else
#define ASK(offset) __asm__ volatile(".balign 16; .rept " #offset "; nop; .endr"); count += RUNNING_ON_VALGRIND;
#endif
    ASK(0) ASK(1) ASK(2) ASK(3) ASK(4) ASK(5) ASK(6) ASK(7)
    ASK(8) ASK(9) ASK(10) ASK(11) ASK(12) ASK(13) ASK(14) ASK(15)
    printf("%d\n", count);
}

static void running(void)
{
    int (*is_watched)(void) = dlsym(dlopen("./plugin.so", RTLD_NOW), "is_watched");
    printf("%d %d\n", RUNNING_ON_VALGRIND, is_watched());
}

#define SCENARIO(name) { #name, name }

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenarios[] = {
        SCENARIO(pools),    SCENARIO(nested_pool), SCENARIO(wrong_pool_calls), SCENARIO(changes), SCENARIO(messages),
        SCENARIO(switches), SCENARIO(definedness), SCENARIO(registers),        SCENARIO(running),
        SCENARIO(pool_in_a_block), SCENARIO(at_each_offset),
    };
    setvbuf(stdout, NULL, _IONBF, 0);
    for (size_t i = 0; count > 1 && i < sizeof scenarios / sizeof *scenarios; i++)
        if (strcmp(scenarios[i].name, arguments[1]) == 0)
            scenarios[i].play();
    scrub();
}
#endif
