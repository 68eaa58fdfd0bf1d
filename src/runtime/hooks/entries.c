#include "runtime/hooks/entries.h"

#include "runtime/hooks/tracking.h"
#include "runtime/libc/linked.h"
#include "runtime/loader/linking.h"
#include "runtime/modes/pools.h"
#include "runtime/modes/quota.h"
#include "runtime/unwind/frames.h"

enum { ENTRY_LIMIT = 512, LARGEST_HEADER = 256 };

static struct entry {
    struct hook_shape shape;
    void *real;
    entry_observer *observer;
} entries[ENTRY_LIMIT];
static size_t entry_count;

/* What `after` needs of `before`. */
struct __attribute__((may_alias)) notes {
    struct lane *lane; /* Entered throughout, unless the function is a pool's. */
    uintptr_t pool, block, result;
    size_t size;
    struct site site;
    struct counted_block old;
    uintptr_t heap_block_before;
    uint64_t outer_pool_call;
    uint64_t supervisor; /* The call may last until another has attached. */
    bool was_in_pool;
};
_Static_assert(sizeof(struct notes) <= sizeof((struct arch_patched_call *)0)->notes, "they have room");

/* The frame record of the pool's function that the thread is in, unless a longjmp has left that. */
static THREAD_LOCAL uintptr_t pool_call;

static struct call call_of(const struct arch_patched_call *call)
{
    return (struct call){ call->record, (uintptr_t)(call->record + 2) };
}

static uintptr_t argument(const struct arch_patched_call *call, unsigned position)
{
    return position ? call->arguments[position - 1] : 0;
}

/* Whether the hook with this frame record is still running, and the call comes from the function behind it,
 * with no signal handler in between. In doubt it does. */
static bool is_called_from(struct call call, uintptr_t outer)
{
    uintptr_t stack_pointer = call.stack_pointer;
    uintptr_t frame_pointer = call.record[0];
    for (uintptr_t pc = call.record[1]; stack_pointer < outer;) {
        if (linking_is_own(arch_code_address(pc)))
            return true;
        const struct frame *frame = frame_search(arch_code_address(pc));
        if (frame->kind > FRAME_FROM_FRAME_POINTER)
            return frame->kind != FRAME_IRREGULAR && frame->kind != FRAME_OUTERMOST;
        uintptr_t cfa =
            (frame->kind ? frame_pointer : stack_pointer) + (uintptr_t)(intptr_t)frame->cfa_offset;
        if (cfa <= stack_pointer || cfa >= outer)
            break;
        if (frame->frame_pointer_offset)
            frame_pointer = word_at(cfa + (uintptr_t)(intptr_t)frame->frame_pointer_offset);
        pc = word_at(cfa + (uintptr_t)(intptr_t)frame->return_offset);
        stack_pointer = cfa;
    }
    return false;
}

static void read_arguments(const struct arch_patched_call *call, const struct hook_shape *shape,
                           struct notes *notes)
{
    size_t size = argument(call, shape->size);
    size = shape->has_short_size ? (uint32_t)size : size;
    if (shape->count && __builtin_mul_overflow(size, argument(call, shape->count), &size))
        size = PTRDIFF_MAX;
    notes->size = size;
    notes->block = argument(call, shape->block);
    notes->result = argument(call, shape->result);
}

/* A function that stores its block returns 0 if it has one. */
static uintptr_t block_returned(const struct arch_patched_call *call, const struct notes *notes)
{
    return !notes->result ? call->result : (int)call->result ? 0 : word_at(notes->result);
}

static enum ledger_function function_of(const struct hook_shape *shape, const struct notes *notes)
{
    return shape->function == FUNCTION_REALLOC && !notes->block ? FUNCTION_REALLOC_NULL : shape->function;
}

/* A secondary allocator's users may fill the whole of a block without asking how large it is. */
static size_t size_in_use(const struct hook_shape *shape, uintptr_t block, size_t requested)
{
    if (!shape->is_secondary)
        return allocator_size_in_use(block, requested);
    return linked.secondary_size ? greater(linked.secondary_size((void *)block), requested) : requested;
}

static void take_block(struct call call, const struct hook_shape *shape, struct notes *notes)
{
    struct block known;
    notes->was_in_pool = !block_map_find(notes->block, &known) &&
                         pools_release(notes->lane, notes->block, &notes->pool, &notes->old.size);
    if (notes->was_in_pool)
        return;
    if (shape->is_secondary && !block_map_find(notes->block, &known))
        bad_calls_note_unseen(notes->block);
    else
        notes->old = account_take(notes->lane, call, shape->function, notes->block);
}

static bool before_heap(struct arch_patched_call *patched, const struct hook_shape *shape,
                        struct notes *notes)
{
    struct call call = call_of(patched);
    if ((shape->action == HOOK_FREES && !notes->block) ||
        (unlikely(this_lane->entered) && runtime_is_tracking() && is_called_from(call, this_lane->entered)))
        return false;
    struct lane *lane = notes->lane = lane_enter(call);
    if (!lane)
        return false;
    notes->old.slot = notes->was_in_pool = 0;
    uint64_t slot = shape->action == HOOK_FREES ? account_take_plain(lane, shape->function, notes->block) : 0;
    if (slot) {
        account_own_free(lane, slot, notes->block, slot >> SLOT_SIZE_SHIFT);
        return true;
    }
    if (notes->block && shape->action != HOOK_FREES)
        track_move_announce(lane, notes->block);
    if (notes->block)
        take_block(call, shape, notes);
    if (shape->action == HOOK_FREES && notes->old.slot)
        account_free(lane, &notes->old);
    if (shape->action == HOOK_FREES)
        return true;
    if (notes->old.slot)
        lane->moving.end = notes->block + size_in_use(shape, notes->block, notes->old.size);
    if (quota_size(notes->size) != notes->size)
        patched->arguments[shape->size - 1] = PTRDIFF_MAX;
    notes->site = site_of_call(lane, call, function_of(shape, notes));
    return true;
}

/* Only pointers are cleared, since the allocator may have filled the block as its callers expect. Of a block
 * that we did not know, or whose slack we cannot know, anything may be in use. */
static void scrub_new_part(const struct hook_shape *shape, const struct notes *notes, uintptr_t block)
{
    bool knows_rest = !notes->block || (notes->old.slot && (!shape->is_secondary || linked.secondary_size));
    size_t kept = notes->block ? notes->lane->moving.end - notes->block : 0;
    struct range rest = { block + align_up(kept, sizeof(uintptr_t)),
                          block + size_in_use(shape, block, notes->size) };
    if (knows_rest && !shape->is_zeroing && !session.sample_interval && rest.start < rest.end)
        scrub_sift(rest);
}

static void count_block(struct call call, const struct hook_shape *shape, struct notes *notes,
                        uintptr_t block)
{
    struct lane *lane = notes->lane;
    struct block earlier;
    if (block & block_map.misplaced_bits) {
        pool_allocate(lane, call, function_of(shape, notes), POOL_OF_LOOSE_BLOCKS, block, notes->size);
        return;
    }
    if (block_map_find(block, &earlier)) {
        /* It has passed the call on to the process's malloc, which has counted it. */
        if (lane->nested && lane->nested->last_block == block)
            return;
        bad_calls_note_unseen(0);
    }
    scrub_new_part(shape, notes, block);
    if (account_needs_attention(lane, notes->site))
        account_attentively(lane, notes->site, block, notes->size);
    else
        account_plainly(lane, notes->site, block, notes->size);
}

static void after_heap(struct arch_patched_call *patched, const struct hook_shape *shape, struct notes *notes)
{
    struct call call = call_of(patched);
    struct lane *lane = notes->lane;
    if (shape->action == HOOK_FREES) {
        lane_leave(lane);
        return;
    }
    uintptr_t block = block_returned(patched, notes);
    if (shape->action == HOOK_RESIZES_IN_PLACE) {
        block = patched->result < notes->size ? 0 : notes->block;
        notes->size = greater(notes->size, patched->result);
    }
    bool has_failed = !block && notes->size;
    if (notes->old.slot && has_failed)
        account_put_back(lane, &notes->old);
    else if (notes->old.slot)
        account_free(lane, &notes->old);
    else if (notes->was_in_pool && has_failed)
        pool_allocate(lane, call, shape->function, notes->pool, notes->block, notes->old.size);
    if (block)
        count_block(call, shape, notes, block);
    else
        bad_call_check_size(lane, call, shape->function, notes->size);
    track_move_leave(lane);
}

/* The lane is not held meanwhile, so that the memory which a pool takes from the heap is counted there. */
static bool before_pool(struct arch_patched_call *patched, const struct hook_shape *shape,
                        struct notes *notes)
{
    struct call call = call_of(patched);
    bool is_inner = pool_call && runtime_is_tracking() && is_called_from(call, pool_call);
    /* A pool may destroy its children, so frees count at any depth. */
    struct lane *lane = is_inner && shape->size ? NULL : lane_enter(call);
    if (!lane)
        return false;
    notes->pool = shape->pool_variable ? word_at(shape->pool_variable) : argument(patched, shape->pool);
    notes->pool = notes->pool ? notes->pool : POOL_OF_LOOSE_BLOCKS;
    notes->was_in_pool = notes->block && pools_release(lane, notes->block, &notes->pool, &notes->old.size);
    struct block in_heap;
    if (notes->block && !notes->was_in_pool && !is_inner &&
        !block_map_preceding(notes->block, LARGEST_HEADER, &in_heap))
        bad_calls_note_unseen(notes->block);
    if (shape->action == HOOK_FREES_POOL)
        pool_free_all(lane, notes->pool);
    notes->heap_block_before = lane->last_block;
    lane->last_block = 0;
    lane_leave(lane);
    notes->outer_pool_call = is_inner ? pool_call : 0;
    pool_call = (uintptr_t)call.record;
    bad_calls_expect_unseen(notes->was_in_pool ? notes->block : 0);
    return true;
}

/* Whether the function has only wrapped malloc, so that the block is counted already. */
static bool is_from_heap(const struct lane *lane, uintptr_t block, size_t size)
{
    struct block inner;
    return lane->last_block && block_map_find(lane->last_block, &inner) &&
           block - inner.start <= LARGEST_HEADER && inner.size - size <= LARGEST_HEADER;
}

static void after_pool(struct arch_patched_call *patched, const struct hook_shape *shape, struct notes *notes)
{
    struct call call = call_of(patched);
    pool_call = notes->outer_pool_call;
    bad_calls_expect_unseen(0);
    struct lane *lane = lane_enter(call);
    if (!lane)
        return;
    uintptr_t block = shape->size ? block_returned(patched, notes) : 0;
    if (block && !is_from_heap(lane, block, notes->size)) {
        uintptr_t other_pool;
        size_t other_size = 0;
        if (pools_release(lane, block, &other_pool, &other_size) && other_size)
            bad_calls_note_unseen(0);
        pool_allocate(lane, call, shape->function, notes->pool, block, notes->size);
    } else if (!block && notes->size && notes->was_in_pool) {
        pool_allocate(lane, call, shape->function, notes->pool, notes->block, notes->old.size);
    }
    lane->last_block = lane->last_block ? lane->last_block : notes->heap_block_before;
    lane_leave(lane);
}

static bool before(struct arch_patched_call *call)
{
    const struct entry *entry = &entries[arch_patched_number(call)];
    const struct hook_shape *shape = &entry->shape;
    struct notes *notes = (struct notes *)call->notes;
    call->target = entry->real;
    if (shape->action == HOOK_OBSERVES)
        entry->observer(call);
    else if (shape->action == HOOK_MEASURES && !shape->is_secondary)
        scrub_cover_slack();
    if (shape->action >= HOOK_MEASURES)
        return false;
    read_arguments(call, shape, notes);
    notes->supervisor = session.address;
    return shape->is_pools ? before_pool(call, shape, notes) : before_heap(call, shape, notes);
}

static void after(struct arch_patched_call *call)
{
    const struct hook_shape *shape = &entries[arch_patched_number(call)].shape;
    struct notes *notes = (struct notes *)call->notes;
    if (notes->supervisor == session.address)
        (shape->is_pools ? after_pool : after_heap)(call, shape, notes);
}

bool entries_add(uint8_t *stub, struct hook_shape shape, void *real, entry_observer *observer)
{
    if (entry_count == ENTRY_LIMIT)
        return false;
    arch_patches_start(before, after);
    entries[entry_count] = (struct entry){ shape, real, observer };
    arch_write_general_stub(stub, entry_count++,
                            (shape.is_leaf ? ARCH_KEEPS_VECTORS : 0) |
                                (shape.is_pools ? ARCH_STACK_ARGUMENTS : 0));
    return true;
}
