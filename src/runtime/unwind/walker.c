#include "runtime/unwind/walker.h"

#include "runtime/core/debug.h"
#include "runtime/core/ledger_writer.h"
#include "runtime/core/lock.h"
#include "runtime/unwind/cursor.h"
#include "runtime/unwind/frames.h"

static inline uintptr_t offset_from(uintptr_t address, int32_t offset)
{
    return address + (uintptr_t)(intptr_t)offset;
}

/* Where a frame has saved its caller's frame pointer, or 0. */
static inline uintptr_t frame_pointer_slot(const struct frame *frame, uintptr_t cfa, uintptr_t frame_pointer)
{
    if (unlikely(frame->kind == FRAME_REALIGNED))
        return frame_pointer;
    return frame->frame_pointer_offset ? offset_from(cfa, frame->frame_pointer_offset) : 0;
}

COLD static uint64_t hash_inner_frames(struct walker *walker)
{
    ledger.header->stacks_cut = true;
    for (size_t i = walker->summed + 1; i <= walker->depth; i++)
        walker->sums[i] = walker->sums[i - 1] * HASH_MULTIPLIER + hash_mix(0, walker->steps[i].frame);
    walker->summed = walker->depth;
    _Static_assert(!(LEDGER_DEPTH_LIMIT & (LEDGER_DEPTH_LIMIT - 1)), "squaring gives the power");
    uint64_t power = HASH_MULTIPLIER;
    for (size_t exponent = 1; exponent < LEDGER_DEPTH_LIMIT; exponent *= 2)
        power *= power;
    return hash_mix(0, walker->sums[walker->depth] - walker->sums[walker_excess(walker)] * power);
}

static inline uint64_t hash_of(struct walker *walker)
{
    return likely(walker->depth <= LEDGER_DEPTH_LIMIT) ? walker->steps[walker->depth].hash
                                                       : hash_inner_frames(walker);
}

/* Appends the fresh steps, which are innermost first, to the first `kept` steps. */
HOT_INLINE uint64_t extend(struct walker *walker, size_t kept, size_t fresh_count, bool provable)
{
    INVARIANT(kept <= walker->depth && kept + fresh_count <= WALKER_ROOM);
    walker->summed = lesser(walker->summed, kept);
    walker->provable = provable;
    walker->unchanged = lesser(walker->unchanged, kept);
    walker->depth = kept + fresh_count;
    struct step *step = &walker->steps[kept];
    struct check *check = &walker->checks[step->check_count];
    for (const struct fresh_step *fresh = &walker->fresh[fresh_count]; fresh-- != walker->fresh;) {
        const struct step *outer = step++;
        const struct frame *frame = fresh->frame;
        bool needs_frame_pointer = false;
        if (likely(outer != walker->steps)) {
            uintptr_t cfa = outer->stack_pointer;
            uintptr_t slot = frame_pointer_slot(frame, cfa, fresh->frame_pointer);
            /* Elsewhere it is an ordinary register, and comparing it would spoil most matches. */
            *check = check_of(slot, outer->frame_pointer);
            check += slot && outer->needs_frame_pointer;
            *check++ = check_of(offset_from(cfa, frame->return_offset), outer->pc);
            if (unlikely(frame->kind == FRAME_REALIGNED))
                *check++ = check_of(offset_from(fresh->frame_pointer, frame->cfa_offset), cfa);
            needs_frame_pointer =
                (frame->kind != FRAME_FROM_STACK_POINTER) | (!slot & outer->needs_frame_pointer);
        }
        *step = (struct step){ .stack_pointer = fresh->stack_pointer,
                               .pc = fresh->pc,
                               .frame_pointer = fresh->frame_pointer,
                               .hash = frame->id ? hash_mix(outer->hash, frame->id) : outer->hash,
                               .frame = frame->id,
                               .check_count = (uint16_t)(check - walker->checks),
                               .needs_frame_pointer = needs_frame_pointer };
    }
    return hash_of(walker);
}

/* For a walk that has reached the end of the stack, or of what can be known of it. */
static uint64_t finish(struct walker *walker, size_t fresh_count, bool provable, bool ends_early)
{
    walker->ends_early = ends_early;
    walker->goes_on = fresh_count == WALKER_REACH;
    return extend(walker, 0, fresh_count, provable);
}

struct careful_walk {
    struct walker *walker;
    struct call call;
};

static void walk_carefully(void *argument)
{
    const struct careful_walk *walk = argument;
    struct cursor cursor;
    CURSOR_HERE(&cursor, &walk->walker->readable);
    bool more = cursor_reach_stack_pointer(&cursor, walk->call.stack_pointer);
    if (!more)
        cursor.registers.pc = walk->call.record[1];
    size_t count = 0;
    do
        walk->walker->fresh[count++] =
            (struct fresh_step){ .stack_pointer = cursor.registers.value[ARCH_STACK_POINTER],
                                 .pc = cursor.registers.pc,
                                 .frame = frame_search(cursor_frame_address(&cursor)) };
    while (more && count < WALKER_REACH && cursor_step(&cursor));
    finish(walk->walker, count, false, !cursor.is_outermost);
}

/* Checks cannot prove such a stack, so the next walk starts afresh. */
COLD static uint64_t walk_with_all_registers(struct walker *walker, struct call call)
{
    call_with_tables(walk_carefully, &(struct careful_walk){ walker, call });
    return hash_of(walker);
}

uint64_t walker_walk(struct walker *walker, struct call call)
{
    const struct frame_table *table = frame_table;
    uintptr_t stack_pointer = call.stack_pointer;
    uintptr_t frame_pointer = call.record[0];
    uintptr_t pc = call.record[1];
    walker->steps[0].stack_pointer = UINTPTR_MAX;
    const struct step *old = &walker->steps[walker->provable ? walker->depth : 0];
    uintptr_t zone = check_zone((uintptr_t)call.record);
    bool provable = check_zone(stack_pointer) == zone;

    for (size_t count = 0; count < WALKER_REACH;) {
        while (old->stack_pointer < stack_pointer)
            old--;
        if (old->stack_pointer == stack_pointer && old->pc == pc &&
            (!old->needs_frame_pointer || old->frame_pointer == frame_pointer)) {
            size_t kept = (size_t)(old - walker->steps);
            size_t depth = kept + count;
            /* One frame more than counts is proved, to know that there is one. */
            size_t unproved =
                likely(depth <= LEDGER_DEPTH_LIMIT) ? 0 : lesser(depth - LEDGER_DEPTH_LIMIT, kept);
            bool fits = likely(!walker->goes_on || unproved) && depth <= WALKER_ROOM;
            const struct check *differing =
                fits ? checks_compare(check_zone(stack_pointer),
                                      walker->checks + walker->steps[unproved].check_count,
                                      walker->checks + old->check_count)
                     : walker->checks;
            if (!differing)
                return extend(walker, kept, count, provable);
            while (old != walker->steps && (!fits || walker->checks + old->check_count > differing))
                old--;
        }

        const struct frame *frame = frame_at(table, arch_code_address(pc));
        walker->fresh[count++] = (struct fresh_step){ stack_pointer, pc, frame_pointer, frame };
        uintptr_t cfa = offset_from(frame->kind ? frame_pointer : stack_pointer, frame->cfa_offset);
        if (unlikely(frame->kind >= FRAME_REALIGNED)) {
            bool is_guessed = frame->kind == FRAME_GUESSED;
            if (frame->kind == FRAME_OUTERMOST || frame->kind == FRAME_DEAD_END ||
                (is_guessed && !frame_pointer_is_plausible(&walker->readable, stack_pointer, frame_pointer)))
                return finish(walker, count, provable, frame->kind != FRAME_OUTERMOST);
            if (frame->kind == FRAME_IRREGULAR || (is_guessed && !ARCH_RECORD_ENDS_FRAME))
                return walk_with_all_registers(walker, call);
            if (!is_guessed && !readable_word(&walker->readable, cfa))
                return finish(walker, count, false, true);
            cfa = is_guessed ? cfa : word_at(cfa);
        }
        uintptr_t return_slot = offset_from(cfa, frame->return_offset);
        uintptr_t pointer_slot = frame_pointer_slot(frame, cfa, frame_pointer);
        uintptr_t loaded_slot = pointer_slot ? pointer_slot : return_slot;
        if (unlikely(!readable_word(&walker->readable, return_slot) ||
                     !readable_word(&walker->readable, loaded_slot)))
            return finish(walker, count, false, true);
        uintptr_t saved = word_at(loaded_slot);
        frame_pointer = pointer_slot ? saved : frame_pointer;
        pc = word_at(return_slot);
        stack_pointer = cfa;
        provable &= check_zone(cfa) == zone;
    }
    return finish(walker, WALKER_REACH, provable, true);
}
