/* What sampling must leave alone, and code that does not fit in a small cache. */
#include "scenario.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>

enum { WORDS = 8 << 20 };

static double cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

KEEP static void *read_at_random(void *unused)
{
    uint64_t *table = memset(malloc(WORDS * sizeof *table), 1, WORDS * sizeof *table);
    uint64_t key = 1;
    for (double end = cpu_seconds() + 0.3; cpu_seconds() < end;)
        for (int i = 0; i < 20000; i++)
            key = (key ^ key >> 29 ^ table[key % WORDS]) * 0x9e3779b97f4a7c15u + i;
    sink = (void *)key;
    free(table);
    return unused;
}

SCENARIO(busy)
{
    read_at_random(NULL);
}

SCENARIO(busy_thread)
{
    pthread_t thread;
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    CHECK(pthread_create(&thread, NULL, read_at_random, NULL) == 0);
    while (pthread_tryjoin_np(thread, NULL) != 0)
        CHECK(poll(NULL, 0, 1) == 0);
    pthread_sigmask(SIG_UNBLOCK, &all, NULL);
}

static volatile sig_atomic_t ticks;

static void count_tick(int number)
{
    ticks += number == SIGPROF;
}

SCENARIO(own_timer_and_descriptors)
{
    signal(SIGPROF, count_tick);
    CHECK(setitimer(ITIMER_PROF, &(struct itimerval){ .it_value.tv_usec = 20000 }, NULL) == 0);
    for (int descriptor = 3; descriptor < 64; descriptor++)
        CHECK(fcntl(descriptor, F_GETFD) < 0);
    while (!ticks)
        continue;
}

SCENARIO(fork_and_exec)
{
    pid_t child = fork();
    if (!child) {
        read_at_random(NULL);
        execl(program_path, program_path, "busy", NULL);
    }
    CHECK(status_of(child) == 0);
}

/* Past libc, as Go does. */
SCENARIO(every_signal_blocked)
{
    uint64_t all = UINT64_MAX, before;
    CHECK(syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &before, sizeof all) == 0);
    read_at_random(NULL);
    CHECK(syscall(SYS_rt_sigprocmask, SIG_SETMASK, &before, NULL, sizeof all) == 0);
}

SCENARIO(forbid_perf)
{
    struct sock_filter steps[] = { BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                                   BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
                                   BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
                                   BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW) };
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 4, steps }) == 0);
}

SCENARIO(fresh_pages)
{
    for (int round = 0; round < 40; round++) {
        volatile char *block = malloc(40 << 20);
        for (int at = 0; at < 8 << 20; at += 4096)
            for (int again = 0; again < 500; again++)
                block[at]++;
        free((void *)block);
    }
}

#define TIMES_4(code) code code code code
#define STAGE(name)                                                                  \
    KEEP uint64_t name(uint64_t x)                                                   \
    {                                                                                \
        TIMES_4(TIMES_4(TIMES_4(TIMES_4(TIMES_4(x = (x ^ x >> 7) * 0x2c1b3c6d + 11;))))) \
        return x;                                                                    \
    }

STAGE(first_stage)
STAGE(second_stage)
STAGE(third_stage)

SCENARIO(large_code)
{
    for (int i = 0; i < 300; i++)
        sink = (void *)third_stage(second_stage(first_stage((uint64_t)sink)));
    printf("%p\n", sink);
}

MAIN
