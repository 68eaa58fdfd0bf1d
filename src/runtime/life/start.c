/* Brings the layers up, lowest first, and joins each to those above it. */
#include "freestanding/kernel.h"
#include "freestanding/text.h"
#include "launch/environment.h"
#include "runtime/core/debug.h"
#include "runtime/core/ledger_writer.h"
#include "runtime/core/tasks.h"
#include "runtime/gpu/loading.h"
#include "runtime/heap/block_map.h"
#include "runtime/heap/scrub.h"
#include "runtime/heap/window.h"
#include "runtime/heat/sampler.h"
#include "runtime/install/install.h"
#include "runtime/install/patches.h"
#include "runtime/libc/allocator.h"
#include "runtime/libc/linked.h"
#include "runtime/libc/signal_stacks.h"
#include "runtime/libc/threads.h"
#include "runtime/libc/waits.h"
#include "runtime/life/life.h"
#include "runtime/loader/libraries.h"
#include "runtime/loader/linking.h"
#include "runtime/loader/loads.h"
#include "runtime/modes/address_space.h"
#include "runtime/modes/bad_calls.h"
#include "runtime/modes/dangling.h"
#include "runtime/modes/descriptors.h"
#include "runtime/modes/detail.h"
#include "runtime/modes/heap_checks.h"
#include "runtime/modes/quota.h"
#include "runtime/modes/sampling.h"
#include "runtime/modes/trace.h"
#include "runtime/modes/zones.h"
#include "runtime/process/control.h"
#include "runtime/process/ending.h"
#include "runtime/process/high_water.h"
#include "runtime/process/signals.h"
#include "runtime/python/frames.h"
#include "runtime/python/python.h"
#include "runtime/resident/untouched.h"
#include "runtime/scan/child.h"
#include "runtime/scan/lsan.h"
#include "runtime/scan/peak_graph.h"
#include "runtime/unwind/frames.h"

#include <limits.h>
#include <sys/mman.h>

enum { ARGUMENTS_LIMIT = 32 << 10 };

static const struct policy recording_policy = { .explains_memory = true, .obeys_window = true };
static const struct policy valgrind_policy = { .quarantines = true,
                                               .keeps_contents = true,
                                               .awaits_verdict = true,
                                               .answers_for_inherited = true,
                                               .releases_libraries = true,
                                               .serves_requests = true };

static char *const *program_arguments;

static void log_program(void)
{
    char *const *arguments = program_arguments;
    static char path[PATH_MAX];
    if (kernel_read_link("/proc/self/exe", path, sizeof path) < 0 && *arguments)
        memcpy(path, *arguments, strnlen(*arguments, sizeof path - 1));
    size_t size = strlen(path) + 1 + strlen(allocator_name()) + 1;
    size_t count = 0;
    for (; arguments[count] && size + strlen(arguments[count]) < ARGUMENTS_LIMIT; count++)
        size += strlen(arguments[count]) + 1;

    struct ledger_program *record = ledger_begin(sizeof *record + size);
    if (!record)
        return;
    record->is_injected = MEMLOUPE_INJECTED;
    record->is_attached = linked.has_older_blocks;
    record->defines_malloc = allocator.hidden_by_program && !linked.secondary;
    record->text_size = (uint32_t)size;
    char *at = text_put(text_put(record->text, path) + 1, allocator_name()) + 1;
    for (size_t i = 0; i < count; i++)
        at = text_put(at, arguments[i]) + 1;
    ledger_commit(record, RECORD_PROGRAM);
}

static void start_modes(const struct runtime_config *config)
{
    scrub_read_environment(config->environment);
    /* First, since a later mode may keep the block for itself. */
    if (session_has(SESSION_OWNERS_AT_PEAK))
        modes_add(&peak_graph_mode);
    if (policy.quarantines)
        heap_checks_start();
    address_space_notice_limits();
    /* A sampled heap is not scanned, and most of its blocks are unknown. */
    if (session.sample_interval) {
        modes_add(&sampling_mode);
        allocator.sees_every_block = false;
    } else {
        scrub_start(zones_width, session.heap.new_fill);
        if (!zones_width)
            dangling_start(!policy.quarantines && !linked.has_older_blocks);
    }
    if (session_has(SESSION_DETAIL))
        modes_add(&detail_mode);
    if (session_has(SESSION_TRACE))
        modes_add(&trace_mode);
    if (session.heap_limit)
        quota_start();
    if (policy.explains_memory && !zones_width)
        modes_add(&untouched_mode);
    if (policy.explains_memory && !session.sample_interval)
        high_water_start();
    if (!policy.answers_for_inherited)
        modes_add(&child_scan_mode);
    bad_calls_start(session_has(SESSION_WAITS_AT_BAD_CALL) ? ending_at_bad_call : NULL);
}

static void start_heap(void)
{
    /* An allocator of the program's may serve its blocks from a variable. */
    uintptr_t lowest =
        linked_has_allocator() ? linking_extent(linking_program()).start : allocator.first_break;
    block_map_start(linked.secondary ? sizeof(void *) : allocator.kind->spacing, modes.keep_notes, lowest);
    peak_reset();
    window_start();
}

static void start_libraries(void)
{
    loads_start();
    loads_add_listener((struct load_listener){ .unloaded = frames_notice_unload });
    /* The rest works by changing symbols, before the loader binds them. */
    if (MEMLOUPE_INJECTED) {
        libraries_start();
        return;
    }
    install_allocator();
    if (heap_checks)
        install_watched_functions();
    if (policy.serves_requests)
        install_client_requests();
    libraries_start();
    python_start();
    if (!session.sample_interval) {
        install_namespaces();
        gpu_start();
    }
}

static void wind_down_thread(void)
{
    sampler_stop_thread();
    python_frames_wind_down();
    lane_wind_down();
}

static void retire_lane(struct lane *lane)
{
    lane_retire(lane, trace_release);
}

static void start_process(const struct runtime_config *config)
{
    if (!MEMLOUPE_INJECTED)
        emulator_find_threads();
    control_signal_start(control_handle);
    if (address_space_is_limited())
        signal_stacks_save_space();
    threads_start(
        (struct thread_listener){ sampler_start_thread, wind_down_thread, retire_lane, scrub_sift });
    signals_start();
    if (!MEMLOUPE_INJECTED) {
        waits_start();
        ending_start();
    }
    lsan_start(config->environment);
    sampler_start();
    forks_start();
    if (session_has(SESSION_TRACK_DESCRIPTORS))
        descriptors_note_inherited();
}

void runtime_start(const struct runtime_config *config)
{
    static const char debug_prefix[] = "MEMLOUPE_DEBUG=";
    char **debug_entry = environment_find(config->environment, debug_prefix);
    debug_start(debug_entry ? *debug_entry + strlen(debug_prefix) : NULL);
    session = config->session;
    policy = session_has(SESSION_VALGRIND_MODE) ? valgrind_policy : recording_policy;
    policy.quarantines |= session_has(SESSION_CHECK_HEAP);
    program_arguments = config->arguments;
    if (!MEMLOUPE_INJECTED)
        patches_prepare_program();
    allocator_find();
    if (!MEMLOUPE_INJECTED) {
        install_operators();
        install_unwinder();
    }
    bool has_ledger = session.libraries.length && ledger_open(log_program);
    DEBUG_LOG("started over the allocator %s, %s a ledger", allocator_name(),
              has_ledger ? "with" : "without");
    if (!has_ledger)
        return;
    syscall(SYS_madvise, &gate, sizeof gate, MADV_WIPEONFORK);
    start_modes(config);
    start_heap();
    start_libraries();
    start_process(config);
    gate.generation = GATE_FIRST_GENERATION;
    if (!MEMLOUPE_INJECTED)
        install_patches();
}
