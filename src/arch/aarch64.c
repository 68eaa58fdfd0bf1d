#include "arch/arch.h"

#include <string.h>

#define ASM_CODE(name, body)                                                                          \
    __asm__(".pushsection .text\n.balign 4\n.globl " name "\n.hidden " name "\n.type " name           \
            ", %function\n" name ":\n.cfi_startproc\n" body ".cfi_endproc\n.size " name ", . - " name \
            "\n.popsection")

/* The landing pad of an indirect call, as all are under -fno-plt. It is nothing on a core without BTI. */
#define LANDING_PAD "hint 34\n"
#define ASM_FUNCTION(name, body) ASM_CODE(name, LANDING_PAD body)

#define EACH_VECTOR                                                                                          \
    "0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, " \
    "28, 29, 30, 31"

static const uint32_t move_sigreturn_number = 0xd2801168; /* mov x8, #139 */
static const uint32_t system_call = 0xd4000001;           /* svc #0 */
static const uint32_t call_register = 0xd63f0000;         /* blr x0 */
static const uint32_t register_field = 31 << 5;

ASM_FUNCTION("arch_capture_registers", "mov x1, #0\n"
                                       "1: str xzr, [x0, x1]\n"
                                       "add x1, x1, #8\n"
                                       "cmp x1, #19*8\n"
                                       "b.ne 1b\n"
                                       "stp x19, x20, [x0, #19*8]\n"
                                       "stp x21, x22, [x0, #21*8]\n"
                                       "stp x23, x24, [x0, #23*8]\n"
                                       "stp x25, x26, [x0, #25*8]\n"
                                       "stp x27, x28, [x0, #27*8]\n"
                                       "stp x29, x30, [x0, #29*8]\n"
                                       "mov x1, sp\n"
                                       "stp x1, x30, [x0, #31*8]\n"
                                       "ret\n");

ASM_FUNCTION("arch_call_on_stack", "stp x29, x30, [sp, #-16]!\n"
                                   ".cfi_def_cfa_offset 16\n"
                                   ".cfi_offset 29, -16\n"
                                   ".cfi_offset 30, -8\n"
                                   "mov x29, sp\n"
                                   ".cfi_def_cfa_register 29\n"
                                   "mov sp, x2\n"
                                   "blr x1\n"
                                   "mov sp, x29\n"
                                   "ldp x29, x30, [sp], #16\n"
                                   ".cfi_def_cfa 31, 0\n"
                                   ".cfi_restore 29\n"
                                   ".cfi_restore 30\n"
                                   "ret\n");

thunk_handler *arch_thunk_handler;

_Static_assert(ARCH_THUNK_COUNT == 1024, "as many as are repeated below");

ASM_CODE("arch_thunks", ".set number, 0\n"
                        ".rept 1024\n" LANDING_PAD "mov x17, #number\n"
                        "b arch_enter_thunk\n"
                        "nop\n"
                        ".set number, number + 1\n"
                        ".endr\n");

ASM_FUNCTION("arch_enter_thunk", "stp x29, x30, [sp, #-80]!\n"
                                 ".cfi_def_cfa_offset 80\n"
                                 ".cfi_offset 29, -80\n"
                                 ".cfi_offset 30, -72\n"
                                 "mov x29, sp\n"
                                 "stp x0, x1, [sp, #16]\n"
                                 "stp x2, x3, [sp, #32]\n"
                                 "stp x4, x5, [sp, #48]\n"
                                 "stp x6, x7, [sp, #64]\n"
                                 "mov x0, x17\n"
                                 "add x1, sp, #16\n"
                                 "mov x2, x29\n"
                                 "add x3, sp, #80\n"
                                 "adrp x16, arch_thunk_handler\n"
                                 "ldr x16, [x16, :lo12:arch_thunk_handler]\n"
                                 "blr x16\n"
                                 "ldp x29, x30, [sp], #80\n"
                                 ".cfi_def_cfa_offset 0\n"
                                 ".cfi_restore 29\n"
                                 ".cfi_restore 30\n"
                                 "ret\n");

void arch_enter_request(void);

arch_request_handler *arch_serve_request;
/* A request has no room for an address, so it calls through the thread's storage. */
static __thread
    __attribute__((tls_model("initial-exec"))) void (*volatile request_entry)(void) = arch_enter_request;

/* The request has pushed its own link register, and gets that back. So the return is through x4, which it
 * gives up. The frame has a record, a struct arch_request with x0 to x18, and the vector registers. */
ASM_CODE("arch_enter_request", ".cfi_return_column 4\n"
                               ".cfi_def_cfa_offset 16\n"
                               ".cfi_register 4, 30\n"
                               ".cfi_offset 30, -16\n" LANDING_PAD "sub sp, sp, #720\n"
                               ".cfi_def_cfa_offset 736\n"
                               "stp x29, x30, [sp]\n"
                               ".cfi_offset 29, -736\n"
                               ".cfi_offset 4, -728\n"
                               "mov x29, sp\n"
                               "stp x4, x3, [sp, #16]\n"
                               ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18\n"
                               "str x\\n, [sp, #48 + 8 * \\n]\n"
                               ".endr\n"
                               ".irp n, " EACH_VECTOR "\n"
                               "str q\\n, [sp, #208 + 16 * \\n]\n"
                               ".endr\n"
                               "add x0, sp, #736\n"
                               "mov x1, #19\n"
                               "stp x0, x1, [sp, #32]\n"
                               "add x0, sp, #16\n"
                               "adrp x16, arch_serve_request\n"
                               "ldr x16, [x16, :lo12:arch_serve_request]\n"
                               "blr x16\n"
                               "mov x3, x0\n"
                               ".irp n, 0, 1, 2, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18\n"
                               "ldr x\\n, [sp, #48 + 8 * \\n]\n"
                               ".endr\n"
                               ".irp n, " EACH_VECTOR "\n"
                               "ldr q\\n, [sp, #208 + 16 * \\n]\n"
                               ".endr\n"
                               "ldp x29, x4, [sp]\n"
                               "ldr x30, [sp, #720]\n"
                               "add sp, sp, #736\n"
                               ".cfi_def_cfa_offset 0\n"
                               ".cfi_restore 4\n"
                               ".cfi_restore 29\n"
                               ".cfi_restore 30\n"
                               "ret x4\n");

/* Four rotations of x12 that add up to none, and "orr x10, x10, x10". */
const unsigned char arch_request_code[ARCH_REQUEST_SIZE] = { 0x8c, 0x0d, 0xcc, 0x93, 0x8c, 0x35, 0xcc,
                                                             0x93, 0x8c, 0xcd, 0xcc, 0x93, 0x8c, 0xf5,
                                                             0xcc, 0x93, 0x4a, 0x01, 0x0a, 0xaa };

void arch_requests_start(arch_request_handler *handler)
{
    arch_serve_request = handler;
}

void *arch_patch_request(void *request)
{
    uint32_t offset = (uint32_t)((uintptr_t)&request_entry - (uintptr_t)__builtin_thread_pointer());
    const uint32_t call[] = {
        0xf81f0ffe,                              /* str x30, [sp, #-16]! */
        0xd53bd05e,                              /* mrs x30, tpidr_el0 */
        0x914003de | offset >> 12 << 10,         /* add x30, x30, #HIGH, lsl 12 */
        0xf94003de | (offset & 0xfff) / 8 << 10, /* ldr x30, [x30, #LOW] */
        call_register | 30 << 5,
    };
    char *end = (char *)request + sizeof call;
    /* A program with 16 MiB of thread-local storage is out of reach. */
    if (offset >> 24)
        return end;
    memcpy(request, call, sizeof call);
    __builtin___clear_cache(request, end);
    return end;
}

void arch_context_registers(const ucontext_t *context, struct registers *registers)
{
    memcpy(registers->value, context->uc_mcontext.regs, sizeof context->uc_mcontext.regs);
    registers->value[ARCH_STACK_POINTER] = context->uc_mcontext.sp;
    registers->pc = context->uc_mcontext.pc;
}

uintptr_t arch_context_return_address(const ucontext_t *context)
{
    enum { SEARCHED = 4 };
    if (context->uc_mcontext.regs[30])
        return context->uc_mcontext.regs[30];
    /* From glibc 2.41 the context starts in code of libc's, which calls the function. */
    const uint32_t *code = (const uint32_t *)context->uc_mcontext.pc;
    for (int i = 0; i < SEARCHED; i++)
        if ((code[i] & ~register_field) == call_register)
            return (uintptr_t)&code[i + 1];
    return 0;
}

size_t arch_context_vectors(const ucontext_t *context, const void **start)
{
    const struct fpsimd_context *vectors = (const void *)context->uc_mcontext.__reserved;
    if (vectors->head.magic != FPSIMD_MAGIC)
        return 0;
    /* Only v8 to v15 survive a call into libc; in a waiting thread the others hold stale copies. */
    const uint32_t *code = (const uint32_t *)context->uc_mcontext.pc;
    bool waiting = context->uc_mcontext.fault_address != context->uc_mcontext.pc &&
                   (code[0] == system_call || ((uintptr_t)code % 4096 && code[-1] == system_call));
    *start = &vectors->vregs[waiting ? 8 : 0];
    return (waiting ? 8 : 32) * sizeof *vectors->vregs;
}

bool arch_follows_call(const void *return_address)
{
    uint32_t code;
    memcpy(&code, (const char *)return_address - sizeof code, sizeof code);
    /* bl; or blr, in any of its authenticating forms. */
    return (uintptr_t)return_address % sizeof code == 0 &&
           ((code & 0xfc000000) == 0x94000000 || (code & 0xfefff000) == call_register);
}

bool arch_is_signal_return(const void *code)
{
    uint32_t words[2];
    memcpy(words, code, sizeof words);
    return words[0] == move_sigreturn_number && words[1] == system_call;
}

const ucontext_t *arch_trampoline_context(uintptr_t stack_pointer)
{
    return (const ucontext_t *)(stack_pointer + sizeof(siginfo_t));
}

bool arch_system_call_result(const ucontext_t *context, long *result)
{
    *result = (long)context->uc_mcontext.regs[0];
    return ((const uint32_t *)context->uc_mcontext.pc)[-1] == system_call;
}

void arch_restart_system_call(ucontext_t *context, frame_finder *find_frame)
{
    /* The result has replaced the first argument, so the call cannot be made again. */
    (void)context, (void)find_frame;
}

static unsigned bits_of(uint32_t code, unsigned lowest, unsigned count)
{
    return code >> lowest & ((1U << count) - 1);
}

/* From the instruction, since an emulator passes on no syndrome. */
struct arch_access arch_faulting_access(const ucontext_t *context)
{
    enum { ORDERED_OR_STRUCTURES = 1, PAIR = 5, SINGLE = 7, SCALABLE = 2, SCALABLE_STORE = 7 };
    uint32_t code = *(const uint32_t *)context->uc_mcontext.pc;
    unsigned width = bits_of(code, 30, 2);
    bool is_vector = bits_of(code, 26, 1);
    bool loads = bits_of(code, 22, 1);
    switch (bits_of(code, 25, 1) ? 0 : bits_of(code, 27, 3)) {
    case ORDERED_OR_STRUCTURES:
        return (struct arch_access){ !loads, is_vector ? 8U << width % 2 : 1U << width };
    case PAIR:
        return (struct arch_access){ !loads, 8U << (is_vector ? width : width / 2) };
    case SINGLE:
        if (is_vector)
            return (struct arch_access){ !loads, bits_of(code, 23, 1) ? 16 : 1U << width };
        bool is_atomic = !bits_of(code, 24, 1) && bits_of(code, 21, 1) && !bits_of(code, 10, 2);
        return (struct arch_access){ is_atomic || !bits_of(code, 22, 2), 1U << width };
    default: /* What else touches memory, such as the zeroing of a cache line, writes it. */
        return (struct arch_access){
            bits_of(code, 25, 4) != SCALABLE || bits_of(code, 29, 3) == SCALABLE_STORE, 16
        };
    }
}

void arch_set_stepping(ucontext_t *context, bool steps)
{
    /* Only a tracer can. */
    (void)context, (void)steps;
}

void arch_return_at_once(struct registers *registers)
{
    registers->pc = registers->value[30];
}

void arch_set_restorer(struct kernel_action *action)
{
    /* The kernel supplies its own. */
    action->restorer = NULL;
}
