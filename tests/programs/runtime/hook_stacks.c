/* Prints how much stack each named function takes. Every call is the first thing that a new thread of a new
 * process does, which is when a hook has most to do. A function that it has no arguments for gets zeros. */
#include "scenario.h"

#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <ucontext.h>

enum { STACK = 256 << 10, PAINT = 0xa5 };

typedef long any_call(long, long, long, long, long, long);

static unsigned char *stack;
static any_call *function;
static long arguments[6];
static long space[64];
static int forks;

static void *do_nothing(void *unused) { return unused; }
static void pass(long a, long b, long c, long d) { memcpy(arguments, (long[]){ a, b, c, d }, 4 * sizeof a); }
static int starts(const char *name, const char *prefix) { return !strncmp(name, prefix, strlen(prefix)); }

static int waits_for_ever(const char *name)
{
    return !strcmp(name, "pause") || !strcmp(name, "sigsuspend") || starts(name, "sigwait");
}

static void prepare(const char *name)
{
    static pthread_t thread;
    if (starts(name, "_Zn") || strstr(" malloc calloc valloc pvalloc aligned_alloc memalign ", name))
        pass(64, 64, 0, 0);
    if (starts(name, "_Zd") || starts(name, "realloc") || !strcmp(name, "free") || strstr(name, "usable"))
        pass((long)malloc(64), 64, 64, 0);
    if (!strcmp(name, "posix_memalign"))
        pass((long)space, 64, 64, 0);
    if (starts(name, "mmap"))
        pass(0, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS);
    if (!strcmp(name, "munmap") || !strcmp(name, "mremap"))
        pass((long)mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4096, 8192, MREMAP_MAYMOVE);
    if (!strcmp(name, "sbrk"))
        pass(4096, 0, 0, 0);
    if (!strcmp(name, "brk"))
        pass((long)sbrk(0) + 4096, 0, 0, 0);
    if (!strcmp(name, "pthread_create"))
        pass((long)&thread, 0, (long)do_nothing, 0);
    if (!strcmp(name, "thrd_create"))
        pass((long)&thread, (long)do_nothing, 0, 0);
    if (strstr(name, "join") && !pthread_create(&thread, NULL, do_nothing, NULL))
        pass((long)thread, 0, strstr(name, "clock") ? CLOCK_MONOTONIC : (long)space, (long)space);
    if (strstr(name, "signal") || !strcmp(name, "sigset"))
        pass(SIGTERM, (long)SIG_DFL, 0, 0);
    if (!strcmp(name, "sigaction"))
        pass(SIGTERM, (long)space, 0, 0);
    if (strstr(name, "exit") && !starts(name, "_e") && !starts(name, "q") && strcmp(name, "exit"))
        pass((long)do_nothing, 0, 0, 0);
    if (!strcmp(name, "__assert_fail"))
        pass((long)"", (long)"", 0, (long)"");
    if (starts(name, "sem_"))
        pass((long)space, strstr(name, "clock") ? CLOCK_MONOTONIC : (long)(space + 8), (long)(space + 8), 0);
    if (starts(name, "sigtimed") || starts(name, "ppoll") || starts(name, "__ppoll"))
        pass((long)space, 0, (long)space, 0);
    /* Without a set they would fail at once, and their end would race with the kill. */
    if (waits_for_ever(name))
        pass((long)space, (long)(space + 16), 0, 0);
    if (strstr(name, "select"))
        pass(-1, 0, 0, 0);
    if (starts(name, "setrlimit") && !getrlimit(RLIMIT_AS, (struct rlimit *)space))
        space[0] = (long)1 << 46, pass(RLIMIT_AS, (long)space, 0, 0);
    if (!strcmp(name, "mlockall"))
        pass(MCL_CURRENT | MCL_ONFAULT, 0, 0, 0);
    if (!strcmp(name, "syscall"))
        pass(SYS_nanosleep, (long)space, 0, 0);
    if (starts(name, "mallinfo") || starts(name, "__register_frame") || starts(name, "__deregister_frame"))
        pass((long)space, (long)(space + 16), 0, 0);
    if (starts(name, "msg") || starts(name, "sem") && name[3] != '_')
        pass(-1, 0, 0, 0);
    if (starts(name, "kill"))
        pass(INT32_MAX, SIGKILL, 0, 0);
    if (!strcmp(name, "dlopen"))
        pass((long)"libm.so.6", RTLD_NOW, 0, 0);
}

static void call(void)
{
    function(arguments[0], arguments[1], arguments[2], arguments[3], arguments[4], 0);
}

static void *call_on_painted_stack(void *unused)
{
    ucontext_t back, there;
    /* Both sides of a fork need a stack of their own. */
    static unsigned char private[STACK];
    unsigned char *own = forks ? memset(private, PAINT, STACK) : stack;
    getcontext(&there);
    there.uc_stack = (stack_t){ .ss_sp = own, .ss_size = STACK };
    there.uc_link = &back;
    makecontext(&there, call, 0);
    swapcontext(&back, &there);
    for (size_t i = 0; i < STACK; i++)
        if (own[i] != PAINT)
            stack[i] = own[i];
    _exit(0);
    return unused;
}

int main(int count, char **names)
{
    stack = mmap(NULL, STACK, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    while (--count) {
        const char *name = *++names;
        memset(stack, PAINT, STACK);
        function = (any_call *)dlsym(RTLD_DEFAULT, name);
        forks = strcasestr(name, "fork") || !strcmp(name, "daemon");
        int alive[2];
        CHECK(!pipe(alive));
        pid_t child = fork();
        if (!child) {
            pthread_t thread;
            prepare(name);
            CHECK(!pthread_create(&thread, NULL, function ? call_on_painted_stack : do_nothing, NULL));
            if (waits_for_ever(name) && !usleep(50000))
                kill(getpid(), SIGKILL);
            pthread_join(thread, NULL);
            _exit(0);
        }
        int status = status_of(child);
        CHECK(!close(alive[1]) && !read(alive[0], space, 1) && !close(alive[0]));
        size_t untouched = 0;
        while (untouched < STACK && stack[untouched] == PAINT)
            untouched++;
        printf("%s %d %zu\n", name, status, STACK - untouched);
        fflush(stdout);
    }
}
