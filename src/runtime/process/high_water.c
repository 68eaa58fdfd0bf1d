#include "runtime/process/high_water.h"

#include "freestanding/text.h"
#include "ledger/message.h"
#include "runtime/core/costs.h"
#include "runtime/core/debug.h"
#include "runtime/core/ledger_writer.h"
#include "runtime/core/lock.h"
#include "runtime/core/pages.h"
#include "runtime/core/procfs.h"
#include "runtime/heap/block_map.h"
#include "runtime/heap/modes.h"
#include "runtime/resident/census.h"
#include "runtime/scan/scan.h"

enum {
    LEAST_RESIDENT = 32 << 20,
    LEAST_RELEASE = 1 << 20,
    RELEASE_SHARE = 32, /* Of resident memory. */
    LOOK_INTERVAL = 2 * 1000 * 1000,
    GAIN_SHARE = 16,
    RUN_PER_CENSUS_TIME = 64,
};

static struct marks {
    _Atomic uint64_t next_look;
    _Atomic uint64_t last_seen; /* Resident at the last look. */
    _Atomic uint64_t unmapped;  /* Since then. */
    uint64_t counted;           /* Resident at the last census. */
    uint64_t time_spent;
    _Atomic uint32_t forks_under_way;
    _Atomic bool is_looking;
} marks;

static void note_resident(const char *line, void *unused)
{
    (void)unused;
    line = procfs_skip_fields(line, 1);
    marks.last_seen = text_take_number(&line, 10) * page_size;
}

static bool deserves_census(uint64_t resident, uint64_t age)
{
    /* A child has its parent's size without having spent the time to reach it, about a second a gigabyte. */
    if (resident < LEAST_RESIDENT || (ledger.first_context && age < resident))
        return false;
    /* Sizes that grow by half each time add up to three times the last, so these need no budget. */
    if (resident > marks.counted + marks.counted / 2)
        return true;
    return resident > marks.counted + marks.counted / GAIN_SHARE &&
           marks.time_spent * RUN_PER_CENSUS_TIME < age;
}

static void take_census(uint64_t now)
{
    costs_begin_scan();
    struct ledger_scan *record = census_log_unparked() ? ledger_begin(sizeof *record) : NULL;
    if (record) {
        record->time = now;
        record->reason = REASON_HIGH_WATER;
        ledger_commit(record, RECORD_SCAN);
    }
    costs_end_scan();
    marks.counted = marks.last_seen;
    marks.time_spent += ledger_now() - now;
    DEBUG_LOG("took a census of %lu resident bytes; %lu ns in all so far", marks.counted, marks.time_spent);
}

static void look_with_tables(void *unused)
{
    /* With the claim, a scan waits for us, and does not give up on a thread that blocks its signal. */
    if (gate.generation == GATE_CLOSED || !runtime_owns_ledger() || !scan_claim(false))
        return;
    uint64_t now = ledger_now();
    /* Pairs with high_water_before_fork(): one of the two sees the other. */
    marks.is_looking = true;
    if (!marks.forks_under_way && procfs_each_line("/proc/thread-self/statm", note_resident, unused) == 0 &&
        deserves_census(marks.last_seen, now - ledger.header->started))
        take_census(now);
    marks.is_looking = false;
    scan_give_up_claim();
}

static void look(void)
{
    KEEP_ERRNO;
    uint64_t now = ledger_now();
    uint64_t due = marks.next_look;
    if (now < due || !atomic_compare_exchange_strong(&marks.next_look, &due, now + LOOK_INTERVAL))
        return;
    marks.unmapped = 0;
    call_with_tables(look_with_tables, NULL);
}

static bool is_large_release(uint64_t size)
{
    return size >= greater(LEAST_RELEASE, marks.last_seen / RELEASE_SHARE);
}

/* The block has left the map but is still resident, so it goes back in for the census. Most calls of realloc
 * make a block larger, and release nothing. */
static void look_before_free(struct lane *lane, struct counted_block *block)
{
    if (!block->is_in_heap || !is_large_release(block->size) || lane->moving.end == block->address)
        return;
    uint64_t *slot = block_map_slot(block->address);
    if (!slot)
        return;
    *slot = block->slot;
    look();
    *slot = slot_with_state(block->slot, SLOT_FREE);
}

static const struct block_mode high_water_mode = { .take = look_before_free };

static bool is_started;

void high_water_start(void)
{
    is_started = true;
    modes_add(&high_water_mode);
    peak_listen_for_ebb(look);
}

void high_water_note_unmapping(size_t size)
{
    if (is_started && gate.generation != GATE_CLOSED &&
        is_large_release(atomic_fetch_add(&marks.unmapped, size) + size))
        look();
}

void high_water_before_fork(void)
{
    marks.forks_under_way++;
    for (unsigned attempt = 0; marks.is_looking; attempt++)
        back_off(attempt);
}

void high_water_after_fork(void)
{
    marks.forks_under_way--;
}

void high_water_reset(void)
{
    marks = (struct marks){ 0 };
}
