#include "runtime/process/resuming.h"

#include <string.h>
#include <time.h>

#include "arch/x86_64_assembly.h"
#include "freestanding/kernel.h"
#include "launch/wait_mark.h"
#include "ledger/ledger.h"
#include "runtime/core/lock.h"
#include "runtime/libc/libc.h"
#include "runtime/scan/origin.h"

enum { SYSCALL_SIZE = 2, XSAVE_MARK = 0x46505853, XSAVE_MARK_AT = 464 };

_Noreturn void resume_context(const greg_t *registers, const void *vectors, uint64_t features,
                              const sigset_t *mask);

/* The order of the registers is that of gregset_t. A system call is next, which overwrites rcx and r11. */
/* clang-format off */
ASM_FUNCTION("resume_context",
             ".cfi_undefined %rip\n"
             "mov %rdi, %rbx\n"
             "mov %rsi, %r12\n"
             "mov %rdx, %r13\n"
             "mov $14, %eax\n" /* rt_sigprocmask */
             "mov $2, %edi\n"
             "mov %rcx, %rsi\n"
             "xor %edx, %edx\n"
             "mov $8, %r10d\n"
             "syscall\n"
             "mov %r13, %rax\n"
             "mov %r13, %rdx\n"
             "shr $32, %rdx\n"
             "xrstor64 (%r12)\n"
             "mov %rbx, %r11\n"
             ".set place, 0\n"
             ".irp name, r8, r9, r10, rcx, r12, r13, r14, r15, rdi, rsi, rbp, rbx, rdx\n"
             "mov place(%r11), %\\name\n"
             ".set place, place + 8\n"
             ".endr\n"
             "mov $219, %eax\n" /* restart_syscall */
             "push 17*8(%r11)\n"
             "popf\n"
             "mov 16*8(%r11), %rcx\n"
             "mov 15*8(%r11), %rsp\n"
             "jmp *%rcx\n");
/* clang-format on */

/* Those whose deadline the kernel keeps for restart_syscall(2). A futex is interrupted only if it has one. */
static bool has_kept_deadline(const greg_t *registers)
{
    greg_t number = registers[REG_RAX];
    return number == SYS_nanosleep || number == SYS_poll || number == SYS_futex ||
           number == SYS_restart_syscall ||
           (number == SYS_clock_nanosleep && !(registers[REG_RSI] & TIMER_ABSTIME));
}

bool resuming_prepare(ucontext_t *context, uintptr_t mark)
{
    greg_t *registers = context->uc_mcontext.gregs;
    greg_t after = registers[REG_RIP];
    if (registers[REG_RAX] != -EINTR || registers[REG_RCX] != after)
        return false;
    long number =
        wait_mark_read(mark, (uintptr_t)registers[REG_RDI], (uintptr_t)registers[REG_RSP], (uintptr_t)after);
    if (number >= 0 && number != SYS_close) {
        registers[REG_RAX] = number;
        registers[REG_RIP] -= SYSCALL_SIZE;
    } else if (!libc_is_musl()) {
        arch_restart_system_call(context, origin_after_returns);
    }
    return registers[REG_RIP] != after && has_kept_deadline(registers);
}

/* Further ones of ours would be handled on the way out, and end the wait after all. */
static bool drop_repeated_signals(void)
{
    KEEP_ERRNO;
    uint64_t ours = signal_bit(LEDGER_CONTROL_SIGNAL);
    for (siginfo_t info;
         syscall(SYS_rt_sigtimedwait, &ours, &info, &(struct timespec){ 0 }, sizeof ours) > 0;) {
        if (info.si_code != SI_QUEUE) {
            syscall(SYS_tgkill, kernel_pid(), kernel_tid(), LEDGER_CONTROL_SIGNAL);
            return false;
        }
    }
    return true;
}

/* A return through the kernel would make it forget the deadline, and the wait would begin again. */
void resuming_leave_handler(ucontext_t *context)
{
    const char *vectors = (const char *)context->uc_mcontext.fpregs;
    struct {
        uint32_t mark, size;
        uint64_t features;
    } layout = { 0 };
    if (vectors)
        memcpy(&layout, vectors + XSAVE_MARK_AT, sizeof layout);
    enum { DISARMS_ITSELF = INT32_MIN }; /* SS_AUTODISARM, which only the kernel undoes. */
    if (layout.mark == XSAVE_MARK && !(context->uc_stack.ss_flags & DISARMS_ITSELF) &&
        drop_repeated_signals())
        resume_context(context->uc_mcontext.gregs, vectors, layout.features, &context->uc_sigmask);
}
