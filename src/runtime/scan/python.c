#include "runtime/scan/python.h"

#include "runtime/libc/places.h"
#include "runtime/memory/guard.h"
#include "runtime/python/frames.h"
#include "runtime/python/interpreter.h"
#include "runtime/scan/blocks.h"
#include "runtime/scan/marker.h"

/* The states of the blocks in `unreached`, until they are SLOT_LIVE again. */
#define POINTED_TO SLOT_INDIRECT
#define LEAKED SLOT_LEADER

static struct list unreached, waiting; /* Of blocks. */
static struct list addresses;

static unsigned traits_of(const struct block *block)
{
    return python_traits(slot_context(*block->slot));
}

static void keep(struct list *list, const void *item, size_t size)
{
    marker.incomplete |= !list_push(list, item, size);
}

/* ctypes and its like keep addresses in integers, whose digits have 30 bits. */
static void note_integer(const struct block *block, void *unused)
{
    enum { DIGIT_BITS = 30, TAG_BITS = 3 };
    (void)unused;
    struct {
        size_t length;
        uint32_t digits[2];
    } integer = { 0 };
    size_t offset = python_object_offset(traits_of(block)) + python.header;
    if (!(traits_of(block) & TRAIT_INTEGER) ||
        !guard_copy(&integer, block->start + offset, lesser(sizeof integer, block->size - offset)))
        return;
    size_t length = integer.length >> (python.layout.minor >= 12 ? TAG_BITS : 0);
    uintptr_t address = integer.digits[0] | (length == 2 ? (uintptr_t)integer.digits[1] << DIGIT_BITS : 0);
    struct block held;
    if ((length == 1 || length == 2) &&
        (block_map_find(address, &held) ? !traits_of(&held) : marker.has_devices))
        keep(&addresses, &address, sizeof address);
}

static void follow_integers(void)
{
    blocks_each(note_integer);
    uintptr_t start = (uintptr_t)addresses.items;
    push((struct range){ start, start + addresses.count * sizeof start },
         &(struct work){ .root = PLACE_UNKNOWN });
    marker_drain();
    list_clear(&addresses);
}

static void take_for_root(const struct block *block)
{
    if (slot_state(*block->slot) != SLOT_LIVE)
        return;
    judge(block, VERDICT_REACHABLE, 0, PLACE_OF_INTERPRETER);
    push_block(block, PLACE_OF_INTERPRETER, slot_context(*block->slot));
    marker_drain();
}

static void note_unreached(const struct block *block, void *unused)
{
    (void)unused;
    if (slot_state(*block->slot) == SLOT_LIVE &&
        (traits_of(block) || (block->start && python_frames_were_cut_off(slot_lane(*block->slot)))))
        keep(&unreached, block, sizeof *block);
}

struct reading {
    struct block block;
    enum slot_state state; /* For what it points to. */
};

static void mark_targets(void *argument)
{
    const struct reading *reading = argument;
    uintptr_t end = reading->block.start + reading->block.size;
    for (uintptr_t at = reading->block.start; at + sizeof at <= end; at += sizeof at) {
        uintptr_t pointer = word_at(at);
        struct block target;
        if (pointer - block_map.lowest >= block_map.span || !blocks_find(pointer, &target) ||
            target.slot == reading->block.slot || !traits_of(&target) || !python_pointer(&target, pointer) ||
            slot_context(*target.slot) < marker.first_own ||
            slot_state(*target.slot) != (reading->state == LEAKED ? POINTED_TO : SLOT_LIVE))
            continue;
        set_state(target.slot, reading->state);
        if (reading->state == LEAKED)
            keep(&waiting, &target, sizeof target);
    }
}

/* An object that waits to be used again has no references, and an immortal one has billions. Without the
 * GIL, some objects keep one until the garbage collector finds them unused. */
static bool counts_references(uintptr_t object)
{
    enum { MOST = 1 << 29, SHARED_SHIFT = 2, IS_DEFERRED = 1 << 30 };
    struct {
        uintptr_t count_or_thread;
        uint32_t flags, local;
        int64_t shared;
    } header = { 0 };
    guard_copy(&header, object, lesser(sizeof header, python.header));
    int64_t count = python.is_free_threaded ? header.local + (header.shared >> SHARED_SHIFT)
                                            : (int64_t)header.count_or_thread;
    return count > 0 && count < MOST && !(python.is_free_threaded && header.flags & IS_DEFERRED);
}

static bool is_leak(const struct block *block)
{
    unsigned traits = traits_of(block);
    if (slot_state(*block->slot) != SLOT_LIVE || !(traits & TRAIT_ANSWERABLE))
        return false;
    return traits & TRAIT_OBJECT ? counts_references(block->start + python_object_offset(traits))
                                 : traits & TRAIT_OF_EXTENSION;
}

/* Bindings let an object and its native twin hold each other. */
static void mark_targets_of_native(const struct block *block, void *unused)
{
    enum { LARGEST_TWIN = 64 << 10 };
    (void)unused;
    if (slot_state(*block->slot) != SLOT_JUDGED && block->start && block->size <= LARGEST_TWIN &&
        !traits_of(block))
        guard_call(mark_targets, &(struct reading){ *block, POINTED_TO }, NULL);
}

/* Garbage that is yet to be collected forms rings, and so has no block that nothing points to. */
static void find_leaks(const struct block *blocks, const struct block *end)
{
    blocks_each(mark_targets_of_native);
    for (const struct block *block = blocks; block != end; block++)
        if (slot_state(*block->slot) != SLOT_JUDGED)
            guard_call(mark_targets, &(struct reading){ *block, POINTED_TO }, NULL);
    for (const struct block *block = blocks; block != end; block++) {
        if (!is_leak(block))
            continue;
        set_state(block->slot, LEAKED);
        for (keep(&waiting, block, sizeof *block); waiting.count;) {
            struct reading reading = { ((const struct block *)waiting.items)[--waiting.count], LEAKED };
            guard_call(mark_targets, &reading, NULL);
        }
    }
    list_clear(&waiting);
}

void python_mark_leftovers(void)
{
    if (!marker.unjudged)
        return;
    follow_integers();
    blocks_each(note_unreached);
    struct block *blocks = unreached.items;
    struct block *end = blocks ? blocks + unreached.count : NULL;
    bool can_tell = python.object && !python_frames_were_dropped() && !marker.others_run;
    for (const struct block *block = blocks; block != end; block++)
        if (!can_tell || !(traits_of(block) & TRAIT_ANSWERABLE))
            take_for_root(block);
    find_leaks(blocks, end);
    struct block *excused_end = blocks;
    for (const struct block *block = blocks; block != end; block++) {
        enum slot_state state = slot_state(*block->slot);
        if (state == LEAKED || state == POINTED_TO)
            set_state(block->slot, SLOT_LIVE);
        if (state != LEAKED)
            *excused_end++ = *block;
    }
    for (const struct block *block = blocks; block != excused_end; block++)
        take_for_root(block);
    list_clear(&unreached);
}
