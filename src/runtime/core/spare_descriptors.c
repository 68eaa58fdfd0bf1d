#include "runtime/core/spare_descriptors.h"

#include "freestanding/kernel.h"
#include "runtime/core/lock.h"

#include <sched.h>
#include <sys/resource.h>

/* Its other name, which is not hooked. */
int libc_clone(int (*function)(void *), void *stack, int flags, void *argument, ...) __asm__("__clone");

enum { SPARE_COUNT = 3, STACK_SIZE = 16 << 10 };

struct errand {
    int (*function)(void *);
    void *argument;
};

static int run_errand(void *argument)
{
    const struct errand *errand = argument;
    /* These are copies. Record locks belong to the table that took them, so the program keeps its own. */
    for (int number = 0; number < SPARE_COUNT; number++)
        kernel_close(number);
    return errand->function(errand->argument);
}

static void call_on_thread(int (*function)(void *), void *argument)
{
    static _Alignas(16) char stack[STACK_SIZE];
    /* A thread, so that the supervisor sees our pid. It shares our thread-local storage while we sleep. */
    int tid = libc_clone(run_errand, stack + sizeof stack,
                         CLONE_VM | CLONE_FS | CLONE_SIGHAND | CLONE_THREAD | CLONE_VFORK,
                         &(struct errand){ function, argument });
    /* We wake before it is quite gone, and calls such as unshare refuse a process with two threads. */
    for (int round = 0; tid > 0 && round < 10000 && syscall(SYS_tgkill, kernel_pid(), tid, 0) == 0; round++)
        sleep_briefly(100000);
}

void spare_descriptors_call(int (*function)(void *), void *argument)
{
    uint64_t mask = signal_mask_set(UINT64_MAX);
    struct rlimit limit;
    bool is_raised = getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < limit.rlim_max &&
                     setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max }) == 0;
    if (!is_raised || !function(argument))
        call_on_thread(function, argument);
    if (is_raised)
        setrlimit(RLIMIT_NOFILE, &limit);
    signal_mask_set(mask);
}
