#include "runtime/process/faults.h"

#include "runtime/core/ledger_writer.h"
#include "runtime/core/lock.h"
#include "runtime/libc/libc.h"
#include "runtime/libc/signal_stacks.h"
#include "runtime/loader/linking.h"
#include "runtime/modes/bad_calls.h"
#include "runtime/modes/bounds.h"
#include "runtime/modes/guarded.h"
#include "runtime/modes/heap_checks.h"
#include "runtime/modes/patterns.h"
#include "runtime/modes/quarantine.h"
#include "runtime/unwind/cursor.h"

enum { MOST_OPEN_RUNS = 4, NEAR = 4096 };

/* An instruction that is being let through. It may touch several closed pages. */
static THREAD_LOCAL struct passage {
    struct range runs[MOST_OPEN_RUNS];
    size_t count;
    uint64_t mask; /* The thread's own. */
} passage;

struct fault {
    int number;
    const siginfo_t *info;
    const ucontext_t *context;
};

bool faults_need_signal(int number)
{
    return guard_area.end && (number == SIGSEGV || (ARCH_CAN_STEP && number == SIGTRAP));
}

/* The interrupted instruction stands for a call. After a jump to nowhere, the stack starts at its caller. */
HOT_INLINE uint32_t context_of(struct lane *lane, const ucontext_t *context, bool has_jumped)
{
    struct registers registers;
    arch_context_registers(context, &registers);
    if (has_jumped && address_is_readable(registers.value[ARCH_STACK_POINTER]))
        arch_return_at_once(&registers);
    else
        registers.pc++;
    uintptr_t record[] = { registers.value[ARCH_FRAME_POINTER], registers.pc };
    struct call call = { record, registers.value[ARCH_STACK_POINTER] };
    /* Not site_of_call, whose cross-check in the test build needs a real call. */
    struct site site = site_begin(lane, call, FUNCTION_ACCESS);
    return slot_context((site.row ? site : site_look_up(lane, call, FUNCTION_ACCESS, site.label)).label);
}

static uintptr_t program_counter(const ucontext_t *context)
{
    struct registers registers;
    arch_context_registers(context, &registers);
    return registers.pc;
}

static void report_access(struct lane *lane, uint32_t site, const struct fault *fault,
                          struct ledger_block block)
{
    struct arch_access access = arch_faulting_access(fault->context);
    bad_call_report(lane, site,
                    &(struct misuse){ access.is_write ? CALL_BAD_WRITE : CALL_BAD_READ,
                                      (uintptr_t)fault->info->si_addr, access.size, .block = block,
                                      .instruction = (const void *)program_counter(fault->context) });
}

/* The watch is also on in a handler that has interrupted a hook, and after a jump out of that. So the fault
 * must be in the runtime, or in libc on its behalf. */
static bool is_watched(const ucontext_t *context)
{
    if (!bounds_watch)
        return false;
    struct range libc = linking_extent(libc_object());
    struct readable readable = { 0 };
    struct cursor cursor = { .interrupted = true, .readable = &readable };
    arch_context_registers(context, &cursor.registers);
    while (range_has(libc, arch_code_address(cursor.registers.pc)))
        if (!cursor_step(&cursor) || cursor.interrupted)
            return false;
    return linking_is_own(arch_code_address(cursor.registers.pc));
}

static void report_guard_fault(void *argument)
{
    const struct fault *fault = argument;
    if (is_watched(fault->context)) {
        bounds_watch = WATCH_HAS_FAULTED;
        return;
    }
    uintptr_t address = (uintptr_t)fault->info->si_addr;
    struct lane *lane = lane_enter(THIS_CALL);
    if (!lane)
        return;
    struct ledger_block block = guarded_nearest(address);
    /* A loop that runs off a block has passed over its padding. */
    if (arch_faulting_access(fault->context).is_write)
        heap_checks_excuse(block, (struct range){ address, address + 1 });
    report_access(lane, context_of(lane, fault->context, false), fault, block);
    lane_leave(lane);
}

static void begin_passage(struct range pages, ucontext_t *context)
{
    /* No handler may run in between, but for that of another fault of the same instruction. */
    uint64_t mask = ~(signal_bit(SIGTRAP) | signal_bit(SIGSEGV) | signal_bit(SIGBUS) | signal_bit(SIGFPE));
    if (!passage.count)
        memcpy(&passage.mask, &context->uc_sigmask, sizeof mask);
    memcpy(&context->uc_sigmask, &mask, sizeof mask);
    passage.runs[passage.count++] = pages;
    arch_set_stepping(context, true);
}

static void end_passage(ucontext_t *context)
{
    while (passage.count)
        guard_area_protect(passage.runs[--passage.count]);
    memcpy(&context->uc_sigmask, &passage.mask, sizeof passage.mask);
    arch_set_stepping(context, false);
}

bool faults_handle(int number, siginfo_t *info, ucontext_t *context, bool (*may_step)(void))
{
    KEEP_ERRNO;
    uintptr_t address = (uintptr_t)info->si_addr;
    bool is_ours = number == SIGSEGV && info->si_code > 0 && guarded_has(address) &&
                   guarded_is_closed(address) && address != program_counter(context);
    if (!is_ours) {
        /* The program's handler may never return to the watched function. */
        if (number == SIGSEGV || number == SIGBUS)
            bounds_watch = WATCH_OFF;
        bool was_passing = passage.count;
        if (was_passing)
            end_passage(context);
        return was_passing && number == SIGTRAP && info->si_code > 0;
    }
    if (!passage.count)
        thread_call_with_room(report_guard_fault, &(struct fault){ number, info, context });
    struct range pages;
    if (!guarded_open(address, &pages))
        return false;
    if (ARCH_CAN_STEP && pages.end && passage.count < MOST_OPEN_RUNS && may_step())
        begin_passage(pages, context);
    return true;
}

/* The pattern itself is no address, and one that was made from it keeps its upper half. */
static bool has_freed_word(const ucontext_t *context)
{
    struct registers registers;
    arch_context_registers(context, &registers);
    for (size_t i = 0; quarantine_pattern == PATTERN_OF_FREED && i < ARCH_REGISTER_COUNT; i++)
        if (registers.value[i] >> 32 == pattern_repeated(PATTERN_OF_FREED) >> 32)
            return true;
    return false;
}

static void log_crash(void *argument)
{
    const struct fault *fault = argument;
    struct lane *lane = lane_enter(THIS_CALL);
    if (!lane)
        return;
    int code = fault->info->si_code;
    bool is_fault = code > 0 && (fault->number == SIGSEGV || fault->number == SIGBUS ||
                                 fault->number == SIGILL || fault->number == SIGFPE);
    uintptr_t address = is_fault ? (uintptr_t)fault->info->si_addr : 0;
    bool is_access = fault->number == SIGSEGV && (code == SEGV_MAPERR || code == SEGV_ACCERR);
    bool has_jumped = is_access && address == program_counter(fault->context);
    uint32_t site = context_of(lane, fault->context, has_jumped);
    struct ledger_block block =
        is_access && !has_jumped ? bounds_block_near(address, NEAR) : (struct ledger_block){ 0 };
    if (block.start || (policy.awaits_verdict && is_access && !has_jumped && code == SEGV_MAPERR))
        report_access(lane, site, fault, block);
    struct ledger_crash *record = ledger_begin(sizeof *record);
    if (record) {
        record->address = address;
        record->signal = fault->number;
        record->code = code;
        record->context = site;
        record->has_freed_word = is_fault && fault->number == SIGSEGV && has_freed_word(fault->context);
        ledger_commit(record, RECORD_CRASH);
    }
    lane_leave(lane);
}

void faults_log_crash(int number, const siginfo_t *info, const ucontext_t *context)
{
    thread_call_with_room(log_crash, &(struct fault){ number, info, context });
}
