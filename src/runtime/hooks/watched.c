#include "runtime/hooks/watched.h"

#include "runtime/modes/bad_calls.h"
#include "runtime/modes/heap_checks.h"

/* The allocator copies and clears whole chunks, zones and all. A thread without a lane has the mark 1. */
bool watched_is_programs(void)
{
    return this_lane->entered <= 1 && gate.generation != GATE_CLOSED;
}

static void report(const struct watched_call *call, struct misuse *bad)
{
    struct lane *lane = lane_enter(call->call);
    if (!lane)
        return;
    bad->function = call->function;
    bad_call_report(lane, slot_context(site_of_call(lane, call->call, FUNCTION_ACCESS).label), bad);
    lane_leave(lane);
}

uintptr_t watched_check(const struct watched_call *call, const struct watched_range *range)
{
    struct trespass found =
        watched_is_programs() ? bounds_find_trespass(range->start, range->size) : (struct trespass){ 0 };
    if (likely(!found.bytes.end))
        return 0;
    if (range->is_written)
        heap_checks_excuse(found.block, found.bytes);
    report(call, &(struct misuse){ range->kind, found.bytes.start,
                                   range->unit ? range->unit : found.bytes.end - found.bytes.start,
                                   .block = found.block, .argument = range->argument });
    return found.bytes.start;
}

void watched_report_overlap(const struct watched_call *call, const void *to, const void *from, size_t size)
{
    if (watched_is_programs())
        report(call,
               &(struct misuse){
                   .kind = CALL_OVERLAP, .address = (uintptr_t)to, .size = size, .source = (uintptr_t)from });
}
