#include "runtime/process/sandbox.h"

#include "arch/arch.h"
#include "runtime/core/lock.h"
#include "runtime/core/pages.h"
#include "runtime/core/state.h"
#include "runtime/heat/sampler.h"
#include "runtime/modes/guard_area.h"
#include "runtime/process/fault_mask.h"
#include "runtime/process/signals.h"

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

static bool is_fatal_call(const struct sock_fprog *filter, int number, uint64_t third_argument)
{
    struct seccomp_data call = { .nr = number,
                                 .arch = ARCH_ELF_MACHINE | __AUDIT_ARCH_64BIT | __AUDIT_ARCH_LE,
                                 .args[2] = third_argument };
    /* This mask makes killing the process look like killing the thread. */
    uint32_t action = run_filter(filter, &call) & SECCOMP_RET_ACTION;
    return action == SECCOMP_RET_KILL || action == SECCOMP_RET_TRAP;
}

bool sandbox_is_fatal(const struct sock_fprog *filter)
{
    /* The kernel will refuse it; libseccomp tests for features that way. */
    if (!address_is_readable((uintptr_t)filter) || !filter->len ||
        !address_is_readable((uintptr_t)filter->filter) ||
        !address_is_readable((uintptr_t)&filter->filter[filter->len - 1]))
        return false;
    /* The arguments are left 0: a filter that looks at them is judged by that one case. */
    for (size_t i = 0; i < COUNT_OF(our_calls); i++)
        if (is_fatal_call(filter, our_calls[i], 0))
            return true;
    /* But for the advice that guards pages, which is newer than most filters. */
    bool has_markers = !guard_area_splits_for(page_size);
    return has_markers && (is_fatal_call(filter, SYS_madvise, INSTALL_MARKERS) ||
                           is_fatal_call(filter, SYS_madvise, REMOVE_MARKERS));
}

void sandbox_withdraw(void)
{
    runtime_stop(TROUBLE_SANDBOXED);
    session.libraries.length = 0;
    {
        LOCK_TABLES;
        sampler_stop();
        signals_withdraw();
        runtime_fall_silent();
    }
    /* The lock would put the mask back. */
    fault_mask_give_up();
}
