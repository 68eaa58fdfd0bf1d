#include "runtime/modes/sampling.h"

#include "ledger/message.h"
#include "runtime/core/state.h"
#include "runtime/heap/slot.h"

THREAD_LOCAL struct sampling_thread sampling_thread;
_Atomic uint8_t sampling_filter[SAMPLING_FILTER_SIZE];

/* The runtime has no libm. This is for 0 < x <= 1, and good to nine digits. */
static double negative_logarithm(double x)
{
    int halvings = 0;
    for (; x < 0.5; halvings++)
        x *= 2;
    double ratio = (1 - x) / (1 + x);
    double sum = 0;
    for (int odd = 17; odd > 0; odd -= 2)
        sum = sum * ratio * ratio + 1.0 / odd;
    return 2 * ratio * sum + halvings * 0.6931471805599453;
}

/* 1 - exp(-x), by doubling from where its series is short. */
static double chance_of_a_point(double x)
{
    int halvings = 0;
    for (; x > 0x1p-10; halvings++)
        x /= 2;
    double chance = x * (1 - x / 2 * (1 - x / 3));
    while (halvings--)
        chance *= 2 - chance;
    return chance;
}

/* Above 0, and at most 1. */
static double draw_fraction(void)
{
    sampling_thread.random += sampling_thread.random ? HASH_MULTIPLIER : 0;
    return (double)((hash_mix(hash_mix(0, sampling_thread.random), 0) >> 11) + 1) * 0x1p-53;
}

static uint64_t draw_distance(void)
{
    return (uint64_t)(negative_logarithm(draw_fraction()) * (double)session.sample_interval);
}

void sampling_decide(size_t size)
{
    bool is_chosen = true;
    /* A thread's first call ends no distance that was drawn. */
    if (!sampling_thread.random && runtime_is_tracking()) {
        sampling_thread.random = ledger_now() ^ (uintptr_t)&sampling_thread << 16;
        is_chosen = draw_distance() <= size;
    }
    sampling_thread.bytes_left = draw_distance();
    sampling_thread.decision = is_chosen ? SAMPLING_CHOSEN : SAMPLING_PASSED;
}

void sampling_reseed(void)
{
    sampling_thread = (struct sampling_thread){ 0 };
}

/* A counter that has filled up stays full. */
static void change_counter(uintptr_t address, int change)
{
    _Atomic uint8_t *counter = sampling_counter(address);
    for (uint8_t count = *counter;
         count != UINT8_MAX && !atomic_compare_exchange_weak(counter, &count, (uint8_t)(count + change));)
        continue;
}

/* The loader's blocks are always counted. */
static bool is_admitted(uintptr_t address, size_t size, uint64_t label)
{
    if (sampling_thread.decision == SAMPLING_UNDECIDED && !sampling_passes(size))
        sampling_decide(size);
    bool is_chosen = sampling_thread.decision == SAMPLING_CHOSEN || (label & SLOT_KEPT);
    sampling_thread.decision = SAMPLING_UNDECIDED;
    if (is_chosen)
        change_counter(address, 1);
    return is_chosen;
}

static double weight_of(size_t size, uint64_t label)
{
    return label & SLOT_KEPT ? 1
                             : 1 / chance_of_a_point(((double)size + 1) / (double)session.sample_interval);
}

static uint64_t sampling_bytes(size_t size, uint64_t label)
{
    return (uint64_t)(weight_of(size, label) * (double)size + 0.5);
}

/* Rounded at random, which leaves the mean as it is. So the note keeps it for the free. */
static uint64_t sampling_blocks(size_t size, uint64_t label)
{
    return (uint64_t)(weight_of(size, label) + 1 - draw_fraction());
}

static bool admit(struct lane *lane, struct site *site, struct counted_block *block)
{
    (void)lane;
    if (!block->is_in_heap)
        return true;
    if (!is_admitted(block->address, block->size, site->label))
        return false;
    block->note = sampling_blocks(block->size, site->label);
    block->weight = (struct weight){ block->note, sampling_bytes(block->size, site->label) };
    return true;
}

static void take(struct lane *lane, struct counted_block *block)
{
    if (!block->is_in_heap)
        return;
    block->weight = (struct weight){ block->note, sampling_bytes(block->size, block->slot) };
    lane->last_block =
        0; /* No block is known to be temporary, since the allocations in between are not seen. */
}

static void release(struct lane *lane, const struct counted_block *block, const struct ledger_row *row)
{
    (void)lane, (void)row;
    if (block->is_in_heap)
        change_counter(block->address, -1);
}

const struct block_mode sampling_mode = { .sees_all_allocations = true,
                                          .sees_all_frees = true,
                                          .keeps_notes = true,
                                          .admit = admit,
                                          .take = take,
                                          .release = release };
