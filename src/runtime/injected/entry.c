/* Carries out the supervisor's orders, on a thread of the program's that it has borrowed. All others are
 * stopped meanwhile, at any instruction, so nothing here may call the program or wait for it. */
#include <sys/mman.h>

#include "arch/x86_64_assembly.h"
#include "freestanding/kernel.h"
#include "runtime/core/ledger_writer.h"
#include "runtime/core/lock.h"
#include "runtime/core/pages.h"
#include "runtime/heap/lane.h"
#include "runtime/injected/injected.h"
#include "runtime/install/patches.h"
#include "runtime/libc/control_signal.h"
#include "runtime/libc/linked.h"
#include "runtime/libc/signal_stacks.h"
#include "runtime/libc/threads.h"
#include "runtime/life/life.h"
#include "runtime/loader/linking.h"
#include "runtime/process/high_water.h"
#include "runtime/process/signals.h"

_Static_assert((int)GATE_VALUE_CLOSED == GATE_CLOSED && (int)GATE_VALUE_OPEN == GATE_FIRST_GENERATION,
               "the supervisor writes these");

struct injection memloupe_injection;
/* Stands for the loader's, whose list it shares. */
struct r_debug _r_debug;

void injected_obey(void);

/* r11 has the address of the supervisor's system call, behind which the thread restores itself. That call is
 * a short sleep, from which the supervisor takes the thread back unless it has been killed. */
/* clang-format off */
ASM_FUNCTION("injected_enter",
             ".cfi_undefined %rip\n"
             ".lcomm order_stack, 131072\n"
             "mov %rsp, %rax\n"
             "lea order_stack+131072(%rip), %rsp\n"
             "and $-16, %rsp\n"
             "push %rax\n"
             "push %r11\n"
             "sub $512, %rsp\n"
             "fxsave64 (%rsp)\n"
             "cld\n"
             "call injected_obey\n"
             "fxrstor64 (%rsp)\n"
             "mov 512(%rsp), %r11\n"
             "mov %rsp, %rdx\n"
             "movq $0, (%rdx)\n"
             "movq $100000000, 8(%rdx)\n"
             "mov 520(%rsp), %rsp\n"
             "mov $271, %eax\n" /* ppoll */
             "xor %edi, %edi\n"
             "xor %esi, %esi\n"
             "xor %r10d, %r10d\n"
             "jmp *%r11\n");
/* clang-format on */

void runtime_awaken(void)
{
    KEEP_ERRNO;
    forks_restart_unannounced();
}

static const struct injected_module *module_of(size_t index)
{
    return (const struct injected_module *)memloupe_injection.modules + index;
}

static const struct link_map *object_of(const struct injected_module *module)
{
    return module->object ? (const struct link_map *)module->object : _r_debug.r_map;
}

static void note_leftover(struct range range)
{
    for (size_t i = 0; range.end && i < INJECTION_LEFTOVERS; i++) {
        if (!memloupe_injection.leftovers[i].size) {
            memloupe_injection.leftovers[i].start = range.start;
            memloupe_injection.leftovers[i].size = range.end - range.start;
            return;
        }
    }
}

static bool prepare_patches(void)
{
    injected_hooks_prepare();
    for (size_t i = 0; i < memloupe_injection.module_count; i++) {
        struct range stubs;
        if (!patches_prepare((const struct patch_set *)module_of(i)->set, object_of(module_of(i)),
                             injected_observer, &stubs))
            return false;
        note_leftover(stubs);
    }
    injected_hooks_finish();
    return true;
}

static void adopt_process(const struct injection *given)
{
    static struct link_map static_program = { .l_name = "" };
    static_program.l_addr = given->program_bias;
    _r_debug.r_map = given->first_object ? (struct link_map *)given->first_object : &static_program;
    _r_debug.r_brk = given->loader;
    environ = (char **)given->environment;
    page_size = SMALLEST_PAGE;
    system_start_clock();
    if (given->locks_memory)
        pages_avoid_locking();
    if (given->has_filter)
        high_water_before_seccomp();
    if (!given->is_attached)
        return;
    signal_stacks_forgo();
    linked.has_older_blocks = linked.heap_is_among_roots = true;
    linked.excuses = given->busy_threads;
}

static enum injection_outcome start(struct injection *given)
{
    gate.generation = GATE_CLOSED;
    given->gate = (uintptr_t)&gate.generation;
    given->state = INJECTION_STARTED;
    adopt_process(given);
    if (!prepare_patches())
        return OUTCOME_NO_ROOM;
    struct runtime_config config = { .arguments = (char *const *)given->arguments, .environment = environ };
    session_read_entry((const char *)given->session_entry, &config.session);
    runtime_start(&config);
    system_share_errno(linking_patched("__errno_location").address);
    if (!ledger_is_open())
        return OUTCOME_NO_LEDGER;
    gate.generation = GATE_CLOSED;
    for (size_t i = 0; i < given->module_count; i++)
        patches_log((const struct patch_set *)module_of(i)->set);
    given->patches = (uintptr_t)patches_placed()->items;
    given->patch_count = patches_placed()->count;
    return OUTCOME_DONE;
}

static bool is_in_use(void)
{
    for (const struct thread *thread = threads_list(); thread; thread = thread->next)
        for (const struct lane *lane = thread->lane; lane; lane = lane->nested)
            if (lane->entered && syscall(SYS_tgkill, kernel_pid(), thread->tid, 0) == 0)
                return true;
    return false;
}

static enum injection_outcome leave(struct injection *given)
{
    KEEP_ERRNO;
    bool keeps_memory = given->order == ORDER_ABANDON;
    if (!keeps_memory && is_in_use())
        return OUTCOME_BUSY;
    given->patch_count = 0;
    given->state = keeps_memory ? INJECTION_ABANDONED : INJECTION_LEFT;
    signals_withdraw();
    control_signal_stop();
    if (!keeps_memory)
        ledger_unmap();
    runtime_fall_silent();
    if (!keeps_memory) {
        storage_forget_threads();
        pages_unmap_all();
    }
    return OUTCOME_DONE;
}

void injected_obey(void)
{
    struct injection *given = &memloupe_injection;
    given->outcome = given->order == ORDER_START ? start(given) : leave(given);
}
