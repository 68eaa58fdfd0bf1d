#include "runtime/memory/guard.h"

#include "arch/arch.h"
#include "freestanding/kernel.h"
#include "runtime/core/lock.h"

#include <setjmp.h>
#include <string.h>
#include <time.h>

static const int fault_signals[] = { SIGSEGV, SIGBUS };

static struct kernel_action set_aside[COUNT_OF(fault_signals)];
static uint64_t previous_mask;
static _Atomic uint32_t guarded_thread;
static jmp_buf *volatile landing;
static volatile uintptr_t fault_address;
static THREAD_LOCAL int own_memory = -1;

static void on_fault(int number, siginfo_t *info, void *context)
{
    (void)context;
    uint32_t guarded = guarded_thread;
    if (guarded == (uint32_t)kernel_tid() && landing && info->si_code != SI_USER) {
        fault_address = (uintptr_t)info->si_addr;
        _longjmp(*landing, 1);
    }
    if (guarded == (uint32_t)kernel_tid()) {
        /* A fault of our own, which must not repeat for ever. */
        if (info->si_code > 0)
            syscall(SYS_rt_sigaction, number, &(struct kernel_action){ 0 }, NULL, sizeof(uint64_t));
        return;
    }
    /* A thread that could not be parked faults again once the program's handler is back. */
    KEEP_ERRNO;
    while (guarded && guarded_thread == guarded)
        wait_for_change(&guarded_thread, guarded, 1000000);
}

void guard_install(void)
{
    struct kernel_action action = { .handler = on_fault, .flags = SA_SIGINFO | SA_NODEFER };
    arch_set_restorer(&action);
    guarded_thread = (uint32_t)kernel_tid();
    for (size_t i = 0; i < COUNT_OF(fault_signals); i++)
        syscall(SYS_rt_sigaction, fault_signals[i], &action, &set_aside[i], sizeof action.mask);
    previous_mask = signal_mask_set(~(signal_bit(SIGSEGV) | signal_bit(SIGBUS)));
}

void guard_remove(void)
{
    signal_mask_set(previous_mask);
    for (size_t i = 0; i < COUNT_OF(fault_signals); i++)
        syscall(SYS_rt_sigaction, fault_signals[i], &set_aside[i], NULL, sizeof set_aside[i].mask);
    guarded_thread = 0;
}

bool guard_call(void (*function)(void *), void *argument, uintptr_t *fault)
{
    jmp_buf here;
    jmp_buf *outer = landing;
    if (_setjmp(here)) {
        landing = outer;
        if (fault)
            *fault = fault_address;
        return false;
    }
    landing = &here;
    function(argument);
    landing = outer;
    return true;
}

bool guard_call_briefly(void (*function)(void *), void *argument)
{
    struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID,
                              .sigev_signo = SIGBUS,
                              ._sigev_un._tid = kernel_tid() };
    int timer;
    bool timed = syscall(SYS_timer_create, CLOCK_MONOTONIC, &event, &timer) == 0;
    if (timed)
        syscall(SYS_timer_settime, timer, 0,
                &(struct itimerspec){ .it_value.tv_sec = 1, .it_interval.tv_sec = 1 }, NULL);
    bool returned = guard_call(function, argument, NULL);
    if (timed)
        syscall(SYS_timer_delete, timer);
    return returned;
}

struct copy {
    void *to;
    const void *from;
    size_t size;
};

static void make_copy(void *argument)
{
    const struct copy *copy = argument;
    memcpy(copy->to, copy->from, copy->size);
}

bool guard_copy(void *to, uintptr_t from, size_t size)
{
    if (unlikely(own_memory >= 0))
        return kernel_read_at(own_memory, to, size, from) == (long)size;
    return guard_call(make_copy, &(struct copy){ to, (const void *)from, size }, NULL);
}

bool guard_begin_gently(void)
{
    own_memory = kernel_open("/proc/thread-self/mem", O_RDONLY);
    return own_memory >= 0;
}

void guard_end_gently(void)
{
    kernel_close(own_memory);
    own_memory = -1;
}
