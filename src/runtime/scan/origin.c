#include "runtime/scan/origin.h"

#include "freestanding/kernel.h"
#include "ledger/ledger.h"
#include "runtime/loader/linking.h"
#include "runtime/unwind/cursor.h"

struct origin origin_of_context(const ucontext_t *context)
{
    struct origin origin = { .signal_stack = context->uc_stack.ss_sp, .interrupted = true };
    arch_context_registers(context, &origin.registers);
    const void *vectors = NULL;
    size_t size = arch_context_vectors(context, &vectors);
    origin.vectors = (struct range){ (uintptr_t)vectors, (uintptr_t)vectors + size };
    return origin;
}

/* Only callee-saved registers mean anything after a call. */
static struct origin origin_at_call(const struct cursor *cursor)
{
    stack_t signal_stack = { 0 };
    syscall(SYS_sigaltstack, NULL, &signal_stack);
    struct origin origin = { .registers = cursor->registers, .signal_stack = signal_stack.ss_sp };
    for (unsigned number = 0; number < ARCH_REGISTER_COUNT; number++)
        if (number != ARCH_STACK_POINTER && !(((unsigned)ARCH_CALLEE_SAVED >> number) & 1))
            origin.registers.value[number] = 0;
    return origin;
}

struct origin origin_of_caller(const void *function, uintptr_t stack_pointer)
{
    struct readable readable = { 0 };
    struct cursor cursor;
    CURSOR_HERE(&cursor, &readable);
    if (function)
        cursor_leave_function(&cursor, function);
    else
        cursor_reach_stack_pointer(&cursor, stack_pointer);
    return origin_at_call(&cursor);
}

static void do_nothing(void)
{
}

/* The address in libc that a coroutine's function returns to. It has no symbol, so a context is made. */
static uintptr_t find_coroutine_bottom(void)
{
    static uintptr_t bottom;
    static uintptr_t memory[64];
    static ucontext_t context = { .uc_stack = { .ss_sp = memory, .ss_size = sizeof memory } };
    if (!bottom && NEXT(makecontext)) {
        NEXT(makecontext)(&context, do_nothing, 0);
        bottom = arch_context_return_address(&context);
    }
    return bottom;
}

bool origin_is_on_inner_stack(const struct origin *origin)
{
    struct readable readable = { 0 };
    struct cursor cursor = { .registers = origin->registers,
                             .interrupted = origin->interrupted,
                             .readable = &readable };
    for (size_t depth = 0; depth < LEDGER_DEPTH_LIMIT; depth++) {
        uintptr_t stack_pointer = cursor_stack_pointer(&cursor);
        if (stack_pointer < origin->registers.value[ARCH_STACK_POINTER] ||
            (cursor.registers.pc && arch_code_address(cursor.registers.pc) == find_coroutine_bottom()))
            return true;
        if (!cursor_step(&cursor))
            break;
    }
    return false;
}

bool origin_outside(const ucontext_t *context, const void *function, struct origin *origin)
{
    struct readable readable = { 0 };
    struct cursor cursor = { .interrupted = true, .readable = &readable };
    arch_context_registers(context, &cursor.registers);
    struct cursor outside = cursor;
    if (!cursor_leave_function(&outside, function))
        return false;
    while (cursor_stack_pointer(&cursor) != cursor_stack_pointer(&outside))
        if (!cursor_step(&cursor) || cursor.interrupted)
            return false;
    *origin = origin_at_call(&outside);
    return true;
}

uintptr_t origin_after_returns(const ucontext_t *context, unsigned returns)
{
    struct readable readable = { 0 };
    struct cursor cursor = { .interrupted = true, .readable = &readable };
    arch_context_registers(context, &cursor.registers);
    while (returns--)
        if (!cursor_step(&cursor))
            return 0;
    return cursor_stack_pointer(&cursor);
}
