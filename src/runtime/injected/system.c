/* What else the runtime takes from libc, made from system calls; and runtime/libc/libc.h for a process whose
 * libc it must not call. */
#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "arch/arch.h"
#include "arch/x86_64_assembly.h"
#include "runtime/core/lock.h"
#include "runtime/core/storage.h"
#include "runtime/injected/injected.h"
#include "runtime/libc/libc.h"
#include "runtime/loader/linking.h"

enum { LAST_ERROR = 4095, HAS_RESTORER = 0x04000000 };

char **environ;
char *program_invocation_name = "";

static uintptr_t errno_offset; /* From the thread pointer; 0 while we have one of our own. */
static int (*read_clock)(clockid_t, struct timespec *);

void system_share_errno(int *(*location)(void))
{
    errno_offset = location ? (uintptr_t)location() - pthread_self() : 0;
}

int *__errno_location(void)
{
    static THREAD_LOCAL int own;
    return errno_offset ? (int *)(pthread_self() + errno_offset) : &own;
}

long system_call(long number, long a, long b, long c, long d, long e, long f) __asm__("syscall");

long system_call(long number, long a, long b, long c, long d, long e, long f)
{
    register long fourth __asm__("r10") = d;
    register long fifth __asm__("r8") = e;
    register long sixth __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(fourth), "r"(fifth), "r"(sixth)
                     : "rcx", "r11", "memory");
    if (number >= 0 || number < -LAST_ERROR)
        return number;
    errno = (int)-number;
    return -1;
}

int prctl(int option, ...)
{
    va_list list;
    va_start(list, option);
    long arguments[4];
    for (size_t i = 0; i < COUNT_OF(arguments); i++)
        arguments[i] = va_arg(list, long);
    va_end(list);
    return (int)system_call(SYS_prctl, option, arguments[0], arguments[1], arguments[2], arguments[3], 0);
}

uid_t geteuid(void)
{
    return (uid_t)system_call(SYS_geteuid, 0, 0, 0, 0, 0, 0);
}

pid_t getppid(void)
{
    return (pid_t)system_call(SYS_getppid, 0, 0, 0, 0, 0, 0);
}

int getrlimit(__rlimit_resource_t resource, struct rlimit *limit)
{
    return (int)system_call(SYS_prlimit64, 0, resource, 0, (long)limit, 0, 0);
}

unsigned long getauxval(unsigned long type)
{
    for (const unsigned long *pair = (const unsigned long *)memloupe_injection.auxiliary_vector; *pair;
         pair += 2)
        if (*pair == type)
            return pair[1];
    return 0;
}

void system_start_clock(void)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    const Elf64_Phdr *segments = header ? (const Elf64_Phdr *)((const char *)header + header->e_phoff) : NULL;
    struct link_map vdso = { 0 };
    for (size_t i = 0; header && i < header->e_phnum; i++) {
        if (segments[i].p_type == PT_LOAD && !segments[i].p_offset)
            vdso.l_addr = (uintptr_t)header - segments[i].p_vaddr;
        else if (segments[i].p_type == PT_DYNAMIC)
            vdso.l_ld = (Elf64_Dyn *)((uintptr_t)header + segments[i].p_offset);
    }
    read_clock = linking_in(&vdso, "__vdso_clock_gettime").address;
}

int clock_gettime(clockid_t clock, struct timespec *time)
{
    return read_clock ? read_clock(clock, time)
                      : (int)system_call(SYS_clock_gettime, clock, (long)time, 0, 0, 0, 0);
}

pthread_t pthread_self(void)
{
    return thread_pointer();
}

int sigfillset(sigset_t *set)
{
    /* As in glibc, less the two signals that libc keeps for itself. */
    *set = (sigset_t){ { ~(signal_bit(32) | signal_bit(33)) } };
    return 0;
}

int sigaddset(sigset_t *set, int number)
{
    set->__val[0] |= signal_bit(number);
    return 0;
}

int sigdelset(sigset_t *set, int number)
{
    set->__val[0] &= ~signal_bit(number);
    return 0;
}

int libc_sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    struct kernel_action given = { 0 };
    struct kernel_action before = { 0 };
    if (action)
        given = (struct kernel_action){ action->sa_sigaction, (unsigned)action->sa_flags, action->sa_restorer,
                                        action->sa_mask.__val[0] };
    if (!(given.flags & HAS_RESTORER) && (uintptr_t)given.handler > (uintptr_t)SIG_IGN)
        arch_set_restorer(&given);
    if (system_call(SYS_rt_sigaction, number, action ? (long)&given : 0, (long)&before, sizeof given.mask, 0,
                    0))
        return -1;
    if (old)
        *old = (struct sigaction){ .sa_sigaction = before.handler,
                                   .sa_mask = { { before.mask } },
                                   .sa_flags = (int)before.flags,
                                   .sa_restorer = before.restorer };
    return 0;
}

const struct link_map *libc_object(void)
{
    return linking_patched("_exit").object;
}

bool libc_is_musl(void)
{
    return memloupe_injection.is_musl;
}

char **libc_initial_stack(void)
{
    return (char **)memloupe_injection.initial_stack;
}

/* clang-format off */
#define EACH_KEPT(move) move("rbx", "0") move("rbp", "8") move("r12", "16") move("r13", "24") move("r14", "32") move("r15", "40")
#define SAVE(name, place) "mov %" name ", " place "(%rdi)\n"
#define LOAD(name, place) "mov " place "(%rdi), %" name "\n"

ASM_FUNCTION("_setjmp",
             EACH_KEPT(SAVE)
             "lea 8(%rsp), %rax\n"
             SAVE("rax", "48")
             "mov (%rsp), %rax\n"
             SAVE("rax", "56")
             "xor %eax, %eax\n"
             "ret\n");

ASM_FUNCTION("_longjmp",
             EACH_KEPT(LOAD)
             LOAD("rsp", "48")
             "mov %esi, %eax\n"
             "jmp *56(%rdi)\n");

/* Takes a function, a stack, flags and an argument. The new thread finds the first and the last on its stack. */
ASM_FUNCTION("__clone",
             "and $-16, %rsi\n"
             "sub $16, %rsi\n"
             "mov %rdi, (%rsi)\n"
             "mov %rcx, 8(%rsi)\n"
             "mov %edx, %edi\n"
             "mov $56, %eax\n"
             "syscall\n"
             "test %eax, %eax\n"
             "jz 1f\n"
             "ret\n"
             "1: .cfi_undefined %rip\n"
             "pop %rax\n"
             "pop %rdi\n"
             "call *%rax\n"
             "mov %eax, %edi\n"
             "mov $60, %eax\n"
             "syscall\n");
/* clang-format on */
