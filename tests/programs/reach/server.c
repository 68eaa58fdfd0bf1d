/* A process to attach to. It prints "ready", and then obeys one word for each line, and prints "done".
 * Meanwhile other threads wait in calls that a stop or a signal would interrupt, and abort if one is. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define STEP __attribute__((noinline)) static void

static void *volatile last;
static void *volatile *volatile holder, *volatile *volatile doomed;

static void *wait_for_ever(void *kind)
{
    struct epoll_event event;
    int ends[2];
    if (kind == (void *)0)
        epoll_wait(epoll_create1(0), &event, 1, -1);
    else if (kind == (void *)1)
        poll(NULL, 0, 1000000);
    else if (kind == (void *)2)
        nanosleep(&(struct timespec){ 1000, 0 }, NULL);
    else if (pipe(ends) == 0)
        (void)!read(ends[0], &event, 1);
    fprintf(stderr, "wait %p ended: %s\n", kind, strerror(errno));
    abort();
}

STEP lose(size_t size)
{
    last = malloc(size);
    last = NULL;
}

static void *lose_and_end(void *unused)
{
    lose(333);
    return unused;
}

/* Older blocks get the only pointers to new ones, and one of them is then freed. */
STEP hold(void)
{
    holder[3] = malloc(111);
    doomed[3] = malloc(222);
    free((void *)doomed);
    doomed = NULL;
}

/* Calls leave pointers on the stack, which the unset variables of the next wait would bring back to life. */
STEP clear_dead_frames(void)
{
    char area[16384];
    explicit_bzero(area, sizeof area);
}

STEP sandbox(void)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_memfd_create, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 4, steps });
}

static void obey(const char *word, char *program)
{
    pthread_t thread;
    if (!strcmp(word, "hold\n")) {
        hold();
    } else if (!strcmp(word, "thread\n")) {
        pthread_create(&thread, NULL, lose_and_end, NULL);
        pthread_join(thread, NULL);
    } else if (!strcmp(word, "fork\n") && fork() == 0) {
        lose(444);
        printf("%d\n", getpid());
        for (;;)
            pause();
    } else if (!strcmp(word, "exec\n")) {
        execl(program, program, (char *)NULL);
    } else if (!strcmp(word, "sandbox\n")) {
        sandbox();
    } else if (!strcmp(word, "exit\n")) {
        lose(555);
        exit(7);
    }
}

int main(int count, char **arguments)
{
    (void)count;
    alarm(120);
    setvbuf(stdout, NULL, _IONBF, 0);
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    holder = calloc(1, 64);
    doomed = calloc(1, 64);
    for (long kind = 0; kind < 4; kind++)
        pthread_create(&(pthread_t){ 0 }, NULL, wait_for_ever, (void *)kind);
    puts("ready");
    for (char line[80]; fgets(line, sizeof line, stdin);) {
        obey(line, arguments[0]);
        clear_dead_frames();
        if (strcmp(line, "fork\n") != 0)
            puts("done");
    }
    puts("ok");
}
