#include <string.h>

#include "arch/patches.h"
#include "arch/x86_64_assembly.h"

void arch_enter_patched(void);
void arch_enter_go_exit(void);

bool (*arch_before_patched)(struct arch_patched_call *);
void (*arch_after_patched)(struct arch_patched_call *);
void (*arch_go_exit_hook)(int, uintptr_t);
bool arch_patches_use_xsave;

_Static_assert(offsetof(struct arch_patched_call, record) == 248 &&
                   offsetof(struct arch_patched_call, arguments) == 248 - 88,
               "as the code below has it");

/* `move` is a macro of a register and its place. */
#define EACH_REGISTER(move)                                                                       \
    move("rdi", "-88") move("rsi", "-80") move("rdx", "-72") move("rcx", "-64") move("r8", "-56") \
        move("r9", "-48") move("rax", "-40") move("r10", "-32") move("r11", "-24")
#define SAVE(name, place) "mov %" name ", " place "(%rbp)\n"
#define LOAD(name, place) "mov " place "(%rbp), %" name "\n"

/* The stack arguments take the first 64 bytes of the frame, and the vectors follow. The mask of xsave has all
 * vector registers, which take 2,688 bytes, but not the tiles. */
#define MOVE_VECTORS(each, prepare, with_xsave, with_fxsave) \
    "testb $1, -8(%rbp)\n"                                   \
    "jnz 1f\n"                                               \
    ".irp n, 0, 1, 2, 3, 4, 5, 6, 7\n" each ".endr\n"        \
    "jmp 3f\n"                                               \
    "1: cmpb $0, arch_patches_use_xsave(%rip)\n"             \
    "je 2f\n" prepare "mov $0xe7, %eax\n"                    \
    "xor %edx, %edx\n" with_xsave " 64(%rsp)\n"              \
    "jmp 3f\n"                                               \
    "2: " with_fxsave " 64(%rsp)\n"                          \
    "3:\n"
#define SAVE_ALL                                                                                    \
    EACH_REGISTER(SAVE)                                                                             \
    MOVE_VECTORS("movaps %xmm\\n, 64+16*\\n(%rsp)\n",                                               \
                 ".irp n, 0, 1, 2, 3, 4, 5, 6, 7\nmovq $0, 64+512+8*\\n(%rsp)\n.endr\n", "xsave64", \
                 "fxsave64")
#define LOAD_ALL \
    MOVE_VECTORS("movaps 64+16*\\n(%rsp), %xmm\\n\n", "", "xrstor64", "fxrstor64") EACH_REGISTER(LOAD)

/* The stub has pushed rbp and the number. The last jump reads the red zone, which no signal overwrites. */
/* clang-format off */
ASM_FUNCTION("arch_enter_patched",
             ".cfi_def_cfa_offset 24\n"
             ".cfi_offset %rbp, -16\n"
             "endbr64\n"
             "lea 8(%rsp), %rbp\n"
             ".cfi_def_cfa %rbp, 16\n"
             "sub $240+64+128, %rsp\n"
             "testb $1, -8(%rbp)\n"
             "jz 1f\n"
             "sub $2688-128, %rsp\n"
             "1: and $-64, %rsp\n"
             SAVE_ALL
             "lea -248(%rbp), %rdi\n"
             "call *arch_before_patched(%rip)\n"
             "test %al, %al\n"
             "jz 8f\n"
             "testb $2, -8(%rbp)\n"
             "jz 1f\n"
             ".irp n, 0, 1, 2, 3, 4, 5\n"
             "mov 16+8*\\n(%rbp), %rax\n"
             "mov %rax, 8*\\n(%rsp)\n"
             ".endr\n"
             "1:\n"
             LOAD_ALL
             "call *-16(%rbp)\n"
             SAVE_ALL
             "lea -248(%rbp), %rdi\n"
             "call *arch_after_patched(%rip)\n"
             LOAD_ALL
             ".cfi_remember_state\n"
             "leave\n"
             ".cfi_def_cfa %rsp, 8\n"
             ".cfi_restore %rbp\n"
             "ret\n"
             ".cfi_restore_state\n"
             "8:\n"
             LOAD_ALL
             "leave\n"
             ".cfi_def_cfa %rsp, 8\n"
             ".cfi_restore %rbp\n"
             "jmp *-24(%rsp)\n");

/* Go passes the status on the stack, which is a goroutine's and far too small. A second thread to come waits
 * for the first to end the process. */
ASM_FUNCTION("arch_enter_go_exit",
             ".cfi_undefined %rip\n"
             ".lcomm go_exit_stack, 65536\n"
             "endbr64\n"
             "mov 8(%rsp), %edi\n"
             "mov %r14, %rsi\n"
             "lock btsl $0, go_exit_stack(%rip)\n"
             "jc 1f\n"
             "lea go_exit_stack+65536(%rip), %rsp\n"
             "and $-16, %rsp\n"
             "call *arch_go_exit_hook(%rip)\n"
             "1: pause\n"
             "jmp 1b\n");
/* clang-format on */

void arch_patches_start(bool (*before)(struct arch_patched_call *), void (*after)(struct arch_patched_call *))
{
    if (!arch_before_patched)
        arch_patches_use_xsave = x86_has_xsave();
    arch_before_patched = before;
    arch_after_patched = after;
}

void arch_write_plain_stub(uint8_t *stub, const void *hook)
{
    static const uint8_t jump[] = { 0xff, 0x25, 0, 0, 0, 0 }; /* jmp *0(%rip) */
    memcpy(mempcpy(stub, jump, sizeof jump), &hook, sizeof hook);
}

void arch_write_general_stub(uint8_t *stub, size_t number, unsigned flags)
{
    static const uint8_t pushes[] = { 0x55, 0x68 }; /* push %rbp; push $VALUE */
    uint32_t value = (uint32_t)number * ARCH_STUB_FLAGS | flags;
    arch_write_plain_stub(mempcpy(mempcpy(stub, pushes, sizeof pushes), &value, sizeof value),
                          arch_enter_patched);
}

void arch_write_go_exit_stub(uint8_t *stub, void (*hook)(int status, uintptr_t goroutine))
{
    arch_go_exit_hook = hook;
    arch_write_plain_stub(stub, arch_enter_go_exit);
}
