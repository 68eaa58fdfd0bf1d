/* Stacks that are hard to unwind or easy to mistake for one another, each often enough to be guessed. */
#include "scenario.h"

#include <alloca.h>
#include <dlfcn.h>
#include <iconv.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <ucontext.h>

#ifndef PATH_STEP
#define PATH_STEP 5
#endif

enum { ROUNDS = 200, STACK_SIZE = 1 << 17 };

typedef void link_function(unsigned path);

KEEP static void allocate(void)
{
    free(sink = malloc(24));
    sink = NULL;
}

static void go_on(unsigned path);

KEEP static void plain(unsigned path)
{
    go_on(path);
    sink = NULL;
}

/* Its frame has the size of the last, so only the return address tells them apart. */
KEEP static void twin(unsigned path)
{
    go_on(path);
    sink = &sink;
}

static __thread unsigned turn;

KEEP static void with_alloca(unsigned path)
{
    sink = alloca(16 + turn % 3 * 48);
    go_on(path);
    sink = NULL;
}

KEEP static void over_aligned(unsigned path)
{
    _Alignas(256) char local[256];
    sink = local;
    go_on(path);
    sink = NULL;
}

KEEP static void over_aligned_with_alloca(unsigned path)
{
    _Alignas(64) char local[64];
    sink = local;
    sink = alloca(16 + turn % 2 * 64);
    go_on(path);
    sink = NULL;
}

KEEP static void large_frame(unsigned path)
{
    char local[9000];
    sink = local;
    go_on(path);
    sink = NULL;
}

static __thread unsigned path_in_comparison;

static int compare(const void *left, const void *right)
{
    go_on(path_in_comparison);
    return left < right;
}

KEEP static void through_libc(unsigned path)
{
    path_in_comparison = path;
    qsort((int[]){ 1, 2 }, 2, sizeof(int), compare);
}

/* Each octal digit of the path chooses one frame. */
static void go_on(unsigned path)
{
    static link_function *const links[] = { plain,       plain,        twin,
                                            with_alloca, over_aligned, over_aligned_with_alloca,
                                            large_frame, through_libc };
    if (path)
        links[path % 8](path / 8);
    else
        allocate();
}

SCENARIO(frames)
{
    for (unsigned path = 1; path < 01000; path += PATH_STEP)
        for (turn = 0; turn < ROUNDS; turn++)
            go_on(turn % 4 == 3 ? path ^ 3 : path);
}

static volatile sig_atomic_t handled;

static void allocate_in_handler(int number)
{
    go_on(number == SIGUSR1 ? 0345 : 0);
    if (number == SIGUSR1)
        raise(SIGUSR2);
    handled++;
}

SCENARIO(signals)
{
    static char memory[STACK_SIZE];
    CHECK(sigaltstack(&(stack_t){ .ss_sp = memory, .ss_size = sizeof memory }, NULL) == 0);
    for (turn = 0; turn < ROUNDS; turn++) {
        struct sigaction action = { .sa_handler = allocate_in_handler, .sa_flags = turn % 2 * SA_ONSTACK };
        sigaction(SIGUSR1, &action, NULL);
        sigaction(SIGUSR2, &action, NULL);
        raise(SIGUSR1);
        go_on(012);
    }
}

KEEP static int idle(unsigned depth)
{
    volatile char *local = alloca(16 + depth);
    *local = (char)getpagesize();
    return depth ? idle(depth - 1) + *local : 0;
}

/* A timer stops the program at any instruction: in prologues, epilogues and the PLT. */
SCENARIO(interruptions)
{
    signal(SIGALRM, allocate_in_handler);
    setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 300 }, { 0, 300 } }, NULL);
    for (handled = 0; handled < ROUNDS;)
        idle(3);
    setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
}

static ucontext_t scheduler, coroutine;

static void run_coroutine(void)
{
    for (;;) {
        for (int i = 0; i < 40; i++)
            go_on(0153);
        swapcontext(&coroutine, &scheduler);
    }
}

SCENARIO(coroutines)
{
    char *area = mmap(NULL, 3 * STACK_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int round = 0; round < 30; round++) {
        char *stack = area + round % 3 * STACK_SIZE;
        CHECK(mprotect(stack, STACK_SIZE, PROT_READ | PROT_WRITE) == 0);
        getcontext(&coroutine);
        coroutine.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = STACK_SIZE - round % 2 * 8192 };
        makecontext(&coroutine, run_coroutine, 0);
        swapcontext(&scheduler, &coroutine);
        swapcontext(&scheduler, &coroutine);
        CHECK(mmap(stack, STACK_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == stack);
        go_on(0153);
    }
}

static void *run_thread(void *unused)
{
    for (turn = 0; turn < ROUNDS; turn++)
        go_on(03571);
    return unused;
}

SCENARIO(threads)
{
    for (int round = 0; round < 3; round++) {
        pthread_t pair[2];
        for (int i = 0; i < 2; i++)
            CHECK(pthread_create(&pair[i], NULL, run_thread, NULL) == 0);
        for (int i = 0; i < 2; i++)
            pthread_join(pair[i], NULL);
    }
}

SCENARIO(plugins)
{
    void *first_address = NULL;
    int reuses = 0;
    for (int round = 0; round < 8; round++) {
        void *plugin = dlopen(round % 2 ? "./large.so" : "./small.so", RTLD_NOW);
        CHECK(plugin);
        void (*call_back)(void (*)(void)) = dlsym(plugin, "call_back");
        for (int i = 0; i < ROUNDS; i++)
            call_back(allocate);
        reuses += round % 2 && first_address == (void *)call_back;
        first_address = (void *)call_back;
        dlclose(plugin);
    }
    CHECK(reuses);
}

/* libc unloads a converter by itself once others have been released a few times. These allocate as they load. */
SCENARIO(converters)
{
    static const char *const names[] = { "UTF-16", "UTF-32", "UTF-7", "UNICODE", "ISO-2022-JP" };
    for (int round = 0; round < 15; round++) {
        for (int i = 0; i < 40; i++) {
            iconv_t converter = iconv_open(names[round % 5], "UTF-8");
            CHECK(converter != (iconv_t)-1);
            iconv_close(converter);
        }
    }
}

MAIN
