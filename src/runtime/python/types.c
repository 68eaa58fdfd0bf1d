#include "runtime/python/types.h"

#include "runtime/core/pages.h"
#include "runtime/core/quick_lock.h"
#include "runtime/heap/account.h"
#include "runtime/heap/variants.h"
#include "runtime/libc/threads.h"
#include "runtime/python/identities.h"
#include "runtime/python/interpreter.h"
#include "runtime/python/traits.h"

#include <string.h>

enum { PREHEADER = 16, FEW_REFERENCES = 1 << 20, LOWEST_TYPE = 1 << 16, METATYPE_DEPTH = 4 };

enum type_flag {
    HAS_INLINE_VALUES = 1 << 2,
    HAS_MANAGED_WEAK_LIST = 1 << 3,
    HAS_MANAGED_DICT = 1 << 4,
    IS_READY = 1 << 12,
    IS_COLLECTED = 1 << 14,
    IS_INTEGER = 1 << 24,
    IS_STRING = 1 << 28,
};

/* A type's identity is a hash of its name, with these. Code objects' numbers are larger. */
enum { IS_TYPE = 1, IS_BYTEARRAY = 2, NAME_HASH_BITS = (LEDGER_FRAME_INTERPRETER - 1) & ~3 };

static struct quick_lock lock;
static THREAD_LOCAL uintptr_t last_bytearray;

bool types_lock(void)
{
    return unlikely(python.is_free_threaded) && quick_lock_seize(&lock);
}

void types_unlock(bool was_taken)
{
    if (was_taken)
        quick_lock_release(&lock);
}

void types_reset(void)
{
    quick_lock_release(&lock);
}

static bool is_readable_type(uintptr_t type)
{
    return type % sizeof type == 0 && address_is_readable(type) &&
           address_is_readable(type + python.header + TYPE_FLAGS) &&
           python_member(type, TYPE_FLAGS) & IS_READY;
}

/* A type is an object whose own type makes types, and so on up to `type` itself. */
COLD static uint32_t examine_type(uintptr_t type)
{
    const uintptr_t makes_types = (uintptr_t)1 << 31;
    KEEP_ERRNO;
    if (!is_readable_type(type))
        return 0;
    uintptr_t maker = python_type_of(type);
    for (int depth = 0; maker != python.type_type; depth++, maker = python_type_of(maker))
        if (depth == METATYPE_DEPTH || !is_readable_type(maker) ||
            !(python_member(maker, TYPE_FLAGS) & makes_types))
            return 0;
    const char *name = (const char *)python_member(type, TYPE_NAME);
    if (!address_is_readable((uintptr_t)name))
        return 0;
    uint32_t identity = ((uint32_t)hash_of_text(0, name) & NAME_HASH_BITS) | IS_TYPE |
                        (strcmp(name, "bytearray") == 0 ? IS_BYTEARRAY : 0);
    identity_remember(type, identity);
    return identity;
}

/* Few, or the mark of an immortal object, whose flags 3.14 keeps in the word's top. */
HOT_INLINE bool has_plausible_count(uintptr_t object)
{
    uintptr_t count = word_at(object);
    return count < FEW_REFERENCES || python.is_free_threaded ||
           (python.layout.minor >= 12 && (int32_t)count < 0 && !(uint16_t)(count >> 32));
}

HOT_INLINE bool has_links(uintptr_t flags)
{
    return flags & IS_COLLECTED && !python.is_free_threaded;
}

HOT_INLINE bool type_fits(uintptr_t type, size_t offset, size_t size)
{
    uintptr_t flags = python_member(type, TYPE_FLAGS);
    size_t basic = python_member(type, TYPE_BASIC_SIZE);
    if (offset !=
        (size_t)PREHEADER * (has_links(flags) + !!(flags & (HAS_MANAGED_DICT | HAS_MANAGED_WEAK_LIST))))
        return false;
    if (flags & IS_STRING)
        return size > python.header + python.layout.ascii_text;
    if (python_member(type, TYPE_ITEM_SIZE) || flags & HAS_INLINE_VALUES)
        return size >= basic;
    /* A date or time without a zone leaves its last member out. */
    return size + sizeof type >= basic && size <= align_up(basic, sizeof type);
}

static void name_object(struct lane *lane, const struct newborn *newborn, const struct block *block,
                        uintptr_t object, uint32_t identity)
{
    uintptr_t type = python_type_of(object);
    uintptr_t flags = python_member(type, TYPE_FLAGS);
    unsigned shape = TRAIT_OBJECT | (has_links(flags) ? TRAIT_LINKED : 0) |
                     (flags & IS_INTEGER ? TRAIT_INTEGER : 0) |
                     (unsigned)((object - block->start) / TRAIT_OFFSET_UNIT) << TRAIT_OFFSET_SHIFT;
    bool is_new;
    uint32_t context = variant_of_object(lane, newborn->context, identity ^ shape,
                                         (const char *)python_member(type, TYPE_NAME), &is_new);
    if (!context)
        return;
    if (is_new)
        python_traits_set(context, python_traits(newborn->context) | shape);
    variant_move(lane, block, context, newborn->epoch != gate.peak_epoch);
}

/* The one buffer of Python's that comes from the objects' allocator and can hold any bytes at all. It follows
 * its bytearray, unless it comes from realloc, whose blocks are not looked at. */
COLD static bool is_bytearrays_buffer(uintptr_t memory)
{
    enum { BYTEARRAY_BUFFER = 16 };
    struct block block;
    return block_map_preceding(last_bytearray, PREHEADER, &block) &&
           last_bytearray + python.header + BYTEARRAY_BUFFER + sizeof memory <= block.start + block.size &&
           python_member(last_bytearray, BYTEARRAY_BUFFER) == memory;
}

/* True if the block is still empty, so that it may yet become an object. */
static bool examine(struct lane *lane, const struct newborn *newborn)
{
    struct block block;
    if (!block_map_find(newborn->block, &block) || slot_context(*block.slot) != newborn->context)
        return false;
    struct range memory = newborn->memory;
    uintptr_t seen = 0;
    for (size_t offset = 0; offset <= (size_t)2 * PREHEADER; offset += PREHEADER) {
        uintptr_t object = memory.start + offset;
        if (object + python.header > memory.end)
            break;
        uintptr_t type = python_type_of(object);
        seen |= type;
        if (!has_plausible_count(object) || type < LOWEST_TYPE || type % sizeof type || type >> 48)
            continue;
        uint32_t identity = identity_of(type);
        identity = likely(identity) ? identity : examine_type(type);
        if (!identity || identity >= LEDGER_FRAME_INTERPRETER ||
            !type_fits(type, offset, memory.end - object))
            continue;
        if (unlikely(last_bytearray) && is_bytearrays_buffer(memory.start))
            return false;
        last_bytearray = identity & IS_BYTEARRAY ? object : 0;
        name_object(lane, newborn, &block, object, identity);
        return false;
    }
    return !seen;
}

/* Before 3.12 the garbage collector may run between an object's allocation and its birth. */
static void name_expected(struct lane *lane)
{
    if (unlikely(lane->unborn.block) && !examine(lane, &lane->unborn))
        lane->unborn.block = 0;
    if (lane->newborn.block && examine(lane, &lane->newborn))
        lane->unborn = lane->newborn;
    lane->newborn.block = 0;
}

void types_name_expected(struct lane *lane)
{
    bool was_taken = types_lock();
    name_expected(lane);
    types_unlock(was_taken);
}

void types_expect_object(struct lane *lane, uintptr_t block, struct range memory, uint64_t epoch)
{
    const uint64_t *slot = block_map_slot(block);
    if (likely(slot) && slot_is_live(*slot))
        lane->newborn = (struct newborn){ block, memory, epoch, slot_context(*slot) };
}

void types_catch_up_all(void *unused)
{
    (void)unused;
    for (const struct thread *thread = threads_list(); thread && !lock.holder; thread = thread->next)
        if (!thread->ended && thread->lane && !thread->lane->entered)
            name_expected(thread->lane);
}
