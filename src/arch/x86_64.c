#include "arch/arch.h"
#include "arch/x86_64_assembly.h"

#include <errno.h>
#include <string.h>
#include <sys/syscall.h>

enum { KERNEL_SA_RESTORER = 0x04000000, SYSCALL_SIZE = 2, MOVE_SIZE = 5, MOVE_TO_EAX = 0xb8 };

void arch_signal_return(void);

ASM_FUNCTION("arch_capture_registers", "mov %rdi, %rdx\n"
                                       "xor %eax, %eax\n"
                                       "mov $18, %ecx\n"
                                       "rep stosq\n"
                                       "mov %rbx, 3*8(%rdx)\n"
                                       "mov %rbp, 6*8(%rdx)\n"
                                       "lea 8(%rsp), %rax\n"
                                       "mov %rax, 7*8(%rdx)\n"
                                       "mov %r12, 12*8(%rdx)\n"
                                       "mov %r13, 13*8(%rdx)\n"
                                       "mov %r14, 14*8(%rdx)\n"
                                       "mov %r15, 15*8(%rdx)\n"
                                       "mov (%rsp), %rax\n"
                                       "mov %rax, 17*8(%rdx)\n"
                                       "ret\n");

ASM_FUNCTION("arch_call_on_stack", "push %rbp\n"
                                   ".cfi_def_cfa_offset 16\n"
                                   ".cfi_offset %rbp, -16\n"
                                   "mov %rsp, %rbp\n"
                                   ".cfi_def_cfa_register %rbp\n"
                                   "mov %rdx, %rsp\n"
                                   "call *%rsi\n"
                                   "leave\n"
                                   ".cfi_def_cfa %rsp, 8\n"
                                   "ret\n");

ASM_FUNCTION("arch_signal_return", "mov $15, %rax\n"
                                   "syscall\n");

thunk_handler *arch_thunk_handler;

_Static_assert(ARCH_THUNK_COUNT == 1024, "as many as are repeated below");

ASM_FUNCTION("arch_thunks", ".set number, 0\n"
                            ".rept 1024\n"
                            "endbr64\n"
                            "mov $number, %r11d\n"
                            "jmp arch_enter_thunk\n"
                            ".org arch_thunks + 16 * (number + 1), 0xcc\n"
                            ".set number, number + 1\n"
                            ".endr\n");

ASM_FUNCTION("arch_enter_thunk", "push %rbp\n"
                                 ".cfi_def_cfa_offset 16\n"
                                 ".cfi_offset %rbp, -16\n"
                                 "mov %rsp, %rbp\n"
                                 ".cfi_def_cfa_register %rbp\n"
                                 "push %r9\n"
                                 "push %r8\n"
                                 "push %rcx\n"
                                 "push %rdx\n"
                                 "push %rsi\n"
                                 "push %rdi\n"
                                 "mov %r11, %rdi\n"
                                 "mov %rsp, %rsi\n"
                                 "mov %rbp, %rdx\n"
                                 "lea 16(%rbp), %rcx\n"
                                 "call *arch_thunk_handler(%rip)\n"
                                 "leave\n"
                                 ".cfi_def_cfa %rsp, 8\n"
                                 "ret\n");

void arch_enter_request(void);

arch_request_handler *arch_serve_request;
bool arch_has_xsave;
/* A request has no room for an address, so it calls through the thread's storage. */
static __thread
    __attribute__((tls_model("initial-exec"))) void (*volatile request_entry)(void) = arch_enter_request;

/* The request has stepped over the red zone, and the return steps back. The pushes make a struct
 * arch_request. The mask of xsave has all vector registers, which take 2,688 bytes, but not the tiles. */
ASM_FUNCTION("arch_enter_request", ".cfi_def_cfa_offset 136\n"
                                   ".cfi_offset %rip, -136\n"
                                   "endbr64\n"
                                   "push %rbp\n"
                                   ".cfi_def_cfa_offset 144\n"
                                   ".cfi_offset %rbp, -144\n"
                                   "mov %rsp, %rbp\n"
                                   ".cfi_def_cfa_register %rbp\n"
                                   ".irp name, r11, r10, r9, r8, rdi, rsi, rcx\n"
                                   "push %\\name\n"
                                   ".endr\n"
                                   "push $7\n"
                                   "lea 144(%rbp), %rcx\n"
                                   "push %rcx\n"
                                   "push %rdx\n"
                                   "push %rax\n"
                                   "mov %rsp, %rdi\n"
                                   "sub $2688, %rsp\n"
                                   "and $-64, %rsp\n"
                                   "cmpb $0, arch_has_xsave(%rip)\n"
                                   "je 1f\n"
                                   ".irp offset, 0, 8, 16, 24, 32, 40, 48, 56\n"
                                   "movq $0, 512+\\offset(%rsp)\n"
                                   ".endr\n"
                                   "mov $0xe7, %eax\n"
                                   "xor %edx, %edx\n"
                                   "xsave64 (%rsp)\n"
                                   "call *arch_serve_request(%rip)\n"
                                   "mov %rax, %rcx\n"
                                   "mov $0xe7, %eax\n"
                                   "xor %edx, %edx\n"
                                   "xrstor64 (%rsp)\n"
                                   "jmp 2f\n"
                                   "1: fxsave64 (%rsp)\n"
                                   "call *arch_serve_request(%rip)\n"
                                   "mov %rax, %rcx\n"
                                   "fxrstor64 (%rsp)\n"
                                   "2: mov %rcx, %rdx\n"
                                   "mov -88(%rbp), %rax\n"
                                   "lea -56(%rbp), %rsp\n"
                                   ".irp name, rcx, rsi, rdi, r8, r9, r10, r11, rbp\n"
                                   "pop %\\name\n"
                                   ".endr\n"
                                   ".cfi_def_cfa %rsp, 136\n"
                                   ".cfi_restore %rbp\n"
                                   "ret $128\n");

/* Four rotations of rdi that add up to none, and an exchange of rbx with itself. */
const unsigned char arch_request_code[ARCH_REQUEST_SIZE] = { 0x48, 0xc1, 0xc7, 0x03, 0x48, 0xc1, 0xc7,
                                                             0x0d, 0x48, 0xc1, 0xc7, 0x3d, 0x48, 0xc1,
                                                             0xc7, 0x33, 0x48, 0x87, 0xdb };

void arch_requests_start(arch_request_handler *handler)
{
    arch_has_xsave = x86_has_xsave();
    arch_serve_request = handler;
}

void *arch_patch_request(void *request)
{
    static const char call[] = "\x48\x8d\x64\x24\x80" /* lea -128(%rsp), %rsp */
                               "\x64\xff\x14\x25";    /* call *%fs:OFFSET */
    static const char padding[] = "\x66\x0f\x1f\x44\x00\x00";
    uintptr_t thread;
    __asm__("mov %%fs:0, %0" : "=r"(thread));
    int32_t offset = (int32_t)((uintptr_t)&request_entry - thread);
    _Static_assert(sizeof call + sizeof offset + sizeof padding - 2 == ARCH_REQUEST_SIZE,
                   "it fills the place");
    return mempcpy(mempcpy(mempcpy(request, call, sizeof call - 1), &offset, sizeof offset), padding,
                   sizeof padding - 1);
}

void arch_context_registers(const ucontext_t *context, struct registers *registers)
{
    static const int order[ARCH_REGISTER_COUNT] = { REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                                    REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                                    REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP };
    for (size_t i = 0; i < ARCH_REGISTER_COUNT; i++)
        registers->value[i] = (uintptr_t)context->uc_mcontext.gregs[order[i]];
    registers->pc = (uintptr_t)context->uc_mcontext.gregs[REG_RIP];
}

uintptr_t arch_context_return_address(const ucontext_t *context)
{
    return *(const uintptr_t *)context->uc_mcontext.gregs[REG_RSP];
}

/* SYSCALL leaves its return address in rcx. The kernel steps back over it when it means to restart the call.
 */
static bool in_system_call(const greg_t *registers)
{
    return registers[REG_RCX] == registers[REG_RIP] ||
           registers[REG_RCX] == registers[REG_RIP] + SYSCALL_SIZE;
}

size_t arch_context_vectors(const ucontext_t *context, const void **start)
{
    /* No vector register survives a call into libc, so those of a waiting thread hold only stale copies. */
    if (!context->uc_mcontext.fpregs || in_system_call(context->uc_mcontext.gregs))
        return 0;
    *start = context->uc_mcontext.fpregs->_xmm;
    return sizeof context->uc_mcontext.fpregs->_xmm;
}

/* The length of an indirect call, without prefixes, from its ModRM byte and the one after. 0 if it is none.
 */
static size_t indirect_call_size(const uint8_t *code)
{
    enum { OPCODE = 0xff, EXTENSION = 2, HAS_SIB = 4, NO_BASE = 5 };
    unsigned mode = code[1] >> 6;
    unsigned base = code[1] & 7;
    if (code[0] != OPCODE || (code[1] >> 3 & 7) != EXTENSION)
        return 0;
    if (mode == 3)
        return 2;
    size_t size = base == HAS_SIB ? 3 : 2;
    base = base == HAS_SIB ? code[2] & 7 : base;
    return size + (mode == 1 ? 1 : mode == 2 || base == NO_BASE ? 4 : 0);
}

bool arch_follows_call(const void *return_address)
{
    enum { DIRECT_CALL = 0xe8, DIRECT_SIZE = 5 };
    uint8_t code[ARCH_LONGEST_CALL + 1] = { 0 };
    memcpy(code, (const uint8_t *)return_address - ARCH_LONGEST_CALL, ARCH_LONGEST_CALL);
    for (size_t size = 2; size <= ARCH_LONGEST_CALL; size++)
        if (indirect_call_size(code + ARCH_LONGEST_CALL - size) == size)
            return true;
    return code[ARCH_LONGEST_CALL - DIRECT_SIZE] == DIRECT_CALL;
}

bool arch_is_signal_return(const void *code)
{
    return memcmp(code, "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05", ARCH_SIGNAL_RETURN_SIZE) ==
           0; /* mov $15, %rax; syscall */
}

const ucontext_t *arch_trampoline_context(uintptr_t stack_pointer)
{
    return (const ucontext_t *)stack_pointer;
}

/* Calls that fail with EINTR in spite of SA_RESTART; those on sockets do when a timeout is set. See
 * signal(7). */
static bool is_repeatable_wait(int32_t number)
{
    enum { EPOLL_PWAIT2 = 441 }; /* Older headers lack it. */
    static const int32_t waits[] = { SYS_pause,       SYS_nanosleep, SYS_clock_nanosleep, SYS_poll,
                                     SYS_ppoll,       SYS_select,    SYS_pselect6,        SYS_epoll_wait,
                                     SYS_epoll_pwait, EPOLL_PWAIT2,  SYS_rt_sigsuspend,   SYS_rt_sigtimedwait,
                                     SYS_futex,       SYS_accept,    SYS_accept4,         SYS_connect,
                                     SYS_read,        SYS_readv,     SYS_recvfrom,        SYS_recvmsg,
                                     SYS_recvmmsg,    SYS_write,     SYS_writev,          SYS_sendto,
                                     SYS_sendmsg,     SYS_sendmmsg,  SYS_msgrcv,          SYS_msgsnd,
                                     SYS_semop,       SYS_semtimedop };
    for (size_t i = 0; i < sizeof waits / sizeof *waits; i++)
        if (waits[i] == number)
            return true;
    return false;
}

/* The start of a "mov N(%rsp), %reg" that ends here and leaves rax alone, or NULL. */
static const uint8_t *argument_load_before(const uint8_t *end)
{
    enum { LOAD = 0x8b, REGISTER_BITS = 0x38, BYTE_OFFSET_WITH_BASE = 0x44, BASE_IS_RSP = 0x24 };
    enum { WIDE = 0x48, WIDE_AND_HIGH = 0x4c, HIGH = 0x44 };
    const uint8_t *load = end - 4;
    bool is_high = load[-1] == WIDE_AND_HIGH || load[-1] == HIGH;
    if (load[0] != LOAD || (load[1] & ~REGISTER_BITS) != BYTE_OFFSET_WITH_BASE || load[2] != BASE_IS_RSP ||
        !(is_high || load[1] & REGISTER_BITS))
        return NULL;
    return load - (is_high || load[-1] == WIDE);
}

static bool ends_with(const uint8_t *end, const char *code, size_t size)
{
    return memcmp(end - size, code, size) == 0;
}

/* The result has replaced the call's number, so it is known only from the code that set it. -1 if not. */
static int32_t number_of_system_call(const ucontext_t *context, frame_finder *find_frame)
{
    static const char clear_eax[] = "\x31\xc0";
    static const char load_rax[] = "\x48\x8b\x44\x24"; /* From the stack; a byte of offset follows. */
    /* From glibc 2.41, threads wait in __syscall_cancel_arch, whose caller has the number as its seventh
     * argument. */
    static const char cancellable[] = "\x4c\x8b\x44\x24\x08\x4c\x8b\x4c\x24\x10\x4c\x89\x5c\x24\x08";
    const uint8_t *end = (const uint8_t *)context->uc_mcontext.gregs[REG_RIP] - SYSCALL_SIZE;
    if (ends_with(end, cancellable, sizeof cancellable - 1)) {
        const int32_t *arguments = (const int32_t *)find_frame(context, 2);
        return arguments ? *arguments : -1;
    }
    if (ends_with(end - 1, load_rax, sizeof load_rax - 1))
        return *(const int32_t *)(context->uc_mcontext.gregs[REG_RSP] + (int8_t)end[-1]);
    for (const uint8_t *load; (load = argument_load_before(end));)
        end = load;
    if (ends_with(end, clear_eax, sizeof clear_eax - 1))
        return 0;
    int32_t number;
    memcpy(&number, end - sizeof number, sizeof number);
    return end[-MOVE_SIZE] == MOVE_TO_EAX ? number : -1;
}

bool arch_system_call_result(const ucontext_t *context, long *result)
{
    const greg_t *registers = context->uc_mcontext.gregs;
    *result = registers[REG_RAX];
    return registers[REG_RCX] == registers[REG_RIP];
}

void arch_restart_system_call(ucontext_t *context, frame_finder *find_frame)
{
    greg_t *registers = context->uc_mcontext.gregs;
    if (registers[REG_RAX] != -EINTR || registers[REG_RCX] != registers[REG_RIP])
        return;
    int32_t number = number_of_system_call(context, find_frame);
    if (is_repeatable_wait(number)) {
        registers[REG_RAX] = number;
        registers[REG_RIP] -= SYSCALL_SIZE;
    }
}

struct arch_access arch_faulting_access(const ucontext_t *context)
{
    enum { BY_A_WRITE = 2 }; /* In the error code of a page fault. */
    return (struct arch_access){ context->uc_mcontext.gregs[REG_ERR] & BY_A_WRITE, 0 };
}

void arch_set_stepping(ucontext_t *context, bool steps)
{
    enum { TRAP_FLAG = 1 << 8 };
    greg_t *flags = &context->uc_mcontext.gregs[REG_EFL];
    *flags = steps ? *flags | TRAP_FLAG : *flags & ~TRAP_FLAG;
}

void arch_return_at_once(struct registers *registers)
{
    registers->pc = *(const uintptr_t *)registers->value[ARCH_STACK_POINTER];
    registers->value[ARCH_STACK_POINTER] += sizeof registers->pc;
}

void arch_set_restorer(struct kernel_action *action)
{
    action->flags |= KERNEL_SA_RESTORER;
    action->restorer = arch_signal_return;
}
