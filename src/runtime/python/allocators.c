#include "runtime/python/allocators.h"

#include "runtime/core/state.h"
#include "runtime/heap/account.h"
#include "runtime/heap/scrub.h"
#include "runtime/heap/variants.h"
#include "runtime/modes/sampling.h"
#include "runtime/python/interpreter.h"
#include "runtime/python/traits.h"
#include "runtime/python/types.h"

enum { DOMAIN_RAW, DOMAIN_MEMORY, DOMAIN_OBJECTS };
enum { LARGEST_OF_PYMALLOC = 512, DEBUG_HEADER = 16, DEBUG_EXTRA = 24 };

static struct domain {
    struct python_allocator real;
    enum ledger_function allocates, resizes;
} domains[] = {
    [DOMAIN_MEMORY] = { .allocates = FUNCTION_PY_MEM_MALLOC, FUNCTION_PY_MEM_REALLOC },
    [DOMAIN_OBJECTS] = { .allocates = FUNCTION_PY_OBJECT_MALLOC, FUNCTION_PY_OBJECT_REALLOC },
};

static struct arenas {
    size_t too_large; /* They serve all smaller sizes. */
    size_t padded; /* Smaller blocks are made this large, since the block map has no room for closer ones. */
    size_t header; /* What the debug hooks put before a block of malloc's. They also fill each block. */
} arenas;

THREAD_LOCAL struct python_call python_call;
bool python_has_arenas;

HOT_INLINE bool arenas_serve(size_t size)
{
    return size < arenas.too_large;
}

HOT_INLINE void begin_call(enum ledger_function function, bool is_served)
{
    python_call = (struct python_call){ is_served, is_served ? 0 : (uint8_t)function };
}

HOT_INLINE void end_call(void)
{
    python_call = (struct python_call){ 0 };
}

/* Without room for an arena, pymalloc turns to malloc after all. */
HOT_INLINE bool came_from_malloc(uintptr_t address)
{
    struct block block;
    return block_map_find(address - arenas.header, &block) && slot_family(*block.slot) != FAMILY_INTERPRETER;
}

HOT_INLINE void scrub(uintptr_t address, size_t size, size_t kept)
{
    if (arenas.header || kept >= size)
        return;
    if (likely(size <= LARGE_BLOCK))
        memset((char *)address + kept, 0, size - kept);
    else
        scrub_sift((struct range){ align_up(address + kept, sizeof address), address + size });
}

HOT_INLINE void count(struct lane *lane, struct call call, enum ledger_function function, uintptr_t address,
                      size_t size)
{
    struct site site = site_of_call(lane, call, function);
    if (unlikely(lane->attention == UINT64_MAX))
        account_attentively(lane, site, address, size);
    else
        account_plainly(lane, site, address, size);
    if (unlikely(site.row->allocations <= SIZES_SAMPLED))
        variant_note_size(site.row, size);
}

/* A block that Python's allocator has just returned. Its first `kept` bytes are in use. */
struct arrival {
    enum ledger_function function;
    uintptr_t address;
    size_t size, kept;
    uint64_t epoch;
    bool is_served, may_be_object;
};

HOT_INLINE void arrive(struct lane *lane, struct call call, struct arrival block)
{
    types_catch_up(lane);
    bool is_served = block.is_served && likely(!came_from_malloc(block.address));
    if (is_served && !session.sample_interval)
        scrub(block.address, block.size, block.kept);
    if (is_served)
        count(lane, call, block.function, block.address, block.size);
    /* A sampled block stands for others, whose types are not known. */
    if (block.may_be_object && !session.sample_interval)
        types_expect_object(lane, block.address - (is_served ? 0 : arenas.header),
                            (struct range){ block.address, block.address + block.size }, block.epoch);
}

HOT_INLINE void *allocate(struct call call, const struct domain *domain, size_t size, bool is_zeroed)
{
    const struct python_allocator *real = &domain->real;
    bool is_served = arenas_serve(size);
    size_t asked = is_served ? greater(size, arenas.padded) : size;
    uint64_t epoch = atomic_load_explicit(&gate.peak_epoch, memory_order_relaxed);
    begin_call(domain->allocates, is_served);
    void *block = is_zeroed ? real->calloc(real->context, 1, asked) : real->malloc(real->context, asked);
    end_call();
    if (unlikely(session.sample_interval)) {
        if (!is_served || !block || sampling_passes(size))
            return block;
        sampling_decide(size);
    }
    struct lane *lane = likely(block) ? lane_enter(call) : NULL;
    if (unlikely(!lane))
        return block;
    arrive(lane, call,
           (struct arrival){ domain->allocates, (uintptr_t)block, size, is_zeroed ? size : 0, epoch,
                             is_served, domain == &domains[DOMAIN_OBJECTS] });
    lane_leave(lane);
    return block;
}

static void *hook_malloc(void *domain, size_t size)
{
    return allocate(THIS_CALL, domain, size, false);
}

static void *hook_calloc(void *domain, size_t count, size_t size)
{
    size_t total;
    return __builtin_mul_overflow(count, size, &total) ? NULL : allocate(THIS_CALL, domain, total, true);
}

/* Takes a block of the arenas out of the map. Any other is left to the hook of free. */
static struct counted_block take(struct lane *lane, struct call call, uintptr_t address)
{
    struct block block;
    if (!block_map_find(address, &block) || slot_family(*block.slot) != FAMILY_INTERPRETER)
        return (struct counted_block){ 0 };
    bool was_taken = types_lock();
    struct counted_block taken = account_take(lane, call, FUNCTION_PY_FREE, address);
    types_unlock(was_taken);
    return taken;
}

__attribute__((noinline)) static void release_slowly(struct lane *lane, struct call call, uintptr_t address)
{
    struct counted_block block = take(lane, call, address);
    if (block.slot)
        account_free(lane, &block);
}

static void hook_free(void *context, void *block)
{
    const struct domain *domain = context;
    uintptr_t address = (uintptr_t)block;
    bool may_be_counted = block && (likely(!session.sample_interval) || sampling_may_have(block));
    struct lane *lane = may_be_counted ? lane_enter(THIS_CALL) : NULL;
    if (likely(lane)) {
        types_catch_up(lane);
        bool frees_quickly = lane->tag && !modes.see_all_frees;
        uint64_t slot = likely(frees_quickly) ? account_take_plain(lane, FUNCTION_PY_FREE, address) : 0;
        if (likely(slot))
            account_own_free(lane, slot, address, slot >> SLOT_SIZE_SHIFT);
        else
            release_slowly(lane, THIS_CALL, address);
        lane_leave(lane);
    }
    domain->real.free(domain->real.context, block);
}

/* The old block of a resizing. */
struct departure {
    struct counted_block block; /* If it is in an arena. */
    bool is_mallocs, is_object;
};

static struct departure depart(struct lane *lane, struct call call, uintptr_t address)
{
    types_catch_up(lane);
    struct block block;
    bool is_mallocs = came_from_malloc(address);
    bool is_known = block_map_find(address - (is_mallocs ? arenas.header : 0), &block);
    struct departure old = { .is_mallocs = is_mallocs,
                             .is_object =
                                 is_known && python_traits(slot_context(*block.slot)) & TRAIT_OBJECT };
    /* Until the new block is counted, the contents are in none that the scan knows. */
    if (is_known && !is_mallocs)
        lane->moving = (struct range){ address, address + block.size };
    old.block = take(lane, call, address);
    return old;
}

/* A block stays with malloc once it is there. */
static void *hook_realloc(void *context, void *block, size_t size)
{
    const struct domain *domain = context;
    struct departure old = { 0 };
    struct lane *lane = block ? lane_enter(THIS_CALL) : NULL;
    if (lane) {
        old = depart(lane, THIS_CALL, (uintptr_t)block);
        lane_leave(lane);
    }
    bool is_served = !old.is_mallocs && arenas_serve(size);
    uint64_t epoch = gate.peak_epoch;
    begin_call(domain->resizes, is_served);
    void *result =
        domain->real.realloc(domain->real.context, block, is_served ? greater(size, arenas.padded) : size);
    end_call();
    if (!(lane = lane_enter(THIS_CALL)))
        return result;
    if (old.block.slot && result)
        account_free(lane, &old.block);
    else if (old.block.slot)
        account_put_back(lane, &old.block);
    if (result)
        arrive(lane, THIS_CALL,
               (struct arrival){ domain->resizes, (uintptr_t)result, size,
                                 block && !old.block.slot ? size : old.block.size, epoch, is_served,
                                 old.is_object });
    atomic_signal_fence(memory_order_seq_cst);
    lane->moving.end = 0;
    lane_leave(lane);
    return result;
}

/* A domain's allocator, beneath the debug hooks if it has them. Those keep it after a letter for the domain.
 */
static struct python_allocator beneath_hooks(int domain, bool *has_hooks)
{
    struct python_allocator found;
    python.get_allocator(domain, &found);
    const struct {
        char letter;
        struct python_allocator inner;
    } *hooks = found.context;
    *has_hooks = hooks && range_has(python.extent, (uintptr_t)found.malloc) && hooks->letter == "rmo"[domain];
    return *has_hooks ? hooks->inner : found;
}

/* False unless all domains have allocators of Python's own. Those are told apart by which domains share one:
 * malloc serves all three, and only mimalloc has a function for each. */
static bool find_arenas(struct arenas *found)
{
    struct python_allocator inner[DOMAIN_OBJECTS + 1];
    bool has_hooks = false;
    for (int i = DOMAIN_RAW; i <= DOMAIN_OBJECTS; i++) {
        inner[i] = beneath_hooks(i, &has_hooks);
        if (inner[i].context || !range_has(python.extent, (uintptr_t)inner[i].malloc))
            return false;
    }
    bool is_malloc = inner[DOMAIN_OBJECTS].malloc == inner[DOMAIN_RAW].malloc;
    bool is_mimalloc = inner[DOMAIN_OBJECTS].malloc != inner[DOMAIN_MEMORY].malloc;
    /* pymalloc reaches malloc through the raw domain, whose hooks add a header too. */
    *found = has_hooks ? (struct arenas){ .header = is_malloc ? DEBUG_HEADER : 2 * DEBUG_HEADER }
                       : (struct arenas){ .padded = GRANULE };
    /* The checks of the heap and a quota take every block for one of malloc's, so they get no others. */
    if (!is_malloc && !policy.quarantines && !session.heap_limit)
        found->too_large = is_mimalloc ? SIZE_MAX : LARGEST_OF_PYMALLOC + 1 - (has_hooks ? DEBUG_EXTRA : 0);
    return true;
}

void allocators_wrap(void)
{
    if (python.is_initialized() || !find_arenas(&arenas))
        return;
    python_has_arenas |= arenas.too_large != 0;
    for (int i = DOMAIN_MEMORY; i <= DOMAIN_OBJECTS; i++) {
        python.get_allocator(i, &domains[i].real);
        python.set_allocator(
            i, &(struct python_allocator){ &domains[i], hook_malloc, hook_calloc, hook_realloc, hook_free });
    }
}
