#include "runtime/hooks/go.h"

#include "runtime/core/pages.h"
#include "runtime/libc/threads.h"
#include "runtime/process/ending.h"

static uintptr_t member(uintptr_t structure, size_t offset)
{
    return structure && address_is_readable(structure + offset) ? word_at(structure + offset) : 0;
}

/* C runs on the thread's own stack, and leaves pointers there that would hide its leaks. Go knows where that
 * stack is in use from: g.m.g0.sched.sp in src/runtime/runtime2.go. Should those members ever move, the
 * result is not in the stack, and all of it counts. */
void go_exit(int status, uintptr_t goroutine)
{
    enum { G_M = 48, M_G0 = 0, G_SCHED_SP = 56 };
    uintptr_t in_use = member(member(member(goroutine, G_M), M_G0), G_SCHED_SP);
    struct origin origin = { 0 };
    if (!this_thread || !range_has(this_thread->stack, in_use))
        ending_by_exit(status, THIS_CALL);
    origin.registers.value[ARCH_STACK_POINTER] = in_use;
    ending_by_exit_from(status, &origin);
}
