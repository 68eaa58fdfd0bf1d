/* Scenarios for the checks of the heap: heap_errors SCENARIO [busy]. With `busy`, the scenario's blocks come
 * after the guard pages have been used up, from a stack that has allocated before. Build it with -O0. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wchar.h>

struct session {
    long id, user, expires;
    struct session *next;
};

static int is_busy;
static volatile long sink;
static char *kept;
static const char *mode = "";

static char *block(size_t size)
{
    char *made = NULL;
    for (int i = is_busy ? 20 : 0; i >= 0; i--) {
        free(made);
        made = malloc(size);
    }
    return memset(made, 'a', size);
}

static char *freed(size_t size)
{
    char *made = block(size);
    made[size - 1] = '\0';
    free(made);
    return made;
}

static void each_function(void)
{
    char large[128] = "0123456789012345678901234567890123456789";
    char *small = block(20);
    sink = (long)memcpy(large, small + 4, 17);
    sink = (long)memmove(large, small - 1, 2);
    sink = memcmp(small, memset(large, 'a', 30), 21);
    sink = (long)memchr(small, 'z', 21);
    sink = (long)strnlen(small, 21);
    sink = strncmp(small + 8, large, 13);
    sink = (long)strchr(freed(9), 'z');
    sink = strcmp(freed(9), "aaaaaaaa");
    memset(block(3000) + 2000, 0, 1001);
    strncpy(block(20), "short", 21);
    strcat(strcpy(block(8), "four"), "five");
    wmemset((wchar_t *)block(20), L'a', 6);
}

static void inside_libc(void)
{
    char text[64];
    snprintf(text, sizeof text, "%.30s", block(20));
    free(strndup(block(20), 21));
}

static void within_bounds(void)
{
    char text[64] = "ab";
    char *small = block(20);
    sink = memcmp(small, text, 64) + strncmp(small, text, 64) + (long)memchr(small, 'a', 64);
    sink = (long)strnlen(small, 20) + (long)memcpy(small + 20, text, 0) + (long)memcpy(small, small, 20);
    /* Data may look like the patterns. */
    memcpy(text, (char *)memset(small, 0xf9, 20) + 1, 19);
    memcpy(text, (char *)memset(small, 0xeb, 20) + 1, 19);
    sink = (long)fread(block(5000), 1, 9000, fmemopen(text, sizeof text, "r"));
    sink = write(1, (void *)8, 1) + open(NULL, O_RDONLY) + writev(1, NULL, 1);
}

static void overlaps(void)
{
    char text[32] = "overlapping";
    memmove(text + 1, text, 8);
    memcpy(text + 1, text, 8);
    strcpy(text, text + 2);
}

static void system_calls(void)
{
    int null = open("/dev/null", O_WRONLY);
    char *path = strcpy(block(16), "/dev/null");
    free(path);
    printf("%zd ", write(null, freed(32), 32));
    printf("%zd ", writev(null, &(struct iovec){ block(32), 33 }, 1));
    printf("%d\n", access(path, R_OK));
}

static void each_access(void)
{
    struct session *session = malloc(sizeof *session);
    *session = (struct session){ .expires = 77 };
    free(session);
    for (int i = 0; i < 3; i++)
        sink = session->expires;
    *(short *)&session->user = 5;
    printf("%ld %ld\n", sink, session->user);
}

static void write_after_free(void)
{
    freed(40)[8] = 'w';
    for (int i = 0; *mode && i < 100000; i++)
        free(malloc(40));
    puts("went on");
}

static void read_after_free(void)
{
    printf("%x\n", (unsigned char)freed(strcmp(mode, "large") ? 40 : 300000)[8]);
}

static void read_after_move(void)
{
    char *old = block(40);
    kept = realloc(old, 48);
    printf("%x %x\n", (unsigned char)old[8], kept[8]);
}

static void follow_freed_link(void)
{
    sink = ((struct session *)freed(sizeof(struct session)))->next->id;
}

static void read_before(void)
{
    sink = block(40)[-1];
}

static void far_overrun(void)
{
    char *small = block(24);
    small[24 + 100] = 'x';
    free(small);
}

static void long_overrun(void)
{
    char *small = block(24);
    for (int i = 0; i < 24 + 16; i++)
        small[i] = 'x';
    free(small);
    for (int i = 0; is_busy && i < 100000; i++)
        free(malloc(24));
    puts("went on");
}

static void fills(void)
{
    unsigned char *fresh = malloc(3);
    unsigned char *zeroed = calloc(1, 3);
    printf("%x %x", fresh[2], zeroed[2]);
    zeroed = realloc(zeroed, 5);
    printf(" %x %x\n", zeroed[2], zeroed[3]);
}

static void reuse(void)
{
    char *first = block(64);
    free(first);
    int count = 0;
    for (char *next = NULL; next != first && count < 100000; count++)
        free(next = malloc(64));
    printf("%d\n", count);
}

static void small_steps(void)
{
    size_t moves = 0;
    for (size_t size = 1; size <= 2 << 20; size++) {
        char *old = kept;
        kept = realloc(kept, size);
        kept[size - 1] = (char)size;
        moves += old != kept;
    }
    printf("%d %d\n", kept[99999] == (char)100000, moves < 30000);
}

static void *worker(void *unused)
{
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    sink = freed(40)[0];
    printf("%d\n", sigismember(&mask, SIGSEGV));
    return unused;
}

static void blocked_signals(void)
{
    sigset_t mask;
    pthread_t thread;
    sigfillset(&mask);
    sigprocmask(SIG_BLOCK, &mask, NULL);
    pthread_create(&thread, NULL, worker, NULL);
    pthread_join(thread, NULL);
    raise(SIGSEGV);
    sigpending(&mask);
    printf("%d\n", sigismember(&mask, SIGSEGV));
}

static sigjmp_buf back;

static void leave_fault(int number)
{
    siglongjmp(back, number);
}

static void own_handlers(void)
{
    signal(SIGSEGV, leave_fault);
    signal(SIGTRAP, leave_fault);
    int caught = sigsetjmp(back, 1);
    printf("%d ", caught);
    sink = freed(40)[0];
    if (!caught)
        sink = *(volatile char *)8;
    if (caught == SIGSEGV)
        raise(SIGTRAP);
    printf("%d\n", signal(SIGSEGV, SIG_DFL) == leave_fault);
}

static void in_child(void)
{
    char *inherited = block(20);
    int status;
    if (!fork()) {
        inherited[20] = 'x';
        _exit(0);
    }
    wait(&status);
    printf("%d\n", WEXITSTATUS(status));
}

static void then_wait(void)
{
    free(freed(40));
    sink = freed(40)[0];
    puts("waiting");
    fflush(stdout);
    getchar();
}

static void limited_later(void)
{
    char *early = freed(40);
    setrlimit(RLIMIT_AS, &(struct rlimit){ 1 << 30, 1 << 30 });
    kept = malloc(500 << 20);
    sink = early[0];
    printf("%d\n", kept != NULL);
}

static void jump_to_nowhere(void)
{
    ((void (*)(void))sink)();
}

static void use_unmapped_block(void)
{
    sink = freed(64 << 20)[1 << 20];
}

#define SCENARIO(name) { #name, name }

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenarios[] = {
        SCENARIO(each_function),   SCENARIO(inside_libc),      SCENARIO(within_bounds),
        SCENARIO(overlaps),        SCENARIO(system_calls),     SCENARIO(each_access),
        SCENARIO(read_after_free), SCENARIO(write_after_free), SCENARIO(read_after_move),
        SCENARIO(read_before),     SCENARIO(far_overrun),      SCENARIO(follow_freed_link),
        SCENARIO(long_overrun),    SCENARIO(fills),            SCENARIO(reuse),
        SCENARIO(small_steps),     SCENARIO(blocked_signals),  SCENARIO(own_handlers),
        SCENARIO(in_child),        SCENARIO(then_wait),        SCENARIO(limited_later),
        SCENARIO(jump_to_nowhere), SCENARIO(use_unmapped_block),
    };
    setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
    is_busy = count > 2 && strcmp(arguments[2], "busy") == 0;
    mode = count > 3 ? arguments[3] : "";
    /* Large blocks use up the first guards sooner. */
    for (int i = 0; is_busy && i < 500; i++)
        free(malloc(1000000));
    for (size_t i = 0; i < sizeof scenarios / sizeof *scenarios; i++)
        if (strcmp(scenarios[i].name, arguments[1]) == 0)
            scenarios[i].play();
}
