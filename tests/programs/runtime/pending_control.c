/* Holds back memloupe's control signal until it is pending, and prints for whom the kernel keeps it. It then
 * waits for the end of its input. */
#include <stdio.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(void)
{
    long ours = 1L << 32, pending = 0;
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &ours, 0, 8);
    puts("up");
    fflush(stdout);
    while (!pending) {
        usleep(1000);
        syscall(SYS_rt_sigpending, &pending, 8);
    }
    FILE *status = fopen("/proc/self/status", "r");
    for (char line[999]; fgets(line, sizeof line, status);)
        fputs(line, stderr);
    syscall(SYS_rt_sigprocmask, SIG_UNBLOCK, &ours, 0, 8);
    getchar();
}
