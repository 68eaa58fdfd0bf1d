/* Installs a seccomp filter that kills on every system call that the program itself does not need. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define ALLOW(name) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##name, 0, 1), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

static struct sock_filter steps[] = {
    BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
    ALLOW(write), ALLOW(brk), ALLOW(exit_group), ALLOW(rt_sigaction), ALLOW(clone), ALLOW(set_robust_list),
    ALLOW(wait4), ALLOW(rt_sigprocmask),
    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
};

static void *volatile kept;

int main(int argc, char **argv)
{
    struct sock_fprog filter = { sizeof steps / sizeof *steps, steps };
    kept = malloc(1234);
    if (argc < 2 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0)
        return 1;
    if (strcmp(argv[1], "strict") == 0) {
        if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) != 0)
            return 2;
        kept = malloc(10);
        syscall(SYS_exit, write(1, "sandboxed\n", 10));
    }
    if (strcmp(argv[1], "prctl") == 0 ? prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter)
                                      : syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter))
        return 2;
    kept = realloc(kept, 5000);
    if (signal(SIGTERM, SIG_IGN) != SIG_DFL)
        return 3;
    int status;
    if (fork() == 0)
        _exit((kept = malloc(10)) ? 4 : 5);
    if (wait(&status) < 0 || !WIFEXITED(status) || WEXITSTATUS(status) != 4)
        return 6;
    return (int)write(1, "sandboxed\n", 10);
}
