#include "runtime/heap/lane.h"

#include "freestanding/kernel.h"
#include "runtime/core/ledger_writer.h"
#include "runtime/core/lock.h"
#include "runtime/heap/modes.h"
#include "runtime/heap/window.h"
#include "runtime/libc/allocator.h"
#include "runtime/libc/signal_stacks.h"
#include "runtime/libc/threads.h"
#include "runtime/loader/linking.h"

#include <sys/prctl.h>

enum { NESTING_LIMIT = 8 };

/* Its head is all that is ever read, so it need not have a lane's full size. */
static _Alignas(struct lane) uintptr_t
    closed_lane[offsetof(struct lane, logged_depth) / sizeof(uintptr_t)] = { 1 };

THREAD_LOCAL struct lane *this_lane = (struct lane *)closed_lane;
static THREAD_LOCAL int ignoring;

static uint32_t lane_count;
static uint32_t tag_count; /* Not reset by a fork, so that no inherited block has the tag of a new lane. */
static struct lane *spare_lanes;

static bool has_lane(void)
{
    return this_lane != (struct lane *)closed_lane;
}

/* No block of malloc's has this family. */
void lane_free_slowly(struct lane *lane)
{
    lane->ownership |= FAMILY_INTERPRETER << SLOT_FAMILY_SHIFT;
}

static void set_labels(struct lane *lane)
{
    uint64_t tag = (uint64_t)lane->tag << SLOT_LANE_SHIFT;
    lane->birth = (lane->paused ? (uint64_t)SLOT_UNCOUNTED_LANE << SLOT_LANE_SHIFT : tag) |
                  (ignoring > 0 ? SLOT_IGNORED : SLOT_LIVE);
    lane->ownership = tag | SLOT_LIVE;
    if (!lane->tag || modes.see_all_frees)
        lane_free_slowly(lane);
    lane->attention = modes.see_all_allocations || lane->paused ? UINT64_MAX : SIZES_SAMPLED;
}

static uint32_t take_tag(void)
{
    return tag_count < SLOT_UNCOUNTED_LANE - 1 ? ++tag_count : 0;
}

static void follow_window(struct lane *lane)
{
    LOCK_TABLES;
    /* A new tag keeps the blocks from before a reset off the fast way, which would take them off the peak. */
    if (lane->resets != window.resets) {
        lane->tag = take_tag();
        lane->rows_left = 0;
    }
    lane->period = window.period;
    lane->resets = window.resets;
    lane->paused = window.paused;
    set_labels(lane);
}

static void refresh(struct lane *lane, uint64_t generation)
{
    walker_forget(&lane->walker);
    routes_clear(&lane->routes);
    lane->generation = generation;
    uint32_t resets = lane->resets;
    if (lane->period != window.period)
        follow_window(lane);
    if (lane->resets != resets)
        peak_settle(&lane->peak, 0);
}

void lane_obey(struct lane *lane)
{
    window_obey();
    uint64_t generation = gate.generation;
    if (generation != lane->generation && generation != GATE_CLOSED)
        refresh(lane, generation);
}

static void log_thread(const struct lane *lane)
{
    struct ledger_thread *record = ledger_begin(sizeof *record);
    if (!record)
        return;
    record->lane = lane->id;
    if (!lane->shared_by_threads) {
        record->tid = kernel_tid();
        prctl(PR_GET_NAME, record->name);
    }
    ledger_commit(record, RECORD_THREAD);
}

void lane_log_own_name(void)
{
    if (has_lane() && !this_lane->shared_by_threads)
        log_thread(this_lane);
}

bool lane_heap_is_empty(void)
{
    return !window.period && peak_heap_is_empty(has_lane() ? &this_lane->peak : &(struct peak_share){ 0 });
}

/* Past the limit, lanes go from thread to thread, so that memory does not grow with their number. */
static struct lane *take_lane(void)
{
    struct lane *lane = spare_lanes;
    if (lane) {
        spare_lanes = lane->next_spare;
        return lane;
    }
    lane = pages_take(sizeof *lane);
    if (!lane)
        return NULL;
    lane->id = ++lane_count;
    lane->tag = take_tag();
    lane->resets = window.resets;
    lane->shared_by_threads = lane->id > LEDGER_THREAD_LIMIT;
    log_thread(lane);
    return lane;
}

static struct lane *add_lane(struct lane *outer)
{
    KEEP_ERRNO;
    LOCK_TABLES;
    struct thread *thread = thread_current();
    struct lane *lane = thread ? take_lane() : NULL;
    if (!lane) {
        runtime_stop(TROUBLE_NO_MEMORY);
        return NULL;
    }
    lane->walker.readable = (struct readable){ .stack = thread->stack };
    lane->generation = GATE_UNSET;
    set_labels(lane);
    peak_join(&lane->peak, !outer && !thread->ended);
    if (outer)
        outer->nested = lane;
    else
        this_lane = thread->lane = lane;
    return lane;
}

/* A hook that a longjmp or an exception has left is known by a later call from higher up the same stack. */
static bool is_abandoned(const struct lane *lane, uintptr_t stack_pointer)
{
    struct range stack = lane->walker.readable.stack;
    return range_has(stack, lane->entered) && range_has(stack, stack_pointer) &&
           stack_pointer >= lane->entered && !thread_is_on_signal_stack();
}

bool lane_is_interrupted(uintptr_t stack_pointer)
{
    for (const struct lane *lane = has_lane() ? this_lane : NULL; lane; lane = lane->nested)
        if (lane->entered && !is_abandoned(lane, stack_pointer))
            return true;
    return false;
}

/* Allocators call their own entry points, directly or, as it then seems, by a tail call from us. */
static bool is_allocators_own(struct call call)
{
    uintptr_t caller = arch_code_address(call.record[1]);
    return allocator.kind->calls_itself && (allocator_has_code_at(caller) || linking_is_own(caller));
}

struct lane *lane_enter_slowly(struct call call)
{
    if (!runtime_is_tracking())
        return NULL;
    struct lane *lane = has_lane() ? this_lane : add_lane(NULL);
    for (int depth = 0; lane && lane->entered; depth++) {
        if (is_abandoned(lane, (uintptr_t)call.record)) {
            lane->generation = GATE_UNSET;
            lane->moving = (struct range){ 0 };
            break;
        }
        if (depth == NESTING_LIMIT || is_allocators_own(call))
            return NULL;
        lane = lane->nested ? lane->nested : add_lane(lane);
    }
    if (!lane)
        return NULL;
    lane->entered = (uintptr_t)call.record;
    atomic_signal_fence(memory_order_seq_cst);
    uint64_t generation = gate.generation;
    if (generation == GATE_CLOSED) {
        lane_leave(lane);
        return NULL;
    }
    if (lane->generation != generation)
        refresh(lane, generation);
    return lane;
}

void lane_ignore_new_blocks(int change)
{
    ignoring += change;
    for (struct lane *lane = has_lane() ? this_lane : NULL; lane; lane = lane->nested)
        set_labels(lane);
}

void lane_await_memory(bool awaits)
{
    for (struct lane *lane = has_lane() ? this_lane : NULL; lane; lane = lane->nested)
        lane->awaits_memory = awaits;
}

void lane_unmap(struct lane *lane)
{
    uintptr_t start = align_up((uintptr_t)lane->walker.steps, page_size);
    lane->is_unmapped = true;
    syscall(SYS_munmap, start, (uintptr_t)lane + pages_size_of(sizeof *lane) - start);
}

void lane_settle(void)
{
    peak_expect_company();
    if (has_lane() && !this_lane->entered)
        peak_settle(&this_lane->peak, 0);
}

void lane_wind_down(void)
{
    lane_log_own_name();
    if (has_lane())
        peak_leave(&this_lane->peak);
}

void lane_retire(struct lane *lane, void (*release)(struct lane *))
{
    LOCK_TABLES;
    while (lane && !lane->is_unmapped) {
        struct lane *nested = lane->nested;
        if (lane->peak.rank)
            peak_leave(&lane->peak);
        routes_clear(&lane->routes);
        release(lane);
        if (lane->shared_by_threads) {
            lane->entered = 0;
            lane->last_block = 0;
            lane->nested = NULL;
            lane->next_spare = spare_lanes;
            spare_lanes = lane;
        } else {
            if (lane->entries)
                pages_give(lane->entries, (lane->entry_mask + 1) * sizeof *lane->entries);
            pages_give(lane, sizeof *lane);
        }
        lane = nested;
    }
}

void lanes_reset(void)
{
    this_lane = (struct lane *)closed_lane;
    lane_count = 0;
    spare_lanes = NULL;
}
