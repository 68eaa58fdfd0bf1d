#include "arch/patches.h"

void arch_patches_start(bool (*before)(struct arch_patched_call *), void (*after)(struct arch_patched_call *))
{
    (void)before, (void)after;
}

void arch_write_plain_stub(uint8_t *stub, const void *hook)
{
    (void)stub, (void)hook;
    __builtin_trap();
}

void arch_write_general_stub(uint8_t *stub, size_t number, unsigned flags)
{
    (void)stub, (void)number, (void)flags;
    __builtin_trap();
}

void arch_write_go_exit_stub(uint8_t *stub, void (*hook)(int status, uintptr_t goroutine))
{
    (void)stub, (void)hook;
    __builtin_trap();
}
