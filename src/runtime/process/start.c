/* Brings the runtime up in a new image, and again in a forked child. */
#include "launch/environment.h"
#include "launch/kernel.h"
#include "launch/text.h"
#include "runtime/core/journal.h"
#include "runtime/core/linking.h"
#include "runtime/core/lock.h"
#include "runtime/core/runtime.h"
#include "runtime/gpu/loading.h"
#include "runtime/gpu/tables.h"
#include "runtime/heap/address_space.h"
#include "runtime/heap/allocator.h"
#include "runtime/heap/dangling.h"
#include "runtime/heap/pools.h"
#include "runtime/heap/quota.h"
#include "runtime/heap/sampling.h"
#include "runtime/heap/scrub.h"
#include "runtime/heap/window.h"
#include "runtime/heat/exact.h"
#include "runtime/heat/sampler.h"
#include "runtime/hooks/hooks.h"
#include "runtime/process/descriptors.h"
#include "runtime/process/ending.h"
#include "runtime/process/signals.h"
#include "runtime/process/threads.h"
#include "runtime/process/waits.h"
#include "runtime/scan/parking.h"
#include "runtime/unwind/frames.h"

#include <limits.h>
#include <sys/auxv.h>
#include <sys/mman.h>

enum { ARGUMENTS_LIMIT = 32 << 10 };

extern char **initial_stack __asm__("__libc_stack_end");

struct gate gate;
struct session session;

static bool started;
static _Atomic bool withdrawn;
static bool forking_among_threads;

void runtime_stop(enum ledger_trouble trouble)
{
    if (atomic_exchange(&gate.generation, GATE_CLOSED) != GATE_CLOSED)
        journal.header->tracking_trouble = trouble;
}

void runtime_withdraw(enum ledger_trouble trouble)
{
    runtime_stop(trouble);
    session.libraries.length = 0;
    LOCK_TABLES;
    sampler_stop();
    signals_withdraw();
    journal_close();
    withdrawn = true;
}

bool runtime_has_withdrawn(void)
{
    return withdrawn;
}

bool runtime_owns_ledger(void)
{
    runtime_is_tracking();
    return journal_is_open() && kernel_pid() == journal.pid;
}

/* The first hook can run before libc has set `environ`. */
static char **initial_environment(void)
{
    return initial_stack + 1 + (uintptr_t)initial_stack[0] + 1;
}

static bool read_session(void)
{
    char **entry = environment_find(initial_environment(), SESSION_PREFIX);
    /* Copied, since programs write their titles over the original. */
    char *copy = entry ? pages_take(strlen(*entry) + 1) : NULL;
    if (!copy)
        return false;
    text_put(copy, *entry);
    if (!session_read_entry(copy, &session))
        session = (struct session){ 0 };
    return session.libraries.length;
}

static void log_program(void)
{
    char **arguments = initial_stack + 1;
    static char path[PATH_MAX];
    if (kernel_read_link("/proc/self/exe", path, sizeof path) < 0 && *arguments)
        memcpy(path, *arguments, strnlen(*arguments, sizeof path - 1));
    size_t size = strlen(path) + 1 + strlen(allocator_name()) + 1;
    size_t count = 0;
    for (; arguments[count] && size + strlen(arguments[count]) < ARGUMENTS_LIMIT; count++)
        size += strlen(arguments[count]) + 1;

    struct ledger_program *record = journal_begin(sizeof *record + size);
    if (!record)
        return;
    record->defines_malloc = allocator.hidden_by_program;
    record->text_size = (uint32_t)size;
    char *at = text_put(text_put(record->text, path) + 1, allocator_name()) + 1;
    for (size_t i = 0; i < count; i++)
        at = text_put(at, arguments[i]) + 1;
    journal_commit(record, RECORD_PROGRAM);
}

struct birth {
    bool among_threads;
    bool in_hook; /* After a fork in a signal handler, the interrupted hook goes on with the old tables. */
};

/* The child's ledger stands alone, so nothing that a vanished thread was changing is used again. */
static void start_afresh(void *argument)
{
    const struct birth *birth = argument;
    bool was_tracking = journal.header->tracking_trouble == TROUBLE_NONE;
    uint32_t trouble = journal.header->tracking_trouble;
    bool in_hook = birth->in_hook;
    bool opened = journal_open_in_child(birth->among_threads, in_hook);
    threads_reset();
    scan_reset();
    if (!in_hook) {
        frames_reset();
        lanes_reset();
        pools_reset();
        gpu_tables_reset();
        peak_reset();
        window_start();
        exact_restart();
        sampling_reseed();
    }
    sampler_start();
    if (opened && was_tracking && !in_hook)
        gate.generation = GATE_FIRST_GENERATION;
    else
        journal.header->tracking_trouble = was_tracking ? TROUBLE_FORKED_IN_HOOK : trouble;
}

static void restart_in_child(bool among_threads)
{
    KEEP_ERRNO;
    gate.generation = GATE_CLOSED;
    lock_tables_reset();
    pages_reset();
    if (journal_is_open())
        call_with_tables(start_afresh, &(struct birth){ among_threads, lane_is_interrupted((uintptr_t)__builtin_frame_address(0)) });
}

static void before_fork(void)
{
    if (runtime_is_tracking())
        forking_among_threads = threads_are_several();
    if (window_has_orders())
        window_obey();
    journal.header->forks_begun++;
}

static void in_forked_child(void)
{
    /* Another library's handler may have called a hook first. */
    if (gate.generation == GATE_UNSET || !journal_is_open() || kernel_pid() != journal.pid)
        restart_in_child(forking_among_threads);
}

static void start_in_new_image(void)
{
    KEEP_ERRNO;
    started = true;
    gate.generation = GATE_CLOSED;
    page_size = getauxval(AT_PAGESZ);
    allocator_find();
    hooks_start_operators();
    hooks_start_generated_code();
    if (!read_session() || !journal_open(log_program))
        return;
    syscall(SYS_madvise, &gate, sizeof gate, MADV_WIPEONFORK);
    block_map_start(allocator.is_glibc, session_has(SESSION_DETAIL) || session.sample_interval,
                    allocator.first_break);
    allocator.sees_every_block &= !session.sample_interval;
    address_space_notice_limits();
    quota_start();
    scrub_start(initial_environment());
    dangling_start();
    peak_reset();
    window_start();
    hooks_capture_libc();
    hooks_capture_extensions();
    hooks_start_namespaces();
    if (!session.sample_interval)
        loading_start();
    threads_start();
    signals_start();
    waits_start();
    parking_start();
    ending_start();
    sampler_start();
    pthread_atfork(before_fork, NULL, in_forked_child);
    if (session_has(SESSION_TRACK_DESCRIPTORS))
        descriptors_note_inherited();
    gate.generation = GATE_FIRST_GENERATION;
}

void runtime_start(void)
{
    if (started)
        restart_in_child(true);
    else
        start_in_new_image();
}

__attribute__((constructor)) static void start_at_load(void)
{
    runtime_is_tracking();
    if (session.libraries.length)
        environ = environment_conceal(environ, environ == initial_environment(), &session);
}
