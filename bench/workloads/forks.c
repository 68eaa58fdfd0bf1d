/* Starts children that exit at once, one after the other, and prints the seconds that each took. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    long count = atol(argv[1]);
    double start = now();
    for (long i = 0; i < count; i++) {
        if (fork() == 0)
            _exit(0);
        if (wait(NULL) < 0)
            return 1;
    }
    printf("%.9f\n", (now() - start) / count);
}
