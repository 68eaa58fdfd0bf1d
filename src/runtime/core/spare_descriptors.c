#include "runtime/core/spare_descriptors.h"

#include "freestanding/kernel.h"
#include "runtime/core/lock.h"
#include "runtime/core/procfs.h"

#include <gnu/libc-version.h>
#include <limits.h>
#include <sched.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#ifndef SYS_close_range
#define SYS_close_range 436
#endif

/* Its other name, which is not hooked. */
int libc_clone(int (*function)(void *), void *stack, int flags, void *argument, ...) __asm__("__clone");

enum { SPARE_COUNT = 3, STACK_SIZE = 16 << 10, APART_STACK_SIZE = 40 << 10, UNSHARE_TABLE = 2 };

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

static void call_on_thread(int (*run)(void *), struct errand *errand, char *stack_end, int flags)
{
    /* A thread, so that the supervisor sees our pid. It shares our thread-local storage while we sleep. */
    int tid = libc_clone(run, stack_end,
                         CLONE_VM | CLONE_FS | CLONE_SIGHAND | CLONE_THREAD | CLONE_VFORK | flags, errand);
    /* We wake before it is quite gone, and calls such as unshare refuse a process with two threads. */
    for (int round = 0; tid > 0 && round < 10000 && syscall(SYS_tgkill, kernel_pid(), tid, 0) == 0; round++)
        sleep_briefly(100000);
}

void spare_descriptors_call(int (*function)(void *), void *argument)
{
    static _Alignas(16) char stack[STACK_SIZE];
    uint64_t mask = signal_mask_set(UINT64_MAX);
    struct rlimit limit;
    bool is_raised = getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < limit.rlim_max &&
                     setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max }) == 0;
    if (!is_raised || !function(argument))
        call_on_thread(run_errand, &(struct errand){ function, argument }, stack + sizeof stack, 0);
    if (is_raised)
        setrlimit(RLIMIT_NOFILE, &limit);
    signal_mask_set(mask);
}

static void close_copy(int number, int folder, void *unused)
{
    (void)unused;
    if (number != folder)
        kernel_close(number);
}

/* A copy keeps open what the program closes meanwhile. */
static int run_without_copies(void *argument)
{
    const struct errand *errand = argument;
    kernel_close(0);
    return procfs_each_number("/proc/thread-self/fd", close_copy, NULL) == 0 &&
           errand->function(errand->argument);
}

static int run_with_empty_table(void *argument)
{
    const struct errand *errand = argument;
    return syscall(SYS_close_range, 0, UINT_MAX, UNSHARE_TABLE) == 0 && errand->function(errand->argument);
}

/* Since Linux 5.9. A filter that is older than libc's own use of the call may kill for it. */
static bool has_close_range(void)
{
    return (syscall(SYS_prctl, PR_GET_SECCOMP, 0, 0, 0, 0) == 0 ||
            (!MEMLOUPE_INJECTED && strverscmp(gnu_get_libc_version(), "2.34") >= 0)) &&
           syscall(SYS_close_range, UINT_MAX, UINT_MAX, 0) == 0;
}

void spare_descriptors_call_apart(int (*function)(void *), void *argument)
{
    /* Within our own, so that call_with_tables knows that the thread is on that one already. */
    _Alignas(16) char stack[APART_STACK_SIZE];
    struct errand errand = { function, argument };
    if (has_close_range())
        call_on_thread(run_with_empty_table, &errand, stack + sizeof stack, CLONE_FILES);
    else
        call_on_thread(run_without_copies, &errand, stack + sizeof stack, 0);
}
