#include "runtime/heap/sites.h"

#include "runtime/core/ledger_writer.h"
#include "runtime/core/lock.h"
#include "runtime/libc/allocator.h"
#include "runtime/libc/linked.h"
#include "runtime/loader/linking.h"
#include "runtime/loader/loads.h"
#include "runtime/loader/modules.h"
#include "runtime/unwind/crosscheck.h"
#include "runtime/unwind/frames.h"

enum {
    FIRST_ENTRIES = 16,
    FEWEST_ROWS = 3,
    MOST_ROWS = 255,
    WRAPPER_DEPTH = 4,
    WALKS_PER_ROUTE = 31,
    MANY_STACKS = 1 << 16
};

const struct site_judge *site_judge;
const struct site_interpreter *site_interpreter;

static struct ledger_row spare_row;
static _Atomic bool seen_malloc;

/* The entry with this key, or the unused one where it would go. */
HOT_INLINE struct lane_entry *probe(const struct lane *lane, uint64_t key)
{
    uint32_t half = (uint32_t)(key >> 32);
    for (size_t index = half >> lane->entry_shift;; index++) {
        struct lane_entry *entry = &lane->entries[index & lane->entry_mask];
        if (!entry->context ||
            (entry->key_half == half && likely(ledger_row_at(entry->context)->key == (uint32_t)key)))
            return entry;
    }
}

/* The index is the key's top bits, so this reads and writes in order. */
COLD static bool grow_entries(struct lane *lane)
{
    size_t old_count = lane->entries ? lane->entry_mask + 1 : 0;
    size_t count = greater(2 * old_count, FIRST_ENTRIES);
    unsigned shift = 32 - (unsigned)__builtin_ctzl(count);
    struct lane_entry *old = lane->entries;
    struct lane_entry *entries = pages_take(count * sizeof *entries);
    if (!entries) {
        runtime_stop(TROUBLE_NO_MEMORY);
        return false;
    }
    pages_will_fill(entries, count * sizeof *entries);
    for (size_t i = 0; i < old_count; i++) {
        if (!old[i].context)
            continue;
        size_t index = old[i].key_half >> shift;
        while (entries[index & (count - 1)].context)
            index++;
        entries[index & (count - 1)] = old[i];
    }
    LOCK_TABLES; /* Keeps a handler's longjmp from parting the table and its size. */
    lane->entries = entries;
    lane->entry_mask = count - 1;
    lane->entry_shift = shift;
    pages_give(old, old_count * sizeof *old);
    return true;
}

/* A new row, which has the key but cannot be found by it yet; or 0. */
static uint32_t take_row(struct lane *lane, uint64_t key)
{
    if (4 * lane->entry_count >= 3 * lane->entry_mask && !grow_entries(lane))
        return 0;
    if (!lane->rows_left) {
        uint32_t count = (uint32_t)lesser(greater(lane->entry_count / 2, FEWEST_ROWS), MOST_ROWS);
        lane->next_row = ledger_add_rows(count);
        if (!lane->next_row)
            return 0;
        lane->rows_left = count;
    }
    lane->rows_left--;
    struct ledger_row *row = ledger_row_at(lane->next_row);
    row->key = (uint32_t)key;
    __builtin_prefetch(row + 2, 1);
    return lane->next_row++;
}

static struct lane_entry *add_entry(struct lane *lane, uint64_t key, uint32_t context, bool kept)
{
    struct lane_entry *entry = probe(lane, key);
    lane->entry_count++;
    *entry = (struct lane_entry){ .key_half = (uint32_t)(key >> 32), .context = context, .kept = kept };
    return entry;
}

HOT_INLINE struct lane_entry *find_entry(const struct lane *lane, uint64_t key)
{
    struct lane_entry *entry = likely(lane->entries) ? probe(lane, key) : NULL;
    return entry && entry->context ? entry : NULL;
}

/* The first `shared` frames of the lane's `logged` ones are those of its last site too. */
static bool log_frames(struct lane *lane, uint32_t context, struct site_stack stack, size_t shared)
{
    struct ledger_site *record = ledger_begin(sizeof *record + (stack.depth - shared) * sizeof(uint32_t));
    if (!record)
        return false;
    __builtin_prefetch((char *)record + 256, 1);
    record->context = context;
    record->lane = lane->id;
    record->period = lane->period;
    record->function = (uint8_t)stack.function;
    record->is_vendors = unlikely(site_judge) &&
                         site_judge->claims(&lane->walker, context, ledger_function_is_gpu(stack.function));
    record->is_cut = stack.is_cut || lane->walker.ends_early || walker_excess(&lane->walker);
    record->shared = (uint16_t)shared;
    record->frame_count = (uint32_t)(stack.depth - shared);
    for (size_t i = shared; i < stack.depth; i++)
        record->frames[i - shared] = lane->logged[i];
    ledger_commit(record, RECORD_SITE);
    lane->logged_depth = stack.depth;
    return true;
}

static bool log_site(struct lane *lane, uint32_t context, enum ledger_function function)
{
    struct walker *walker = &lane->walker;
    size_t excess = walker_excess(walker);
    const struct step *steps = walker->steps + 1 + excess;
    size_t depth = walker->depth - excess;
    size_t shared = excess ? 0 : lesser(walker->unchanged, lane->logged_depth);
    while (shared < lesser(depth, lane->logged_depth) && lane->logged[shared] == steps[shared].frame)
        shared++;
    lane->logged_depth = shared;
    for (size_t i = shared; i < depth; i++)
        lane->logged[i] = steps[i].frame;
    walker->unchanged = excess ? 0 : depth;
    return log_frames(lane, context, (struct site_stack){ lane->logged, depth, .function = function },
                      shared);
}

static bool log_interpreted_site(struct lane *lane, uint32_t context, enum ledger_function function)
{
    struct site_stack stack = site_interpreter->describe_site(lane, context, function);
    size_t shared = 0;
    while (shared < lesser(stack.depth, lane->logged_depth) && lane->logged[shared] == stack.frames[shared])
        shared++;
    lane->logged_depth = shared;
    memcpy(lane->logged + shared, stack.frames + shared, (stack.depth - shared) * sizeof *stack.frames);
    return log_frames(lane, context, stack, shared);
}

/* The loader and the allocator keep their blocks where the scan cannot or must not look. Where the executable
 * wraps malloc, the real caller is a little further out. */
static bool is_kept_by_system(const struct walker *walker, struct call call)
{
    size_t depth = lesser(walker->depth, allocator.hidden_by_program ? WRAPPER_DEPTH : 1);
    for (size_t i = 0; i < depth; i++) {
        uintptr_t pc = i ? walker->steps[walker->depth - i].pc : call.record[1];
        const struct module *module = module_by_id(frame_search(arch_code_address(pc))->module);
        if (module && (linking_is_loader(module->extent) ||
                       (module->object && module->object == allocator.own_library)))
            return true;
    }
    return false;
}

__attribute__((noinline)) static struct lane_entry *add_site(struct lane *lane, struct call call,
                                                             enum ledger_function function, uint64_t key)
{
    uint32_t context = take_row(lane, key);
    if (!context || !(unlikely(site_interpreter) ? log_interpreted_site : log_site)(lane, context, function))
        return NULL;
    if (function == FUNCTION_MALLOC && !seen_malloc)
        seen_malloc = true;
    return add_entry(lane, key, context,
                     linked_is_systems(call.record[1]) || is_kept_by_system(&lane->walker, call));
}

/* Odd, which tells it from a side row's key. */
static inline uint64_t site_key(const struct lane *lane, uint64_t stack_hash, enum ledger_function function)
{
    return (stack_hash + function + ((uint64_t)lane->period << 8)) * HASH_MULTIPLIER | 1;
}

static inline uint64_t with_interpreter(struct lane *lane, struct call call, enum ledger_function function,
                                        uint64_t key)
{
    return (key + site_interpreter->read_frames(lane, call, function)) * HASH_MULTIPLIER | 1;
}

struct site site_after_wrong_guess(struct lane *lane, struct call call, enum ledger_function function)
{
    /* Among very many stacks the second guess costs more in cache misses than it saves in walks. */
    const struct route *route =
        lane->entry_count < MANY_STACKS ? route_guess_again(&lane->routes, call, function) : NULL;
    if (route)
        return route->site;
    uint64_t key = site_key(lane, walker_walk(&lane->walker, call), function);
    if (likely(lane->entries))
        __builtin_prefetch(&lane->entries[key >> 32 >> lane->entry_shift]);
    return (struct site){ .label = key };
}

HOT_INLINE struct site site_of_entry(const struct lane_entry *entry, enum ledger_function function)
{
    return (struct site){ ledger_row_at(entry->context), (uint64_t)entry->context << SLOT_CONTEXT_SHIFT |
                                                             slot_family_bits(function) |
                                                             (entry->kept ? SLOT_KEPT : 0) };
}

/* `key` tells the stack that was just walked from others, and `site` is what its route is to give. */
HOT_INLINE void count_walk(struct lane *lane, struct call call, enum ledger_function function,
                           struct lane_entry *entry, uint32_t key, struct site site)
{
    /* The loader's stacks get no route, so that each of its allocations comes by here. */
    if (unlikely(entry->kept))
        loads_notice_allocation(&lane->walker);
    else if (entry->walks < WALKS_PER_ROUTE)
        entry->walks++;
    else
        routes_learn(&lane->routes, &lane->walker, call, function, key, site);
    routes_note_taken(&lane->routes, (uint16_t)key);
}

/* Unlike the walker's hash, it covers folded frames. */
static uint32_t hash_of_addresses(const struct walker *walker)
{
    uint64_t hash = 0;
    for (const struct step *step = walker->steps + walker->depth; step != walker->steps; step--)
        hash = hash * 33 + step->pc;
    return (uint32_t)hash_mix(0, hash);
}

/* Return addresses prove only the native frames. So a route gives their key, made even to say that the stack
 * has not been walked, and the interpreter's frames are read each time. */
__attribute__((noinline)) static struct site
look_up_interpreted(struct lane *lane, struct call call, enum ledger_function function, uint64_t native)
{
    uint64_t key = with_interpreter(lane, call, function, native | 1);
    struct lane_entry *entry = find_entry(lane, key);
    if (likely(native % 2 == 0)) {
        if (likely(entry))
            return site_of_entry(entry, function);
        native = site_key(lane, walker_walk(&lane->walker, call), function);
        entry = find_entry(lane, key = with_interpreter(lane, call, function, native));
    }
    if (!entry && !(entry = add_site(lane, call, function, key)))
        return (struct site){ &spare_row, 0 };
    count_walk(lane, call, function, entry, hash_of_addresses(&lane->walker),
               (struct site){ .label = native - 1 });
    return site_of_entry(entry, function);
}

struct site site_look_up(struct lane *lane, struct call call, enum ledger_function function, uint64_t key)
{
    if (unlikely(site_interpreter))
        return look_up_interpreted(lane, call, function, key);
    struct lane_entry *entry = find_entry(lane, key);
    if (!entry && !(entry = add_site(lane, call, function, key)))
        return (struct site){ &spare_row, 0 };
    struct site site = site_of_entry(entry, function);
    count_walk(lane, call, function, entry, entry->key_half, site);
    return site;
}

void site_crosscheck(struct lane *lane, struct call call, enum ledger_function function, struct site site)
{
    uint64_t hash;
    if (!MEMLOUPE_CHECKED || !site.label || !crosscheck_hash(call, &hash))
        return;
    /* A route may be older than the interpreter. */
    uint64_t key = site_key(lane, hash, function);
    crosscheck_report(call, site.row->key == (uint32_t)key ||
                                (site_interpreter &&
                                 site.row->key == (uint32_t)with_interpreter(lane, call, function, key)));
}

static inline uint64_t side_key(uint32_t context, unsigned use)
{
    return ((uint64_t)use << 27 | context << 1) * HASH_MULTIPLIER;
}

uint32_t site_side_row(struct lane *lane, uint32_t context, unsigned use, bool *is_new)
{
    uint64_t key = side_key(context, use);
    struct lane_entry *entry = find_entry(lane, key);
    *is_new = !entry;
    uint32_t row = entry ? entry->context : take_row(lane, key);
    if (!entry && row)
        add_entry(lane, key, row, false);
    return row;
}

COLD static struct ledger_row *add_debit_row(struct lane *lane, uint32_t context)
{
    bool is_new;
    uint32_t row = site_side_row(lane, context, SIDE_ROW_DEBIT, &is_new);
    struct ledger_debit *record = row ? ledger_begin(sizeof *record) : NULL;
    if (!record)
        return &spare_row;
    record->row = row;
    record->context = context;
    ledger_commit(record, RECORD_DEBIT);
    return ledger_row_at(row);
}

struct ledger_row *site_debit_row(struct lane *lane, uint32_t context)
{
    const struct lane_entry *entry = find_entry(lane, side_key(context, SIDE_ROW_DEBIT));
    struct ledger_row *row = likely(entry) ? ledger_row_at(entry->context) : add_debit_row(lane, context);
    lane->debits[context % LANE_DEBITS] = (struct lane_debit){ context, row };
    return row;
}

bool sites_have_seen_malloc(void)
{
    return seen_malloc;
}
