#include "runtime/scan/scan.h"

#include "freestanding/kernel.h"
#include "freestanding/text.h"
#include "ledger/message.h"
#include "runtime/core/costs.h"
#include "runtime/core/debug.h"
#include "runtime/core/ledger_writer.h"
#include "runtime/core/lock.h"
#include "runtime/core/procfs.h"
#include "runtime/gpu/objects.h"
#include "runtime/heap/modes.h"
#include "runtime/heap/sites.h"
#include "runtime/libc/allocator.h"
#include "runtime/libc/found_threads.h"
#include "runtime/libc/libc.h"
#include "runtime/libc/linked.h"
#include "runtime/libc/signal_stacks.h"
#include "runtime/libc/threads.h"
#include "runtime/memory/guard.h"
#include "runtime/memory/mappings.h"
#include "runtime/modes/descriptors.h"
#include "runtime/python/interpreter.h"
#include "runtime/python/types.h"
#include "runtime/resident/census.h"
#include "runtime/scan/child.h"
#include "runtime/scan/explain.h"
#include "runtime/scan/findings.h"
#include "runtime/scan/graph.h"
#include "runtime/scan/kernel_roots.h"
#include "runtime/scan/lsan.h"
#include "runtime/scan/mark.h"
#include "runtime/scan/parking.h"
#include "runtime/scan/peak_graph.h"
#include "runtime/scan/roots.h"

#include <sys/resource.h>

enum { SCAN_STACK_SIZE = 256 << 10, DESCRIPTORS_NEEDED = 2 };

struct job {
    enum ledger_scan_reason reason;
    bool releases_libraries;
    const struct origin *origin;
    size_t threads_running;
    uint64_t bytes_scanned;
    bool has_graph;
};

static _Atomic uint32_t scanner;
static _Alignas(16) char scan_stack[SCAN_STACK_SIZE];

bool scan_is_mine(void)
{
    return scanner == (uint32_t)kernel_tid();
}

bool scan_claim(bool wait)
{
    for (uint32_t holder = 0; !atomic_compare_exchange_strong(&scanner, &holder, (uint32_t)kernel_tid());
         holder = 0) {
        if (!wait || scan_is_mine())
            return false;
        wait_for_change(&scanner, holder, 1000000);
    }
    return true;
}

void scan_reset(void)
{
    scanner = 0;
    parking_reset();
    child_scan_note_birth();
    peak_graph_reset();
}

static void note_resident(const char *line, void *unused)
{
    (void)unused;
    const char *kibibytes = line + strcspn(line, "0123456789");
    if (text_starts_with(line, "VmHWM:"))
        ledger.header->peak_resident = text_take_number(&kibibytes, 10) << 10;
    else if (text_starts_with(line, "VmRSS:"))
        ledger.header->final_resident = text_take_number(&kibibytes, 10) << 10;
}

/* The process is ending, so the kernel is about to close them all. The standard streams go first, since
 * another is more likely to be in an epoll set, whose data would go with it. */
static void free_descriptors(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return;
    rlim_t gained = lesser(DESCRIPTORS_NEEDED, limit.rlim_max - limit.rlim_cur);
    limit.rlim_cur += gained;
    setrlimit(RLIMIT_NOFILE, &limit);
    for (rlim_t i = 1; i <= gained; i++)
        kernel_close((int)(limit.rlim_cur - i));
    for (rlim_t i = 0; i < DESCRIPTORS_NEEDED - gained; i++)
        kernel_close((int)i);
}

/* False if memory ran out. */
static bool judge_all_blocks(const struct job *job)
{
    if (job->reason == REASON_CONTROL || (job->reason == REASON_END && policy.explains_memory))
        census_log();
    mark_begin(job->threads_running);
    if ((job->reason == REASON_CONTROL || (policy.explains_memory && job->reason != REASON_PROGRAM)) &&
        !session_has(SESSION_NO_OWNERS))
        graph_begin(job->origin);
    bool is_complete =
        roots_mark(job->origin, NULL) && (mark_has_reached_all() || kernel_roots_mark()) && mark_judge_rest();
    if (is_complete && job->reason != REASON_PEAK)
        findings_log(job->reason != REASON_END || policy.answers_for_inherited);
    explain_findings();
    mark_end(job->reason != REASON_END);
    kernel_roots_clear();
    findings_clear();
    return is_complete;
}

static enum ledger_trouble judge_blocks(struct job *job)
{
    if (linked.misses_entry)
        return TROUBLE_MISSING_ENTRY;
    if (MEMLOUPE_INJECTED)
        found_threads_notice_ends(NULL);
    int failure = mappings_open();
    if (!failure) {
        bool own_will_do = job->reason == REASON_END && !policy.answers_for_inherited &&
                           !job->threads_running &&
                           !session_has(SESSION_OWNERS_AT_END | SESSION_OWNERS_AT_PEAK);
        if (!(own_will_do && child_scan(job->origin)) && !judge_all_blocks(job))
            failure = ENOMEM;
        job->bytes_scanned = mark_bytes_read();
        DEBUG_LOG("scanned %lu bytes, with %zu threads not stopped; errno %d", job->bytes_scanned,
                  job->threads_running, failure);
    }
    mappings_close();
    job->has_graph = graph_end(!failure);
    if (failure == EMFILE || failure == ENFILE)
        return TROUBLE_NO_DESCRIPTOR;
    if (failure == EFBIG)
        return TROUBLE_VAST_MAPPING;
    return !failure ? TROUBLE_NONE : failure == ENOMEM ? TROUBLE_NO_MEMORY : TROUBLE_NO_PROC;
}

static void log_scan(const struct job *job)
{
    struct ledger_scan *record = ledger.header->scan_trouble ? NULL : ledger_begin(sizeof *record);
    if (!record)
        return;
    record->time = ledger_now();
    record->reason = job->reason;
    record->bytes_scanned = job->bytes_scanned;
    record->threads_running = (uint32_t)job->threads_running;
    record->has_graph = job->has_graph;
    ledger_commit(record, RECORD_SCAN);
}

static void scan_heap(void *argument)
{
    struct job *job = argument;
    if (window_has_orders())
        window_obey();
    ledger.header->scan_trouble =
        lsan_is_turned_off(job->reason == REASON_END) ? TROUBLE_NONE : judge_blocks(job);
    log_scan(job);
}

static bool skips_final_scan(void)
{
    return session_has(SESSION_SKIP_SCAN) || lsan_has_checked_finally();
}

static bool can_scan(void)
{
    bool is_bypassed = allocator.hidden_by_program && !linked.secondary && !sites_have_seen_malloc();
    return gate.generation != GATE_CLOSED && !is_bypassed && !session.sample_interval;
}

static void prepare_ending(struct job *job)
{
    if (procfs_each_line("/proc/thread-self/status", note_resident, NULL) == EMFILE) {
        free_descriptors();
        job->threads_running = parking_stop_others();
    }
    if (session_has(SESSION_TRACK_DESCRIPTORS))
        descriptors_log_open();
    lane_log_own_name();
    if (!MEMLOUPE_INJECTED && job->releases_libraries && !job->threads_running)
        guard_call_briefly(libc_release_memory, NULL);
}

static void run_job(void *argument)
{
    struct job *job = argument;
    job->threads_running = parking_stop_others();
    guard_install();
    if (job->reason == REASON_END)
        prepare_ending(job);
    if (!job->threads_running && gate.generation != GATE_CLOSED)
        MODES_CALL(inspect, guard_call);
    if (!job->threads_running && gate.generation != GATE_CLOSED && python.object)
        guard_call(types_catch_up_all, NULL, NULL);
    if (can_scan() && !(job->reason == REASON_END && skips_final_scan())) {
        /* Held throughout, so that the lookups of the scan do not each pay for blocking signals. */
        lock_tables();
        signal_mask_set(~(signal_bit(SIGSEGV) | signal_bit(SIGBUS)));
        if (!guard_call(scan_heap, job, NULL)) {
            ledger.header->scan_trouble = TROUBLE_FAULT;
            graph_end(false);
        }
        unlock_tables();
    }
    guard_remove();
}

static void run_on_own_stack(struct job job)
{
    /* A handler would start at the top of the signal stack, which our caller may be using. */
    uint64_t mask = signal_mask_set(UINT64_MAX);
    costs_begin_scan();
    arch_call_on_stack(&job, run_job, scan_stack + sizeof scan_stack);
    costs_end_scan();
    signal_mask_set(mask);
}

bool scan_is_needless(void)
{
    return ledger.first_context && !policy.answers_for_inherited && !session_has(SESSION_CHECK_HEAP) &&
           lane_heap_is_empty() && !objects_exist() && !session_has(SESSION_TRACK_DESCRIPTORS);
}

static void log_empty_scan(void *unused)
{
    (void)unused;
    procfs_each_line("/proc/thread-self/status", note_resident, NULL);
    lane_log_own_name();
    if (can_scan() && !skips_final_scan())
        log_scan(&(struct job){ .reason = REASON_END });
}

void scan_at_end(enum scan_ending ending, const struct origin *origin)
{
    if (!origin) {
        call_with_tables(log_empty_scan, NULL);
        return;
    }
    run_on_own_stack((struct job){ .reason = REASON_END,
                                   .releases_libraries = ending == SCAN_AT_EXIT && policy.releases_libraries,
                                   .origin = origin });
}

void scan_give_up_claim(void)
{
    scanner = 0;
    wake_waiters(&scanner);
}

struct request {
    uintptr_t stack_pointer;
    int leaks;
};

static void serve_program(void *argument)
{
    struct request *request = argument;
    lsan_read_settings();
    struct origin origin = origin_of_caller(NULL, request->stack_pointer);
    uint64_t mask = signal_mask_set(~signal_bit(LEDGER_CONTROL_SIGNAL));
    if (scan_claim(true)) {
        run_on_own_stack((struct job){ .reason = REASON_PROGRAM, .origin = &origin });
        parking_release();
        request->leaks = ledger_ask();
        scan_give_up_claim();
    }
    signal_mask_set(mask);
}

int scan_for_program(struct call call)
{
    KEEP_ERRNO;
    struct request request = { .stack_pointer = call.stack_pointer };
    if (runtime_owns_ledger() && !lane_is_interrupted(call.stack_pointer))
        thread_call_with_room(serve_program, &request);
    return request.leaks < 0 ? 0 : request.leaks;
}

struct peak_request {
    uintptr_t stack_pointer, block;
    bool is_done;
};

static void serve_peak(void *argument)
{
    struct peak_request *request = argument;
    struct origin origin = origin_of_caller(NULL, request->stack_pointer);
    /* The argument of the call may be the only pointer to the block. */
    origin.registers.value[0] = request->block;
    uint64_t mask = signal_mask_set(~signal_bit(LEDGER_CONTROL_SIGNAL));
    request->is_done = scan_claim(false);
    if (request->is_done) {
        run_on_own_stack((struct job){ .reason = REASON_PEAK, .origin = &origin });
        parking_release();
        scan_give_up_claim();
    }
    signal_mask_set(mask);
}

bool scan_for_peak(struct call call, uintptr_t block)
{
    KEEP_ERRNO;
    struct peak_request request = { call.stack_pointer, block, false };
    if (!scanner && runtime_owns_ledger())
        thread_call_with_room(serve_peak, &request);
    return request.is_done;
}

void scan_for_supervisor(const ucontext_t *context)
{
    struct origin origin = origin_of_context(context);
    if (!runtime_owns_ledger() || lane_is_interrupted(origin.registers.value[ARCH_STACK_POINTER]) ||
        !scan_claim(false))
        return;
    struct ledger_header *header = ledger.header;
    uint32_t request = header->scans_requested;
    if (header->scans_begun != request) {
        header->scans_begun = request;
        lsan_read_settings();
        run_on_own_stack((struct job){ .reason = REASON_CONTROL, .origin = &origin });
        parking_release();
        header->scans_finished = request;
    }
    scan_give_up_claim();
}
