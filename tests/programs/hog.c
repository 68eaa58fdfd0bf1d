/* Uses CPU time or memory in the way that its first argument names. */
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { MIB = 1 << 20 };

void *volatile kept;

static double cpu_time(void)
{
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

static void burn(double seconds)
{
    for (double end = cpu_time() + seconds; cpu_time() < end;)
        for (volatile int i = 0; i < 10000; i++)
            continue;
}

static void *spin(void *unused)
{
    for (;;)
        burn(1);
    return unused;
}

static void *fill(size_t size)
{
    char *volatile block = malloc(size);
    memset(block, 1, size);
    return block;
}

__attribute__((noinline)) static void lose(void)
{
    kept = fill(7777);
    kept = fill(3333);
    kept = fill(5555);
    free(kept);
    volatile char stale[4096];
    for (size_t i = 0; i < sizeof stale; i++)
        stale[i] = 0;
}

__attribute__((noinline)) static void *hoard(void *unused)
{
    for (int i = 0; i < 2000; i++) {
        void **block = fill(MIB / 4);
        *block = kept;
        kept = block;
        usleep(100);
    }
    return unused;
}

static void say_and_exit(int number)
{
    dprintf(STDOUT_FILENO, "signal %d after %f\n", number, cpu_time());
    _exit(7);
}

/* Children that fill `each` more, beside what they share, and then wait until all have. */
static void fork_sharers(int count, size_t each)
{
    int ready[2];
    int gate[2];
    if (pipe(ready) || pipe(gate))
        exit(1);
    for (int i = 0; i < count; i++) {
        if (fork() == 0) {
            close(gate[1]);
            kept = fill(each);
            _exit(write(ready[1], "", 1) != 1 || read(gate[0], &(char){ 0 }, 1));
        }
    }
    for (int i = 0; i < count; i++)
        if (read(ready[0], &(char){ 0 }, 1) != 1)
            exit(1);
    if (each > MIB)
        pause();
    usleep(100000);
    close(gate[1]);
    while (wait(NULL) > 0)
        continue;
}

static void fork_burners(double seconds, int count)
{
    for (int i = 0; i != count; i++) {
        if (fork() == 0) {
            burn(seconds);
            _exit(0);
        }
        wait(NULL);
    }
}

static void detach(void)
{
    if (fork() != 0)
        exit(0);
    setsid();
    if (fork() != 0)
        _exit(0);
    printf("%d\n", getpid());
    fflush(stdout);
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_IGN);
}

int main(int count, char **arguments)
{
    const char *mode = arguments[1];
    double amount = count > 2 ? atof(arguments[2]) : 0;
    pthread_t thread;
    if (!strcmp(mode, "burn")) {
        burn(amount);
    } else if (!strcmp(mode, "spin") || !strcmp(mode, "deaf")) {
        lose();
        signal(SIGXCPU, *mode == 'd' ? SIG_IGN : SIG_DFL);
        spin(NULL);
    } else if (!strcmp(mode, "threads")) {
        signal(SIGXCPU, say_and_exit);
        for (int i = 1; i < amount; i++)
            pthread_create(&thread, NULL, spin, NULL);
        spin(NULL);
    } else if (!strcmp(mode, "children")) {
        fork_burners(amount, count > 3 ? atoi(arguments[3]) : -1);
    } else if (!strcmp(mode, "unwaited")) {
        signal(SIGCHLD, SIG_IGN);
        fork_burners(amount, -1);
    } else if (!strcmp(mode, "daemon")) {
        detach();
        spin(NULL);
    } else if (!strcmp(mode, "sleeping-daemon")) {
        detach();
        pause();
    } else if (!strcmp(mode, "hop")) {
        for (detach(); fork() == 0;)
            setsid();
    } else if (!strcmp(mode, "sleep")) {
        lose();
        pause();
    } else if (!strcmp(mode, "hoard")) {
        lose();
        hoard(NULL);
    } else if (!strcmp(mode, "hoard-without-main")) {
        pthread_create(&thread, NULL, hoard, NULL);
        pthread_exit(NULL);
    } else if (!strcmp(mode, "spike")) {
        free(fill(amount * MIB));
    } else if (!strcmp(mode, "reserve")) {
        kept = mmap(NULL, amount * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    } else if (!strcmp(mode, "small-blocks")) {
        for (int i = 0; i < amount * MIB / 32; i++) {
            void **block = malloc(24);
            *block = kept;
            kept = block;
        }
        printf("%f\n", cpu_time());
    } else if (!strcmp(mode, "share")) {
        kept = fill(amount * MIB);
        fork_sharers(4, 1);
    } else if (!strcmp(mode, "spread")) {
        fork_sharers(4, amount * MIB);
    } else if (!strcmp(mode, "vfork")) {
        kept = fill(amount * MIB);
        if (vfork() == 0)
            _exit(usleep(100000));
    } else {
        return 2;
    }
    return 0;
}
