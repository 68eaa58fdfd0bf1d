#include "runtime/process/high_water.h"

#include "freestanding/kernel.h"
#include "freestanding/text.h"
#include "ledger/message.h"
#include "runtime/core/costs.h"
#include "runtime/core/debug.h"
#include "runtime/core/ledger_writer.h"
#include "runtime/core/lock.h"
#include "runtime/core/pages.h"
#include "runtime/core/procfs.h"
#include "runtime/core/spare_descriptors.h"
#include "runtime/heap/block_map.h"
#include "runtime/heap/modes.h"
#include "runtime/libc/threads.h"
#include "runtime/resident/census.h"
#include "runtime/scan/scan.h"

#include <sys/resource.h>

enum {
    LEAST_RESIDENT = 32 << 20,
    LEAST_RELEASE = 1 << 20,
    RELEASE_SHARE = 32, /* Of resident memory. */
    LOOK_INTERVAL = 2 * 1000 * 1000,
    GAIN_SHARE = 16,
    RUN_PER_CENSUS_TIME = 64,
};

/* Sizes are of the program's own share of resident memory. */
static struct marks {
    _Atomic uint64_t next_look;
    _Atomic uint64_t last_seen; /* At the last look, or the most that it can have been. */
    _Atomic uint64_t unmapped;  /* Since then. */
    uint64_t counted;           /* At the last census. */
    uint64_t time_spent;
    _Atomic uint32_t forks_under_way;
    _Atomic bool is_looking;
} marks;

static bool is_filtered;

static void see(uint64_t resident)
{
    marks.last_seen = resident - lesser(resident, costs_memory());
}

static void note_resident(const char *line, void *unused)
{
    (void)unused;
    line = procfs_skip_fields(line, 1);
    see(text_take_number(&line, 10) * page_size);
}

static bool deserves_census(uint64_t now)
{
    uint64_t resident = marks.last_seen;
    uint64_t age = now - ledger.header->started;
    /* A child has its parent's size without having spent the time to reach it, about a second a gigabyte. */
    if (resident < LEAST_RESIDENT || (ledger.first_context && age < resident))
        return false;
    /* Sizes that grow by half each time add up to three times the last, so these need no budget. */
    if (resident > marks.counted + marks.counted / 2)
        return true;
    return resident > marks.counted + marks.counted / GAIN_SHARE &&
           marks.time_spent * RUN_PER_CENSUS_TIME < age;
}

/* The kernel's peak needs no descriptor, and settles most looks. */
static bool may_deserve_census(uint64_t now)
{
    struct rusage usage = { 0 };
    if (is_filtered || syscall(SYS_getrusage, RUSAGE_THREAD, &usage) != 0 || !usage.ru_maxrss)
        return true;
    see((uint64_t)usage.ru_maxrss << 10);
    return deserves_census(now);
}

struct look {
    uint64_t begun;
    bool has_counted;
};

static void count_if_deserved(struct look *look)
{
    if (procfs_each_line("/proc/thread-self/statm", note_resident, NULL) != 0 ||
        !deserves_census(look->begun))
        return;
    struct ledger_scan *record = census_log_unparked() ? ledger_begin(sizeof *record) : NULL;
    if (record) {
        record->time = look->begun;
        record->reason = REASON_HIGH_WATER;
        ledger_commit(record, RECORD_SCAN);
    }
    look->has_counted = true;
}

static int count_on_own_thread(void *look)
{
    count_if_deserved(look);
    costs_add_thread();
    return 0;
}

static void look_closely(uint64_t now)
{
    struct look look = { now, false };
    if (!threads_are_several()) {
        costs_begin_scan();
        count_if_deserved(&look);
        costs_end_scan();
    } else if (!is_filtered) {
        spare_descriptors_call_apart(count_on_own_thread, &look);
        if (!look.has_counted)
            marks.next_look = now + greater(LOOK_INTERVAL, (ledger_now() - now) * RUN_PER_CENSUS_TIME);
    }
    if (!look.has_counted)
        return;
    marks.counted = marks.last_seen;
    marks.time_spent += ledger_now() - now;
    DEBUG_LOG("took a census at %lu resident bytes; %lu ns in all so far", marks.counted, marks.time_spent);
}

static void look_with_tables(void *unused)
{
    (void)unused;
    /* With the claim, a scan waits for us, and does not give up on a thread that blocks its signal. */
    if (gate.generation == GATE_CLOSED || !runtime_owns_ledger() || !scan_claim(false))
        return;
    uint64_t now = ledger_now();
    /* Pairs with high_water_before_fork(): one of the two sees the other. */
    marks.is_looking = true;
    if (!marks.forks_under_way && may_deserve_census(now))
        look_closely(now);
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

void high_water_before_seccomp(void)
{
    LOCK_TABLES;
    is_filtered = true;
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
