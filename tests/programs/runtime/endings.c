/* Loses 1001 bytes, holds 2002 in a local variable, and then ends in one of many ways. */
#include "scenario.h"

#include <dlfcn.h>
#include <assert.h>
#include <pthread.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>

#ifndef AT_MINSIGSTKSZ
#define AT_MINSIGSTKSZ 51
#endif

SCENARIO(by_exit) { exit(3); }
SCENARIO(by_underscore_exit) { _exit(4); }
SCENARIO(by_quick_exit) { quick_exit(5); }
SCENARIO(by_libcs_syscall) { syscall(SYS_exit_group, 6); }

/* libc's own function, past any hook. */
SCENARIO(by_system_call)
{
    long (*direct)(long, ...) = (long (*)(long, ...))dlsym(dlopen("libc.so.6", RTLD_NOW | RTLD_NOLOAD), "syscall");
    direct(SYS_exit_group, 6);
}
SCENARIO(by_abort) { abort(); }
SCENARIO(by_assertion) { assert(!program_path); }
SCENARIO(by_crash) { *(volatile int *)sink = 1; }
SCENARIO(by_wild_jump) { ((void (*)(void))sink)(); }
SCENARIO(by_interrupt) { signal(SIGINT, SIG_DFL), raise(SIGINT); }
SCENARIO(by_real_time_signal) { raise(SIGRTMIN + 1); }
SCENARIO(by_kill) { raise(SIGKILL); }

SCENARIO(by_broken_pipe)
{
    int ends[2];
    signal(SIGPIPE, SIG_DFL);
    CHECK(pipe(ends) == 0 && close(ends[0]) == 0 && write(ends[1], "", 1) == 1);
}

static void *end_process(void *unused)
{
    exit(7);
    return unused;
}

SCENARIO(by_another_thread)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, end_process, NULL) == 0);
    pthread_join(thread, NULL);
}

static void raise_again(int number) { raise(number); }

SCENARIO(by_one_shot_handler)
{
    sigaction(SIGTERM, &(struct sigaction){ .sa_handler = raise_again, .sa_flags = SA_RESETHAND }, NULL);
    raise(SIGTERM);
}

static void leave(int status) { _exit(status); }

/* Room for the kernel's frame and little else. */
static void use_small_signal_stack(void)
{
    size_t guard = getpagesize(), frame = getauxval(AT_MINSIGSTKSZ), size = (frame ? frame : 6144) + 2048;
    char *memory = mmap(NULL, guard + size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(mprotect(memory, guard, PROT_NONE) == 0);
    CHECK(sigaltstack(&(stack_t){ .ss_sp = memory + guard, .ss_size = size }, NULL) == 0);
}

SCENARIO(by_abort_with_small_signal_stack)
{
    use_small_signal_stack();
    abort();
}

SCENARIO(by_handler_on_small_stack)
{
    use_small_signal_stack();
    sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = leave, .sa_flags = SA_ONSTACK }, NULL);
    raise(SIGUSR1);
}

static void raise_while_reporting(int number)
{
    void *volatile report = malloc(3003);
    scrub();
    raise(number);
    free(report);
}

SCENARIO(by_crash_reporter)
{
    struct sigaction action = { .sa_handler = raise_while_reporting, .sa_flags = SA_RESETHAND | SA_NODEFER };
    sigaction(SIGABRT, &action, NULL);
    abort();
}

/* In the next two, the stack in use is a local array, so there are live frames below the stack pointer. */

KEEP static void raise_while_holding(void)
{
    void *volatile held = malloc(3003);
    scrub();
    raise(SIGUSR1);
    free(held);
}

SCENARIO(by_handler_on_local_stack)
{
    char memory[65536];
    CHECK(sigaltstack(&(stack_t){ .ss_sp = memory, .ss_size = sizeof memory }, NULL) == 0);
    sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = leave, .sa_flags = SA_ONSTACK }, NULL);
    raise_while_holding();
}

static ucontext_t outer, inner;

KEEP static void switch_while_holding(void)
{
    void *volatile held = malloc(3003);
    scrub();
    swapcontext(&outer, &inner);
    free(held);
}

SCENARIO(by_coroutine_on_local_stack)
{
    char memory[65536];
    getcontext(&inner);
    inner.uc_stack = (stack_t){ .ss_sp = memory, .ss_size = sizeof memory };
    makecontext(&inner, by_exit, 0);
    switch_while_holding();
}

int main(int count, char **arguments)
{
    (void)count;
    void *volatile held = malloc(2002);
    lose(1001);
    printf("buffered");
    play(arguments);
    free(held);
    return 98;
}
