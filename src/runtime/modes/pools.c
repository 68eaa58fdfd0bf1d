#include "runtime/modes/pools.h"

#include "runtime/core/list.h"
#include "runtime/core/lock.h"
#include "runtime/core/quick_lock.h"
#include "runtime/heap/account.h"
#include "runtime/heap/variants.h"
#include "runtime/modes/bad_calls.h"

enum { FIRST_BUCKETS = 256 };

/* Entries refer to each other by index, and index 0 is unused. A pool's blocks form a ring with its head,
 * which is the entry of that pool with the address 0. */
struct entry {
    uintptr_t pool;
    uintptr_t address;
    size_t size;
    uint64_t slot;
    uint64_t note;
    uint32_t next_in_bucket; /* Or among the unused entries. */
    uint32_t before, after;
    bool frees_contents; /* Of a head. */
};

static struct pools {
    struct quick_lock lock;
    struct list entries;
    uint32_t *buckets;
    size_t bucket_count;
    uint32_t unused;
} pools;

static struct entry *entry_at(uint32_t index)
{
    return (struct entry *)pools.entries.items + index;
}

/* A block can be found by its address alone. */
static uint32_t *bucket_of(uintptr_t pool, uintptr_t address)
{
    return &pools.buckets[hash_mix(0, address ? address : pool) & (pools.bucket_count - 1)];
}

static uint32_t *link_to(uintptr_t pool, uintptr_t address)
{
    uint32_t *link = bucket_of(pool, address);
    while (*link && (entry_at(*link)->pool != pool || entry_at(*link)->address != address))
        link = &entry_at(*link)->next_in_bucket;
    return link;
}

static uint32_t find(uintptr_t pool, uintptr_t address)
{
    return pools.buckets ? *link_to(pool, address) : 0;
}

static void put_in_bucket(uint32_t index)
{
    struct entry *entry = entry_at(index);
    uint32_t *bucket = bucket_of(entry->pool, entry->address);
    entry->next_in_bucket = *bucket;
    *bucket = index;
}

/* Only when no entry is unused. */
static bool grow_buckets(void)
{
    size_t count = greater(4 * pools.bucket_count, FIRST_BUCKETS);
    uint32_t *buckets = pages_take(count * sizeof *buckets);
    if (!buckets)
        return false;
    pages_give(pools.buckets, pools.bucket_count * sizeof *buckets);
    pools.buckets = buckets;
    pools.bucket_count = count;
    for (uint32_t index = 1; index < pools.entries.count; index++)
        put_in_bucket(index);
    return true;
}

static uint32_t take_entry(void)
{
    uint32_t index = pools.unused;
    if (index) {
        pools.unused = entry_at(index)->next_in_bucket;
        return index;
    }
    if (pools.entries.count >= pools.bucket_count && !grow_buckets())
        return 0;
    while (list_add(&pools.entries, sizeof(struct entry)))
        if (pools.entries.count > 1)
            return (uint32_t)pools.entries.count - 1;
    return 0;
}

/* With no `head`, the entry starts a ring. */
static uint32_t add(struct entry entry, uint32_t head)
{
    uint32_t index = take_entry();
    if (!index)
        return 0;
    entry.before = head ? head : index;
    entry.after = head ? entry_at(head)->after : index;
    *entry_at(index) = entry;
    entry_at(entry.before)->after = entry_at(entry.after)->before = index;
    put_in_bucket(index);
    return index;
}

static void take_from_bucket(uint32_t index)
{
    const struct entry *entry = entry_at(index);
    uint32_t *link = bucket_of(entry->pool, entry->address);
    while (*link != index)
        link = &entry_at(*link)->next_in_bucket;
    *link = entry->next_in_bucket;
}

static void count_if_loose(const struct entry *entry, uint64_t blocks, uint64_t bytes)
{
    if (entry->pool != POOL_OF_LOOSE_BLOCKS || slot_context(entry->slot) < greater(ledger.first_context, 1))
        return;
    ledger.header->uncounted.live_blocks += blocks;
    ledger.header->uncounted.live += bytes;
}

static void release(struct lane *lane, uint32_t index)
{
    struct entry entry = *entry_at(index);
    account_free_outside(lane,
                         (struct counted_block){ entry.address, entry.size, entry.slot, .note = entry.note });
    count_if_loose(&entry, -1, -entry.size);
    take_from_bucket(index);
    entry_at(entry.before)->after = entry.after;
    entry_at(entry.after)->before = entry.before;
    *entry_at(index) = (struct entry){ .next_in_bucket = pools.unused };
    pools.unused = index;
}

static void release_loose_blocks_in(struct lane *lane, const struct entry *outer)
{
    struct range range = { outer->address, outer->address + outer->size };
    uint32_t head = find(POOL_OF_LOOSE_BLOCKS, 0);
    for (uint32_t index = head ? entry_at(head)->after : 0, next; index != head; index = next) {
        next = entry_at(index)->after;
        if (range_has(range, entry_at(index)->address))
            release(lane, index);
    }
}

/* The block stays its site's, which counts the difference. */
static void move(struct lane *lane, uint32_t index, struct range place)
{
    struct entry *entry = entry_at(index);
    size_t size = place.end - place.start;
    struct ledger_row *row = account_row_for_free(lane, entry->slot);
    if (row) {
        row_open_for_change(row);
        row->allocated += size - lesser(size, entry->size);
        row->freed += entry->size - lesser(size, entry->size);
    }
    count_if_loose(entry, 0, size - entry->size);
    take_from_bucket(index);
    entry->address = place.start;
    entry->size = size;
    put_in_bucket(index);
}

void pool_create(uintptr_t pool, bool frees_contents)
{
    if (!quick_lock_take(&pools.lock))
        return;
    if (!find(pool, 0) && !add((struct entry){ .pool = pool, .frees_contents = frees_contents }, 0))
        runtime_stop(TROUBLE_NO_MEMORY);
    quick_lock_release(&pools.lock);
}

/* In doubt it has, so that no error is made up. */
bool pool_has_block(uintptr_t pool, uintptr_t address)
{
    if (!quick_lock_take(&pools.lock))
        return true;
    bool has = find(pool, address);
    quick_lock_release(&pools.lock);
    return has;
}

bool pool_exists(uintptr_t pool)
{
    return pool_has_block(pool, 0);
}

void pool_rename(uintptr_t pool, uintptr_t name)
{
    if (!quick_lock_take(&pools.lock))
        return;
    for (uint32_t index = find(pool, 0); index && entry_at(index)->pool != name;
         index = entry_at(index)->after) {
        take_from_bucket(index);
        entry_at(index)->pool = name;
        put_in_bucket(index);
    }
    quick_lock_release(&pools.lock);
}

void pool_trim(struct lane *lane, uintptr_t pool, struct range kept)
{
    if (!quick_lock_take(&pools.lock))
        return;
    uint32_t head = find(pool, 0);
    for (uint32_t index = head ? entry_at(head)->after : 0, next; index != head; index = next) {
        const struct entry *entry = entry_at(index);
        struct range rest = { greater(entry->address, kept.start),
                              lesser(entry->address + entry->size, kept.end) };
        next = entry->after;
        if (entry->size ? rest.start >= rest.end : !range_has(kept, entry->address))
            release(lane, index);
        else
            move(lane, index, rest);
    }
    quick_lock_release(&pools.lock);
}

void pool_move_block(struct lane *lane, struct call call, uintptr_t pool, uintptr_t address,
                     struct range place)
{
    if (!address || !place.start || !quick_lock_take(&pools.lock))
        return;
    uint32_t index = find(pool, address);
    if (index)
        move(lane, index, place);
    quick_lock_release(&pools.lock);
    if (!index)
        bad_call_unknown_block(lane, call, FUNCTION_POOL_FREE, address);
}

void pool_allocate(struct lane *lane, struct call call, enum ledger_function function, uintptr_t pool,
                   uintptr_t address, size_t size)
{
    struct site site = site_of_call(lane, call, function);
    if (!quick_lock_take(&pools.lock))
        return;
    uint32_t reused = find(pool, address);
    if (reused)
        release(lane, reused);
    uint32_t head = find(pool, 0);
    if (!head)
        head = add((struct entry){ .pool = pool }, 0);
    struct entry entry = { .pool = pool, .address = address, .size = size };
    site = account_admit_outside(lane, site, address, size, &entry.note);
    entry.slot = site.label | lane->birth;
    count_if_loose(&entry, 1, size);
    ledger.header->uncounted.allocations++;
    ledger.header->uncounted.allocated += size;
    if (head && add(entry, head))
        row_count_allocation(site.row, size);
    else
        runtime_stop(TROUBLE_NO_MEMORY);
    quick_lock_release(&pools.lock);
}

void pool_free(struct lane *lane, struct call call, uintptr_t pool, uintptr_t address)
{
    if (!quick_lock_take(&pools.lock))
        return;
    uint32_t index = find(pool, address);
    ledger.header->uncounted.frees += pool == POOL_OF_LOOSE_BLOCKS;
    if (index && entry_at(find(pool, 0))->frees_contents)
        release_loose_blocks_in(lane, entry_at(index));
    if (index)
        release(lane, index);
    quick_lock_release(&pools.lock);
    if (!index)
        bad_call_unknown_block(lane, call, FUNCTION_POOL_FREE, address);
}

void pool_free_all(struct lane *lane, uintptr_t pool)
{
    if (!quick_lock_take(&pools.lock))
        return;
    uint32_t head = find(pool, 0);
    while (head && entry_at(head)->after != head) {
        if (entry_at(head)->frees_contents)
            release_loose_blocks_in(lane, entry_at(entry_at(head)->after));
        release(lane, entry_at(head)->after);
    }
    if (head)
        release(lane, head);
    quick_lock_release(&pools.lock);
}

static uint32_t find_in_any_pool(uintptr_t address)
{
    uint32_t index = *bucket_of(0, address);
    while (index && entry_at(index)->address != address)
        index = entry_at(index)->next_in_bucket;
    return index;
}

bool pools_release(struct lane *lane, uintptr_t address, uintptr_t *pool, size_t *size)
{
    if (!pools.buckets || !quick_lock_take(&pools.lock))
        return false;
    uint32_t index = find_in_any_pool(address);
    if (index) {
        *pool = entry_at(index)->pool;
        *size = entry_at(index)->size;
        release(lane, index);
    }
    quick_lock_release(&pools.lock);
    return index;
}

bool pools_name_type(struct lane *lane, uintptr_t address, const char *type, uintptr_t caller)
{
    if (!pools.buckets || !quick_lock_take(&pools.lock))
        return false;
    uint32_t index = find_in_any_pool(address);
    if (index)
        variant_name_type(lane, &(struct block){ address, entry_at(index)->size, &entry_at(index)->slot },
                          type, caller);
    quick_lock_release(&pools.lock);
    return index;
}

bool pools_ignore(uintptr_t address)
{
    bool found = false;
    if (!quick_lock_take(&pools.lock))
        return false;
    for (uint32_t index = 1; index < pools.entries.count; index++) {
        struct entry *entry = entry_at(index);
        if (entry->slot && address - entry->address < greater(entry->size, 1)) {
            entry->slot = slot_with_state(entry->slot, SLOT_IGNORED);
            found = true;
        }
    }
    quick_lock_release(&pools.lock);
    return found;
}

void pools_each(void (*visit)(const struct block *, void *), void *context)
{
    for (uint32_t index = 1; index < pools.entries.count; index++) {
        struct entry *entry = entry_at(index);
        if (entry->slot)
            visit(&(struct block){ entry->address, entry->size, &entry->slot }, context);
    }
}

void pools_reset(void)
{
    /* A thread that vanished in mid-change leaves nothing to rely on. */
    if (pools.lock.holder)
        pools = (struct pools){ 0 };
}
