/* Walks one thread's stack from a hook, but only until it meets the stack that it walked last.
 *
 * The rest is then proved by checks: words of the stack that held return addresses, or frame pointers that an
 * outer frame depends on. Checks are always compared from the inside out, stopping at the first that differs,
 * so only words that a full walk would read are ever read, even if an old stack has been unmapped.
 *
 * Only the innermost LEDGER_DEPTH_LIMIT frames of a stack count. The walker holds some more, so that a deep
 * recursion can grow or shrink by many frames before it has to be walked again. */
#pragma once

#include "ledger/ledger.h"
#include "runtime/unwind/readable.h"

/* Where a hook was called from. */
struct call {
    const uintptr_t
        *record; /* The hook's frame record: the caller's frame pointer, then the return address. */
    uintptr_t stack_pointer; /* The caller's. */
};

/* Valid until the hook returns, which is why the runtime is built without tail calls. */
#define THIS_CALL ((struct call){ __builtin_frame_address(0), (uintptr_t)__builtin_dwarf_cfa() })

/* Only the low halves. A stack is provable only within one 4 GiB zone of addresses, and two return
 * addresses that a slot can hold differ in their low halves unless they lie an exact multiple of 4 GiB apart.
 */
struct check {
    uint32_t address;
    uint32_t value;
};

static inline uintptr_t check_zone(uintptr_t address)
{
    return align_down(address, (uintptr_t)1 << 32);
}

static inline struct check check_of(uintptr_t address, uintptr_t value)
{
    return (struct check){ (uint32_t)address, (uint32_t)value };
}

static inline uint32_t check_read(uintptr_t zone, const struct check *check)
{
    return *(const uint32_t __attribute__((may_alias)) *)(zone + check->address);
}

struct step {
    uintptr_t stack_pointer;
    uintptr_t pc;
    uintptr_t frame_pointer;
    uint64_t hash;        /* Of this frame and those outside it. */
    uint32_t frame;       /* Its id. */
    uint16_t check_count; /* The checks that prove the frames outside it. */
    bool needs_frame_pointer;
};

struct fresh_step {
    uintptr_t stack_pointer;
    uintptr_t pc;
    uintptr_t frame_pointer;
    const struct frame *frame;
};

enum {
    WALKER_SLACK = 384,
    WALKER_REACH = LEDGER_DEPTH_LIMIT + WALKER_SLACK,
    WALKER_ROOM = WALKER_REACH + WALKER_SLACK
};

struct walker {
    struct readable readable;
    size_t depth;
    size_t unchanged; /* How many outer steps have stayed as they were since the owner last set this. */
    bool provable;    /* Whether the checks prove this stack. */
    bool ends_early;  /* No way was found past its outermost step. */
    bool goes_on;     /* The walk stopped for want of room. */
    size_t summed;    /* How many outer steps `sums` is right for. */
    /* Outermost first, from index 1. Pages that a thread's stacks never reach are never touched. */
    struct step steps[WALKER_ROOM + 1];
    struct check checks[3 * WALKER_ROOM];
    struct fresh_step fresh[WALKER_REACH]; /* Free for other uses between walks. */
    uint64_t
        sums[WALKER_ROOM + 1]; /* For stacks that are too deep: a hash that outer frames can be taken off. */
};

/* Leaves the stack in `steps`, and returns its hash. */
uint64_t walker_walk(struct walker *walker, struct call call);

/* How many outer steps do not count. */
static inline size_t walker_excess(const struct walker *walker)
{
    return walker->depth - lesser(walker->depth, LEDGER_DEPTH_LIMIT);
}

static inline void walker_forget(struct walker *walker)
{
    walker->provable = false;
}

/* Compares the checks from just before `end` back to `start`. Returns the first that differs, or NULL. */
HOT_INLINE const struct check *checks_compare(uintptr_t zone, const struct check *start,
                                              const struct check *end)
{
    for (; end - start >= 4; end -= 4) {
#pragma GCC unroll 4
        for (int i = 1; i <= 4; i++)
            if (unlikely(check_read(zone, end - i) != end[-i].value))
                return end - i;
    }
    while (end-- != start)
        if (unlikely(check_read(zone, end) != end->value))
            return end;
    return NULL;
}
