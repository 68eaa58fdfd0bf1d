/* Things that programs do, and that a preloaded library can get wrong. What they print must not change. */
#include "scenario.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <threads.h>
#include <time.h>

static void *volatile kept;
static _Atomic int holding;

static void *hold_block(void *unused)
{
    void *volatile block = malloc(7001);
    for (holding++; block;)
        pause();
    return unused;
}

static void start_holder(void)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, hold_block, NULL) == 0);
    while (!holding)
        usleep(100);
}

SCENARIO(leak) { lose(1001); }

SCENARIO(many_living_threads)
{
    pthread_t thread;
    for (int i = 0; i < 500; i++)
        CHECK(pthread_create(&thread, NULL, hold_block, NULL) == 0);
}

static void use_much_stack(int number)
{
    volatile char local[1 << 20];
    for (size_t i = sizeof local; i--;)
        local[i] = (char)number;
}

/* Without a signal stack, the flag means nothing and the handler has the thread's whole stack. */
SCENARIO(large_handler_without_signal_stack)
{
    sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = use_much_stack, .sa_flags = SA_ONSTACK }, NULL);
    raise(SIGUSR1);
}

SCENARIO(no_descriptor_left)
{
    start_holder();
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 20, 20 }) == 0);
    while (dup(0) >= 0)
        continue;
}

SCENARIO(ptrace_denied)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_ptrace, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
    };
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && prctl(PR_SET_DUMPABLE, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 5, filter }) == 0);
    start_holder();
}

/* With threads, glibc changes the user by the very signal that the scan borrows. */
SCENARIO(changed_user)
{
    start_holder();
    CHECK(setgid(65534) == 0 && setuid(65534) == 0);
    pid_t child = fork();
    if (!child) {
        lose(2002);
        _exit(0);
    }
    CHECK(status_of(child) == 0);
}

SCENARIO(changed_root) { CHECK(chroot(".") == 0); }

SCENARIO(cleared_environment_and_folder)
{
    CHECK(clearenv() == 0 && chdir("/") == 0);
}

SCENARIO(symbol_lookups)
{
    printf("%d\n", dlerror() == NULL);
    printf("%d\n", dlsym(RTLD_DEFAULT, "no_such_symbol") == NULL);
    free(sink = malloc(10));
    printf("%s\n", strstr(dlerror(), "undefined"));
    void *(*next_malloc)(size_t) = dlsym(RTLD_NEXT, "malloc");
    free(next_malloc(10));
    printf("%d %d\n", !dlsym(RTLD_DEFAULT, "_Znwm"), !dlsym(RTLD_DEFAULT, "mallocx"));
}

SCENARIO(allocation_in_vfork_child)
{
    pid_t child = vfork();
    if (!child) {
        kept = malloc(7001);
        signal(SIGTERM, SIG_IGN);
        _exit(3);
    }
    struct sigaction action;
    sigaction(SIGTERM, NULL, &action);
    printf("%d %d\n", status_of(child), action.sa_handler == SIG_DFL);
}

static void handle(int number) { (void)number; }

static void print_actions(void)
{
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action = { 0 };
        int result = sigaction(number, NULL, &action);
        long handler = action.sa_handler == handle ? 2 : (long)action.sa_handler;
        printf("%d: %d %ld %x %d\n", number, result, handler, action.sa_flags, sigismember(&action.sa_mask, SIGHUP));
    }
}

static void *print_signal_stack(void *unused)
{
    stack_t stack;
    CHECK(sigaltstack(NULL, &stack) == 0);
    printf("%d %x %zu\n", stack.ss_sp != NULL, stack.ss_flags, stack.ss_size);
    return unused;
}

SCENARIO(questions_about_signals)
{
    print_actions();
    printf("%d\n", signal(SIGABRT, handle) == SIG_DFL);
    printf("%d\n", sysv_signal(SIGUSR1, handle) == SIG_DFL);
    printf("%d\n", signal(SIGINT, SIG_IGN) != handle);
    sigaction(SIGRTMIN, &(struct sigaction){ .sa_handler = handle, .sa_flags = SA_RESETHAND }, NULL);
    print_actions();
    raise(SIGUSR1), raise(SIGABRT), raise(SIGRTMIN);
    print_actions();

    static char memory[65536];
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, print_signal_stack, NULL) == 0 && pthread_join(thread, NULL) == 0);
    print_signal_stack(NULL);
    sigaltstack(&(stack_t){ .ss_sp = memory, .ss_size = sizeof memory }, NULL);
    print_signal_stack(NULL);
    sigaltstack(&(stack_t){ .ss_flags = SS_DISABLE }, NULL);
    print_signal_stack(NULL);
}

static void *resize_often(void *unused)
{
    for (int i = 0; i < 20000; i++) {
        void *volatile block = malloc(2000);
        block = realloc(block, 9000);
        free(realloc(block, 1500));
    }
    return unused;
}

/* In one arena, the address that a realloc gives up goes straight to another thread. */
SCENARIO(realloc_race)
{
    mallopt(M_ARENA_MAX, 1);
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        CHECK(pthread_create(&threads[i], NULL, resize_often, NULL) == 0);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
}

static void *move_holder(void *unused)
{
    void **volatile holder = malloc(100);
    holder[5] = malloc(7001);
    scrub();
    for (unsigned i = 0;; i++, holding = 1)
        holder = realloc(holder, i % 2 ? 100 : 200000);
    return unused;
}

SCENARIO(exit_during_realloc)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, move_holder, NULL) == 0);
    while (!holding)
        usleep(100);
}

static void on_timer(union sigval unused) { hold_block(unused.sival_ptr); }

SCENARIO(thread_started_by_libc)
{
    timer_t timer;
    struct sigevent event = { .sigev_notify = SIGEV_THREAD, .sigev_notify_function = on_timer };
    CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    timer_settime(timer, 0, &(struct itimerspec){ .it_value.tv_nsec = 1 }, NULL);
    while (!holding)
        usleep(100);
}

static int give_number(void *unused) { return unused ? 0 : -7; }

static void *wait_for_cancellation(void *block)
{
    pthread_cleanup_push(free, block);
    pause();
    pthread_cleanup_pop(0);
    return NULL;
}

SCENARIO(thread_results)
{
    thrd_t iso_thread;
    int number;
    CHECK(thrd_create(&iso_thread, give_number, NULL) == 0 && thrd_join(iso_thread, &number) == 0);
    pthread_t thread;
    void *result;
    CHECK(pthread_create(&thread, NULL, wait_for_cancellation, malloc(10)) == 0);
    CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0);
    printf("%d %d\n", number, result == PTHREAD_CANCELED);
}

static void *allocate_and_exit(void *unused)
{
    kept = malloc(7001);
    lose(1001);
    exit(0);
    return unused;
}

SCENARIO(exit_on_smallest_stack)
{
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    CHECK(pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN + 16384) == 0);
    CHECK(pthread_create(&thread, &attributes, allocate_and_exit, NULL) == 0);
    pthread_join(thread, NULL);
}

SCENARIO(new_variables)
{
    for (int i = 0; i < 50; i++) {
        char name[16];
        snprintf(name, sizeof name, "NEW_%d", i);
        kept = malloc(100 + 8 * i);
        setenv(name, "1", 1);
        free(kept);
    }
    for (char **entry = environ; *entry; entry++)
        puts(*entry);
}

SCENARIO(await_input)
{
    printf("%d\n", getpid());
    fflush(stdout);
    getchar();
}

SCENARIO(next_definition) { printf("%d\n", atoi("20")); }

/* A wild write of the program's, over the part of its ledger that is in use. */
SCENARIO(scribble)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    char line[512];
    while (fgets(line, sizeof line, maps) && !strstr(line, "memloupe-ledger"))
        continue;
    CHECK(strstr(line, "memloupe-ledger"));
    fclose(maps);
    unsigned char *ledger = (unsigned char *)strtoul(line, NULL, 16);
    unsigned first, count;
    int byte;
    CHECK(sscanf(getenv("SCRIBBLE"), "%u %u %d", &first, &count, &byte) == 3);
    for (unsigned i = first; i < first + count; i++)
        ledger[i] = byte < 0 ? rand() : byte;
    lose(2002);
    say("survived");
}

MAIN
