#include "launch/filter.h"

#include "arch/arch.h"

#include <linux/audit.h>
#include <linux/seccomp.h>
#include <string.h>
#include <sys/syscall.h>

static const int our_calls[] = {
    SYS_brk,
    SYS_close,
    SYS_connect,
    SYS_faccessat,
    SYS_fcntl,
    SYS_fstat,
    SYS_ftruncate,
    SYS_futex,
    SYS_getcwd,
    SYS_getdents64,
    SYS_getegid,
    SYS_geteuid,
    SYS_getgid,
    SYS_getpid,
    SYS_getppid,
    SYS_getsockopt,
    SYS_gettid,
    SYS_getuid,
    SYS_getxattr,
    SYS_madvise,
    SYS_memfd_create,
    SYS_mincore,
    SYS_mmap,
    SYS_mprotect,
    SYS_mremap,
    SYS_munmap,
    SYS_nanosleep,
    SYS_newfstatat,
    SYS_openat,
    SYS_prctl,
    SYS_pread64,
    SYS_prlimit64,
    SYS_read,
    SYS_readlinkat,
    SYS_rt_sigaction,
    SYS_rt_sigpending,
    SYS_rt_sigprocmask,
    SYS_rt_sigreturn,
    SYS_rt_tgsigqueueinfo,
    SYS_sched_yield,
    SYS_sendmsg,
    SYS_sigaltstack,
    SYS_socket,
    SYS_statfs,
    SYS_tgkill,
    SYS_timer_create,
    SYS_timer_delete,
    SYS_timer_settime,
};

static bool jump_is_taken(unsigned operation, uint32_t value, uint32_t operand)
{
    if (operation == BPF_JSET)
        return value & operand;
    return operation == BPF_JEQ   ? value == operand
           : operation == BPF_JGT ? value > operand
                                  : value >= operand;
}

/* Runs the part of classic BPF that filters are made of. Anything else counts as fatal. */
static uint32_t run_filter(const struct sock_fprog *filter, const struct seccomp_data *call)
{
    uint32_t value = 0;
    for (size_t at = 0; at < filter->len; at++) {
        struct sock_filter step = filter->filter[at];
        if (step.code == (BPF_RET | BPF_K))
            return step.k;
        if (step.code == (BPF_LD | BPF_W | BPF_ABS) && step.k <= sizeof *call - sizeof value)
            memcpy(&value, (const char *)call + step.k, sizeof value);
        else if (step.code == (BPF_ALU | BPF_AND | BPF_K))
            value &= step.k;
        else if (step.code == (BPF_JMP | BPF_JA))
            at += step.k;
        else if (BPF_CLASS(step.code) == BPF_JMP && BPF_SRC(step.code) == BPF_K)
            at += jump_is_taken(BPF_OP(step.code), value, step.k) ? step.jt : step.jf;
        else
            break;
    }
    return SECCOMP_RET_KILL;
}

bool filter_kills_for(const struct sock_fprog *filter, int call, uint64_t third_argument)
{
    struct seccomp_data data = { .nr = call,
                                 .arch = ARCH_ELF_MACHINE | __AUDIT_ARCH_64BIT | __AUDIT_ARCH_LE,
                                 .args[2] = third_argument };
    /* This mask makes killing the process look like killing the thread. */
    uint32_t action = run_filter(filter, &data) & SECCOMP_RET_ACTION;
    return action == SECCOMP_RET_KILL || action == SECCOMP_RET_TRAP;
}

bool filter_kills_runtime(const struct sock_fprog *filter)
{
    for (size_t i = 0; i < sizeof our_calls / sizeof *our_calls; i++)
        if (filter_kills_for(filter, our_calls[i], 0))
            return true;
    return false;
}
