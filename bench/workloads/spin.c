/* spin THREADS: spins until SIGXCPU or SIGTERM, and prints its CPU time at that moment. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static void report(int number)
{
    (void)number;
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    dprintf(STDOUT_FILENO, "%ld.%09ld\n", (long)now.tv_sec, now.tv_nsec);
    _exit(0);
}

static void *spin(void *unused)
{
    for (volatile unsigned long count = 0;; count++)
        continue;
    return unused;
}

int main(int count, char **arguments)
{
    signal(SIGXCPU, report);
    signal(SIGTERM, report);
    pthread_t thread;
    for (int i = 1; count > 1 && i < atoi(arguments[1]); i++)
        pthread_create(&thread, NULL, spin, NULL);
    spin(NULL);
}
