#include "runtime/python/stacks.h"

#include "runtime/loader/linking.h"
#include "runtime/python/interpreter.h"

struct joining {
    const struct walker *walker;
    const struct python_stack *python;
    size_t next, group_end; /* Of its frames. */
    size_t evaluator_size;  /* See frame_size_of_evaluator. */
    uint32_t *first, *innermost, *end;
    bool has_folded, has_placed; /* Since the last native frame. */
};

static bool lies_in(struct range code, const struct step *step)
{
    return range_has(code, arch_code_address(step->pc) - 1);
}

static size_t frame_size(const struct step *step)
{
    return step[-1].stack_pointer - step->stack_pointer;
}

/* Before 3.11, frames are paired with the calls of one C function. The compiler may have moved a part of it
 * out of its symbol's range, which is then known by its frame's size. 0 if no call is missing. */
static size_t frame_size_of_evaluator(const struct walker *walker, size_t wanted)
{
    size_t size = 0;
    size_t count = 0;
    for (const struct step *step = walker->steps + walker->depth; step != walker->steps; step--) {
        if (lies_in(python.evaluator, step)) {
            size = frame_size(step);
            count++;
        }
    }
    return count < wanted ? size : 0;
}

static bool runs_group(const struct joining *joining, const struct step *step)
{
    uintptr_t anchor = joining->python->frames[joining->group_end - 1].anchor;
    if (python.layout.minor < 11)
        return lies_in(python.evaluator, step) || frame_size(step) == joining->evaluator_size;
    return anchor - step->stack_pointer < frame_size(step);
}

static void add(struct joining *joining, uint32_t frame)
{
    if (frame && joining->innermost != joining->first)
        *--joining->innermost = frame;
}

static void find_group(struct joining *joining)
{
    const struct python_stack *stack = joining->python;
    for (joining->group_end = joining->next; joining->group_end < stack->depth;)
        if (stack->frames[joining->group_end++].anchor)
            break;
}

static void add_group(struct joining *joining)
{
    for (; joining->next < joining->group_end; joining->next++) {
        add(joining, joining->python->frames[joining->next].number);
        joining->has_placed |= joining->python->frames[joining->next].number != 0;
    }
    find_group(joining);
}

/* Without the mark, native code would seem to have called what the interpreter called for it. */
static void end_run(struct joining *joining)
{
    if (joining->has_folded && !joining->has_placed)
        add(joining, LEDGER_FRAME_INTERPRETER);
    joining->has_folded = joining->has_placed = false;
}

/* Where the interpreter is the program, libc's frames between its _start and its main say nothing. */
static const struct step *outermost_of_interest(const struct walker *walker)
{
    const struct step *outermost = walker->steps + 1;
    if (!walker->depth || outermost->frame || !lies_in(python.extent, outermost))
        return outermost;
    for (const struct step *step = outermost + 1; step <= walker->steps + walker->depth; step++)
        if (lies_in(python.extent, step))
            return step;
    return outermost;
}

struct site_stack stacks_join(struct lane *lane, bool *starts_natively)
{
    struct joined_stack *joined = joined_stack_of(lane);
    const struct walker *walker = &lane->walker;
    uint32_t *end = joined->frames + LEDGER_DEPTH_LIMIT;
    /* The list is filled from its end, since a stack is logged from its outermost frame. */
    struct joining joining = { walker, &joined->python, .first = joined->frames, end, end };
    joining.evaluator_size =
        python.layout.minor < 11 ? frame_size_of_evaluator(walker, joined->python.depth) : 0;
    find_group(&joining);
    *starts_natively = false;
    const struct step *outermost = outermost_of_interest(walker);
    for (const struct step *step = walker->steps + walker->depth; step >= outermost; step--) {
        if (lies_in(python.extent, step)) {
            if (joining.next < joining.group_end && runs_group(&joining, step))
                add_group(&joining);
            joining.has_folded |= !step->frame;
            add(&joining, step->frame);
        } else if (step->frame && !lies_in(linking_own_extent(), step)) {
            *starts_natively |= !joining.next;
            end_run(&joining);
            add(&joining, step->frame);
        }
    }
    while (joining.next < joining.group_end)
        add_group(&joining);
    end_run(&joining);
    return (struct site_stack){ joining.innermost, (size_t)(end - joining.innermost),
                                .is_cut = joined->python.is_cut || joining.innermost == joining.first };
}

bool stacks_start_in_interpreter(const struct walker *walker)
{
    return lies_in(python.extent, &walker->steps[walker->depth]);
}
