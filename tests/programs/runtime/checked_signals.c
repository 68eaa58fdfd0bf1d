/* Signal masks, signal stacks and seccomp filters that the checks of the heap could disturb. */
#include "scenario.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>

static sigjmp_buf back;
static char *page;
static volatile int seen;

static sigset_t all_but(int number)
{
    sigset_t set;
    sigfillset(&set);
    if (number)
        sigdelset(&set, number);
    return set;
}

static sigset_t set_mask(sigset_t set)
{
    sigset_t old;
    CHECK(pthread_sigmask(SIG_SETMASK, &set, &old) == 0);
    return old;
}

static void unblock(int number)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    CHECK(sigprocmask(SIG_UNBLOCK, &set, NULL) == 0);
}

static int blocks_faults(void)
{
    sigset_t set;
    CHECK(sigprocmask(SIG_BLOCK, NULL, &set) == 0);
    return sigismember(&set, SIGSEGV);
}

static void note(int number) { seen = number; }

static void open_page(int number)
{
    (void)number;
    CHECK(mprotect(page, getpagesize(), PROT_READ | PROT_WRITE) == 0);
}

static void map_closed_page(void)
{
    page = mmap(NULL, getpagesize(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    signal(SIGSEGV, open_page);
}

static char *volatile stale;

KEEP static void use_stale(void)
{
    seen = stale[0];
    seen = rand_r((unsigned *)stale);
}

static void use_stale_in_handler(int number)
{
    use_stale();
    siglongjmp(back, number);
}

/* Past the end of an empty file, memset is certain to be interrupted. */
SCENARIO(errors_in_interrupted_function)
{
    stale = malloc(8);
    free(stale);
    page = mmap(NULL, getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED, memfd_create("empty", 0), 0);
    signal(SIGBUS, use_stale_in_handler);
    if (!sigsetjmp(back, 1))
        memset(page, 1, 64);
    seen = stale[1];
}

static sem_t turn;

static void *fault_later(void *unused)
{
    sem_wait(&turn);
    CHECK(!blocks_faults());
    *(volatile char *)page = 1;
    return unused;
}

SCENARIO(other_thread_blocks_all)
{
    pthread_t thread;
    map_closed_page();
    sem_init(&turn, 0, 0);
    set_mask(all_but(SIGSEGV));
    pthread_create(&thread, NULL, fault_later, NULL);
    set_mask(all_but(0));
    sem_post(&turn);
    pthread_join(thread, NULL);
}

SCENARIO(jump_opens_only_faults)
{
    map_closed_page();
    set_mask(all_but(SIGSEGV));
    if (!sigsetjmp(back, 1)) {
        set_mask(all_but(0));
        siglongjmp(back, 1);
    }
    *(volatile char *)page = 1;
}

SCENARIO(vfork_child_sets_mask)
{
    set_mask(all_but(0));
    pid_t child = vfork();
    if (!child) {
        int inherited = blocks_faults();
        set_mask(all_but(SIGSEGV));
        _exit(!inherited || blocks_faults());
    }
    CHECK(status_of(child) == 0 && blocks_faults());
    raise(SIGSEGV);
}

SCENARIO(suspends)
{
    signal(SIGSEGV, note);
    sigset_t old = set_mask(all_but(0));
    raise(SIGSEGV);
    CHECK(!seen && sigsuspend(&old) == -1 && seen == SIGSEGV && blocks_faults());
}

SCENARIO(unblocks_pending_fault)
{
    signal(SIGSEGV, note);
    set_mask(all_but(0));
    raise(SIGSEGV);
    set_mask(all_but(0));
    CHECK(!seen);
    unblock(SIGSEGV);
    CHECK(seen == SIGSEGV && !blocks_faults());
}

SCENARIO(jump_blocks_all_again)
{
    sigset_t old = set_mask(all_but(0));
    if (!sigsetjmp(back, 1)) {
        set_mask(old);
        CHECK(!blocks_faults());
        siglongjmp(back, 1);
    }
    CHECK(blocks_faults());
}

SCENARIO(unblocks_bus_errors)
{
    set_mask(all_but(0));
    unblock(SIGBUS);
    CHECK(blocks_faults());
    raise(SIGSEGV);
}

static int channel[2];

static void await_main_asleep(void)
{
    char text[512] = "";
    while (!strstr(text, ") S ")) {
        int file = open("/proc/self/stat", O_RDONLY);
        CHECK(read(file, text, sizeof text - 1) > 0);
        close(file);
    }
}

static void *send_and_accept_fault(void *unused)
{
    int number;
    sigset_t all = all_but(0);
    await_main_asleep();
    kill(getpid(), SIGSEGV);
    /* Lets the main thread have the first chance at it. */
    await_main_asleep();
    CHECK(sigwait(&all, &number) == 0 && number == SIGSEGV);
    CHECK(write(channel[1], "", 1) == 1);
    return unused;
}

SCENARIO(other_thread_waits_for_fault)
{
    pthread_t thread;
    CHECK(pipe(channel) == 0);
    set_mask(all_but(0));
    pthread_create(&thread, NULL, send_and_accept_fault, NULL);
    CHECK(poll(&(struct pollfd){ channel[0], POLLIN, 0 }, 1, -1) == 1);
    pthread_join(thread, NULL);
}

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define ANSWER(action) BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_##action)

static void install(struct sock_filter *steps, size_t size)
{
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ size / sizeof *steps, steps }) == 0);
}

static void forbid(int call)
{
    struct sock_filter steps[] = { LOAD(nr), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
                                   ANSWER(KILL_PROCESS), ANSWER(ALLOW) };
    install(steps, sizeof steps);
}

SCENARIO(transfers_in_sandbox)
{
    enum { SIZE = 1 << 16 };
    char *buffer = malloc(SIZE);
    FILE *zeros = fopen("/dev/zero", "r");
    struct iovec part = { buffer, 1 };
    struct msghdr message = { .msg_iov = &part, .msg_iovlen = 1 };
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, channel) == 0);
    forbid(SYS_rt_sigprocmask);
    CHECK(fread(buffer + 1, 1, SIZE - 1, zeros) == SIZE - 1);
    CHECK(writev(channel[0], &part, 1) == 1 && readv(channel[1], &part, 1) == 1);
    CHECK(sendmsg(channel[0], &message, 0) == 1 && recvmsg(channel[1], &message, 0) == 1);
}

SCENARIO(blocks_all_in_sandbox)
{
    forbid(SYS_mincore);
    set_mask(all_but(0));
    raise(SIGSEGV);
}

SCENARIO(blocks_all_before_sandbox)
{
    set_mask(all_but(0));
    forbid(SYS_mincore);
    raise(SIGSEGV);
    CHECK(blocks_faults());
    set_mask(all_but(SIGTERM));
    CHECK(blocks_faults());
}

SCENARIO(sandbox_forbids_new_advice)
{
    struct sock_filter steps[] = { LOAD(nr), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_madvise, 0, 3),
                                   LOAD(args[2]), BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, 25, 0, 1),
                                   ANSWER(KILL_PROCESS), ANSWER(ALLOW) };
    void *earlier = malloc(10);
    install(steps, sizeof steps);
    free(earlier);
    free(malloc(10));
}

SCENARIO(freed_signal_stack)
{
    stack_t stack = { .ss_sp = malloc(1 << 16), .ss_size = 1 << 16 };
    CHECK(sigaltstack(&stack, NULL) == 0);
    free(stack.ss_sp);
    raise(SIGTERM);
}

/* The least that the kernel accepts. */
SCENARIO(tiny_signal_stack)
{
    stack_t stack = { .ss_sp = malloc(2048), .ss_size = 2048 };
    while (sigaltstack(&stack, NULL) != 0)
        stack.ss_sp = realloc(stack.ss_sp, stack.ss_size += 1024);
    raise(SIGTERM);
}

MAIN
