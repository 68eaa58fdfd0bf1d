/* Gives a forked child a ledger and tables of its own. It keeps the block map, and so knows what it inherits.
 */
#include "freestanding/kernel.h"
#include "runtime/core/debug.h"
#include "runtime/core/ledger_writer.h"
#include "runtime/core/lock.h"
#include "runtime/core/tasks.h"
#include "runtime/gpu/tables.h"
#include "runtime/heap/lane.h"
#include "runtime/heap/window.h"
#include "runtime/heat/exact.h"
#include "runtime/heat/sampler.h"
#include "runtime/libc/threads.h"
#include "runtime/life/life.h"
#include "runtime/modes/heap_checks.h"
#include "runtime/modes/pools.h"
#include "runtime/modes/sampling.h"
#include "runtime/modes/trace.h"
#include "runtime/process/high_water.h"
#include "runtime/python/python.h"
#include "runtime/scan/scan.h"
#include "runtime/unwind/frames.h"

static bool forking_among_threads;

struct birth {
    bool among_threads;
    bool in_hook; /* After a fork in a signal handler, the interrupted hook goes on with the old tables. */
};

/* The child's ledger stands alone, so nothing that a vanished thread was changing is used again. */
static void start_afresh(void *argument)
{
    const struct birth *birth = argument;
    bool was_tracking = ledger.header->tracking_trouble == TROUBLE_NONE;
    uint32_t trouble = ledger.header->tracking_trouble;
    bool in_hook = birth->in_hook;
    bool opened = ledger_open_in_child(birth->among_threads, in_hook);
    ledger.header->heap_checks = heap_checks;
    threads_reset();
    if (emulator_is_present())
        emulator_find_threads();
    scan_reset();
    if (!in_hook) {
        frames_reset();
        lanes_reset();
        trace_reset();
        pools_reset();
        gpu_tables_reset();
        python_reset();
        peak_reset();
        window_start();
        exact_restart();
        sampling_reseed();
    }
    sampler_start();
    DEBUG_LOG("forked; %s", opened ? "the child has a ledger" : "the supervisor cannot be reached");
    if (opened && was_tracking && !in_hook)
        gate.generation = GATE_FIRST_GENERATION;
    else
        ledger.header->tracking_trouble = was_tracking ? TROUBLE_FORKED_IN_HOOK : trouble;
}

static void restart_in_child(bool among_threads)
{
    KEEP_ERRNO;
    gate.generation = GATE_CLOSED;
    lock_tables_reset();
    pages_reset();
    high_water_reset();
    if (ledger_is_open())
        call_with_tables(
            start_afresh,
            &(struct birth){ among_threads, lane_is_interrupted((uintptr_t)__builtin_frame_address(0)) });
}

static void before_fork(void)
{
    if (runtime_is_tracking())
        forking_among_threads = threads_are_several();
    if (window_has_orders())
        window_obey();
    high_water_before_fork();
    ledger.header->forks_begun++;
}

static void in_forked_child(void)
{
    /* Another library's handler may have called a hook first. */
    if (gate.generation == GATE_UNSET || !ledger_is_open() || kernel_pid() != ledger.pid)
        restart_in_child(forking_among_threads);
}

void forks_start(void)
{
    pthread_atfork(before_fork, high_water_after_fork, in_forked_child);
}

void forks_restart_unannounced(void)
{
    restart_in_child(true);
}
