#include "runtime/heat/sampler.h"

#include "ledger/message.h"
#include "runtime/core/ledger_writer.h"
#include "runtime/core/lock.h"
#include "runtime/core/pages.h"
#include "runtime/core/state.h"
#include "runtime/heap/block_map.h"
#include "runtime/heat/clocks.h"
#include "runtime/heat/locate.h"
#include "runtime/libc/signal_stacks.h"
#include "runtime/libc/threads.h"
#include "runtime/loader/linking.h"
#include "runtime/loader/modules.h"

#include <string.h>

/* The period doubles after this many ticks, so the ledger grows only with the logarithm of the run. */
enum { TICKS_PER_DOUBLING = 1 << 15, MOST_DOUBLINGS = 16 };

static _Atomic uint64_t tick_count;
static _Atomic bool is_stopped;

static uint64_t current_period(void)
{
    return heat_settings.period << lesser(tick_count / TICKS_PER_DOUBLING, MOST_DOUBLINGS);
}

void sampler_start_thread(void)
{
    if (!heat_settings.period)
        return;
    LOCK_TABLES;
    struct thread *thread = is_stopped ? NULL : thread_current();
    if (thread)
        clock_start(&thread->clock, current_period());
}

void sampler_stop_thread(void)
{
    if (!heat_settings.period)
        return;
    LOCK_TABLES;
    struct thread *thread = thread_current();
    if (thread)
        clock_stop(&thread->clock);
}

void sampler_stop(void)
{
    LOCK_TABLES;
    is_stopped = true;
    for (struct thread *thread = threads_list(); thread; thread = thread->next)
        clock_stop(&thread->clock);
}

static unsigned hex_digit(char digit)
{
    return (unsigned)(digit <= '9' ? digit - '0' : digit - 'a' + 10);
}

void sampler_start(void)
{
    if (session.heat.length != 2 * sizeof heat_settings)
        return;
    for (size_t i = 0; i < sizeof heat_settings; i++)
        ((uint8_t *)&heat_settings)[i] =
            (uint8_t)(hex_digit(session.heat.start[2 * i]) << 4 | hex_digit(session.heat.start[2 * i + 1]));
    block_map.indexes_huge = true;
    tick_count = 0;
    /* A forked child has neither its parent's timers nor its events' mappings. */
    if (thread_current())
        thread_current()->clock = (struct thread_clock){ 0 };
    sampler_start_thread();
}

static void copy_code(struct ledger_tick *tick)
{
    uintptr_t pc = tick->pc;
    if (!address_is_readable(pc))
        return;
    size_t into_page = pc % page_size;
    bool has_before = into_page >= HEAT_CODE_BEFORE || address_is_readable(pc - HEAT_CODE_BEFORE);
    bool has_after = page_size - into_page >= HEAT_CODE_AFTER || address_is_readable(pc + HEAT_CODE_AFTER);
    tick->code_before = (uint16_t)(has_before ? HEAT_CODE_BEFORE : into_page);
    tick->code_after = (uint16_t)(has_after ? HEAT_CODE_AFTER : page_size - into_page);
    memcpy(tick->code, (const char *)pc - tick->code_before, (size_t)tick->code_before + tick->code_after);
}

static size_t add_place(struct heat_place *places, size_t count, uintptr_t address)
{
    for (size_t i = 0; i < count; i++)
        if (address - places[i].start < places[i].size)
            return count;
    if (count < HEAT_PLACES)
        places[count] = heat_locate(address);
    return count + (count < HEAT_PLACES && places[count].kind);
}

static void log_tick(const struct registers *registers, uint64_t now, uint64_t period, bool by_timer)
{
    const struct module *module = module_at(registers->pc);
    struct heat_place places[HEAT_PLACES];
    size_t count = add_place(places, 0, registers->pc);
    for (size_t i = 0; i < ARCH_REGISTER_COUNT; i++)
        count = add_place(places, count, registers->value[i]);
    struct ledger_tick *tick = ledger_begin(sizeof *tick + count * sizeof *places);
    if (!tick)
        return;
    tick->time = now;
    tick->period = period;
    tick->pc = registers->pc;
    tick->module = module ? module->id : 0;
    tick->machine = ARCH_ELF_MACHINE;
    tick->by_timer = by_timer;
    tick->place_count = (uint16_t)count;
    copy_code(tick);
    memcpy(tick->registers, registers->value, sizeof registers->value);
    memcpy(tick->places, places, count * sizeof *places);
    ledger_commit(tick, RECORD_TICK);
}

static void log_slow_load(uintptr_t address, uint64_t latency)
{
    heat_log_touch(EXACT_SLOW_LOAD, ledger_now(), address, latency);
}

struct interruption {
    const siginfo_t *info;
    const ucontext_t *context;
};

static void take_tick(void *argument)
{
    const struct interruption *tick = argument;
    LOCK_TABLES;
    struct thread *thread = thread_current();
    struct thread_clock *clock = thread ? &thread->clock : NULL;
    if (!clock || !(clock->event || clock->has_timer))
        return;
    struct registers registers;
    arch_context_registers(tick->context, &registers);
    uint64_t now = ledger_now();
    /* Ticks that queued up while the signal was blocked all arrive at one place. Our own code is left out. */
    if (now - clock->last_tick > clock->period / 8 && !linking_is_own(registers.pc)) {
        tick_count++;
        log_tick(&registers, now, clock->period * clock_periods(tick->info), clock->has_timer);
    }
    clock->last_tick = now;
    clock_each_address(clock, log_slow_load);
    if (clock_has_run_out(tick->info) || (clock->has_timer && clock->period != current_period()))
        clock_start(clock, current_period());
}

bool sampler_take(const siginfo_t *info, ucontext_t *context)
{
    if (!heat_settings.period || !clock_sent(info))
        return false;
    KEEP_ERRNO;
    if (gate.generation >= GATE_FIRST_GENERATION && !is_stopped)
        thread_call_with_room(take_tick, &(struct interruption){ info, context });
    return true;
}
