/* The ledger: the memory that one process image shares with the supervisor.
 *
 * It is a sparse in-memory file, so it outlives the process however that ends. A header is followed by an
 * append-only log of records. Counters live in rows, which sit inside the log and change in place. Both
 * sides come from one build, so the layout may change freely; it is the same on every 64-bit processor. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#define LEDGER_MAGIC 0x3172656764656c6dU
#define LEDGER_FILE_PREFIX "memloupe-ledger-"

enum {
    /* The runtime maps one segment at a time, and no record crosses into the next. */
    LEDGER_SEGMENT_SIZE = 1 << 20,
    LEDGER_SEGMENT_LIMIT = 4096,
    LEDGER_LOG_START = 1024,
    LEDGER_DEPTH_LIMIT = 4096,
    LEDGER_THREAD_LIMIT = 2048,
    LEDGER_PREVIEW_SIZE = 48,
    LEDGER_PHASE_SIZE = 64,
    LEDGER_RING_EVENTS = 4096,
    LEDGER_POPULATE = 23, /* MADV_POPULATE_WRITE, which older headers lack. */
    /* glibc's SIGSETXID, which programs can neither block nor wait for through libc. */
    LEDGER_CONTROL_SIGNAL = 33,
};

enum ledger_state {
    LEDGER_RUNNING,
    LEDGER_ENDING, /* The final scan is under way. */
    LEDGER_ENDED,
};

enum ledger_trouble {
    TROUBLE_NONE,
    TROUBLE_LEDGER_FULL,
    TROUBLE_NO_MEMORY,
    TROUBLE_NO_PROC,
    TROUBLE_NO_DESCRIPTOR,
    TROUBLE_FORKED_IN_HOOK,
    TROUBLE_FAULT,
    TROUBLE_SANDBOXED,
    TROUBLE_GAVE_WAY,
    TROUBLE_ABANDONED_LOCK,
    TROUBLE_VAST_MAPPING,
    TROUBLE_NOT_PATCHED,
    TROUBLE_MISSING_ENTRY,
};

/* What `memloupe ctl` has asked for. The process compares the counts with its own before its next allocation,
 * so it needs no signal. */
struct ledger_orders {
    _Alignas(64) _Atomic uint32_t pending;
    _Atomic uint32_t resets, switches, marks;
    uint32_t resets_obeyed;
    uint32_t paused;         /* After the last switch. */
    uint32_t awaits_opening; /* Set by the process until the time that the session names. */
    uint64_t reset_time, switch_time, mark_time;
    char phases[2][LEDGER_PHASE_SIZE]; /* By the parity of `marks`. */
};

/* What the runtime uses itself. The times are of the process's CPU clock, and kept only under a keeper. */
struct ledger_costs {
    _Atomic uint64_t resident; /* Of the block map. */
    _Atomic uint64_t scan_time;
    _Atomic uint64_t scanning_since; /* 0 between scans. */
};

/* Allocations that --heap-limit made fail. */
struct ledger_refusals {
    _Atomic uint64_t count;
    uint64_t first_size;
    uint32_t first_context;
};

/* What Valgrind adds to its totals and we do not: bad frees, failed resizes, and the blocks of pools. */
struct ledger_uncounted {
    _Atomic uint64_t allocations, frees, allocated;
    _Atomic uint64_t live, live_blocks; /* Of the blocks that the program describes as being like malloc's. */
};

struct ledger_header {
    uint64_t magic;
    uint64_t image;       /* Unique in the run. */
    uint64_t forked_from; /* An image, or 0 after exec. */
    uint64_t started;     /* CLOCK_MONOTONIC, like all times here. */
    int32_t pid;          /* As the process sees it, which differs inside a pid namespace. */
    int32_t parent_pid;
    uint32_t first_context; /* Lower contexts are an ancestor's. */
    uint32_t forked_among_threads;

    _Atomic uint64_t used; /* Where the log ends. */

    _Atomic uint64_t peak_epoch;
    int64_t rough_heap;      /* Less what each thread has pending: see runtime/heap/peak.h. */
    int64_t peak;            /* The rows say whose it was, but threads change them while an epoch starts. */
    _Atomic int64_t highest; /* Of rough_heap, since the supervisor last set this to 0. */
    uint64_t peak_time;
    uint64_t peak_error;
    uint64_t peak_resident;
    uint64_t final_resident;
    _Atomic uint64_t ended; /* After the last scan, or 0. A busy supervisor notices the end much later. */

    _Atomic uint32_t state;
    int32_t exit_status;
    int32_t fatal_signal;
    uint32_t tracking_trouble;
    uint32_t scan_trouble;
    uint32_t stacks_cut;
    uint32_t is_vendors;              /* A GPU driver started this process. */
    _Atomic uint32_t gpu_initialised; /* A bit for each enum gpu_api. */
    uint32_t graph_allocates;         /* A CUDA graph has an allocation node. */
    uint32_t has_unknown_python;
    uint64_t exit_began; /* When an interpreter began to shut down on its way to the exit, or 0. */

    uint32_t heap_checks; /* enum ledger_heap_checks */
    _Atomic uint64_t guarded_blocks;
    struct ledger_uncounted uncounted;

    /* While they differ, a child is on its way and the run is not over. */
    _Atomic uint32_t forks_begun;
    _Atomic uint32_t forks_arrived;

    /* The process asks by raising `questions`, and waits on `answers`, a futex. */
    _Atomic uint32_t questions;
    _Atomic uint32_t answers;
    int32_t answer;
    uint64_t answer_bytes[4], answer_blocks[4]; /* After a scan: lost, possibly lost, reachable and hidden. */

    /* The supervisor raises `scans_requested` and signals until the others have caught up. */
    _Atomic uint32_t scans_requested;
    _Atomic uint32_t scans_begun;
    _Atomic uint32_t scans_finished;

    /* Set by the keeper at a limit: at the next control signal the process scans itself and dies. */
    _Atomic uint32_t must_halt;
    struct ledger_costs costs;
    struct ledger_refusals refusals;

    struct ledger_orders orders;
};

_Static_assert(sizeof(struct ledger_header) <= LEDGER_LOG_START, "the header runs into the log");

/* Counters that one thread writes. A context, the id that a block is credited to, is the position of a row
 * in the ledger, counted in rows from `first_context`. */
struct ledger_row {
    _Alignas(64) uint64_t allocations;
    uint64_t allocated;
    uint64_t frees;
    uint64_t freed;
    uint64_t temporary;
    /* Every new peak starts an epoch. A row saves its live bytes when it first changes in one. */
    int64_t live_at_peak;
    uint32_t epoch;
    uint32_t key; /* The runtime's own. */
    /* Of its first blocks: 1 more than the least size, and the common divisor of the differences. */
    uint32_t least_size, size_stride;
};

static inline int64_t ledger_row_live(const struct ledger_row *row)
{
    return (int64_t)(row->allocated - row->freed);
}

static inline uint64_t common_divisor(uint64_t a, uint64_t b)
{
    while (b) {
        uint64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

enum ledger_record_type {
    RECORD_UNFINISHED,
    RECORD_SPACE, /* Rows, or padding up to a segment's end. */
    RECORD_PROGRAM,
    RECORD_MODULE,
    RECORD_FRAME,
    RECORD_CODE,
    RECORD_THREAD,
    RECORD_SITE,
    RECORD_VARIANT,
    RECORD_DEBIT,
    RECORD_PERIOD,
    RECORD_MARK,
    RECORD_RING,
    RECORD_GPU_CONTEXT,
    RECORD_GPU_TIMING,
    RECORD_EXEC,
    RECORD_EXEC_FAILED,
    RECORD_KILL,
    RECORD_BAD_CALL,
    RECORD_CRASH,
    RECORD_CLIENT_REQUEST,
    RECORD_DESCRIPTOR,
    RECORD_SUPPRESSIONS,
    RECORD_TICK,
    RECORD_TOUCH,
    RECORD_EXACT,
    RECORD_PATCHES,
    RECORD_REGION,
    RECORD_FINDING,
    RECORD_SCAN,
};

/* Starts every record. The size, a multiple of 8, is stored first and the type last. */
struct ledger_record {
    _Atomic uint32_t size;
    _Atomic uint32_t type;
};

struct ledger_program {
    struct ledger_record head;
    uint8_t defines_malloc, is_injected, is_attached, unused;
    uint32_t text_size;
    char text[]; /* The path, the allocator's name and the arguments, each ending in NUL. */
};

enum ledger_module_role { MODULE_LIBRARY, MODULE_PROGRAM, MODULE_RUNTIME };

/* Modules, frames and lanes are numbered from 1 in each ledger. */
struct ledger_module {
    struct ledger_record head;
    uint64_t bias;
    uint32_t id;
    uint16_t role;
    uint16_t build_id_size;
    uint8_t build_id[64];
    char path[];
};

struct ledger_frame {
    struct ledger_record head;
    uint64_t address; /* A return address; for interrupted code, one past the instruction's start. */
    uint32_t id;
    uint32_t module;
};

/* A lane is one thread's share of the counters. A later record for it brings a newer name. */
struct ledger_thread {
    struct ledger_record head;
    uint32_t lane;
    int32_t tid; /* 0 once lanes are passed from thread to thread. */
    char name[16];
};

/* Its stack is the outermost `shared` frames of the lane's previous site, and then `frames`, outermost first.
 */
struct ledger_site {
    struct ledger_record head;
    uint32_t context;
    uint32_t lane;
    uint32_t period;
    uint8_t function; /* enum ledger_function */
    uint8_t is_vendors : 1;
    uint8_t is_cut : 1; /* There were more frames, which could not be found or kept. */
    uint16_t shared;
    uint32_t frame_count;
    uint32_t frames[];
};

/* Those blocks of the site `base` that are of one size class, or that the program has named. */
struct ledger_variant {
    struct ledger_record head;
    uint32_t context;
    uint32_t base;
    uint32_t size_class; /* Sizes up to 2 to the power of one less; 0 for a named type. */
    uint32_t module;     /* Of the code that named it. */
    uint32_t is_object;  /* The type is that of Python's objects. */
    char type[];
};

enum { LEDGER_SIZE_CLASSES = 64, LEDGER_LIFETIMES = 16, LEDGER_SHORTEST_LIFETIME = 1000 };

/* `row` counts what one thread freed of another thread's `context`. With a `lifetime`, it instead counts
 * again the blocks that lived less than LEDGER_SHORTEST_LIFETIME times 10 to the power of one less; its
 * `live_at_peak` then holds for its own epoch alone. */
struct ledger_debit {
    struct ledger_record head;
    uint32_t row;
    uint32_t context;
    uint32_t lifetime;
};

/* What a site is logged anew for: a phase, paused or not, between two resets. They count from 1; period 0 is
 * the start. */
struct ledger_period {
    struct ledger_record head;
    uint32_t id;
    uint32_t resets;
    uint32_t paused;
    char phase[LEDGER_PHASE_SIZE];
};

enum ledger_action { ACTION_MARK, ACTION_RESET, ACTION_PAUSE, ACTION_RESUME };

struct ledger_mark {
    struct ledger_record head;
    uint64_t time;
    uint32_t action;
    uint32_t period; /* That began. */
};

struct ledger_event {
    uint64_t time, address, size;
    uint32_t context;
    uint32_t lane : 31;
    uint32_t is_free : 1;
};

/* Traced events on their way out. One lane at a time writes them. */
struct ledger_events {
    _Alignas(64) _Atomic uint32_t written;
    _Alignas(64) _Atomic uint32_t taken; /* A futex. */
    _Alignas(64) struct ledger_event ring[LEDGER_RING_EVENTS];
};

/* Announces a struct ledger_events, which lies in the place of rows. */
struct ledger_ring {
    struct ledger_record head;
    uint32_t first_row;
};

/* A process is about to become, or was spawned as, another program. */
struct ledger_exec {
    struct ledger_record head;
    uint64_t time;
    int32_t pid;
    uint16_t followed; /* False if the user chose not to follow it. */
    uint16_t obstacle; /* enum obstacle */
    char path[];
};

struct ledger_exec_failed {
    struct ledger_record head;
    int32_t pid;
};

/* The process is about to send a signal that usually ends its target. */
struct ledger_kill {
    struct ledger_record head;
    int32_t target; /* As for kill: a process, or a process group if it is negative. */
    int32_t signal;
};

enum ledger_place_kind {
    PLACE_NONE,
    PLACE_MODULE,
    PLACE_STACK,
    PLACE_THREAD_DATA,
    PLACE_REGISTER,
    PLACE_MAPPING,
    PLACE_KERNEL,
    PLACE_INTERPRETER,
};

/* An address outside the heap. `owner` is a module, or for a thread's places its tid. */
struct ledger_place {
    uint64_t address;
    uint32_t kind;
    uint32_t owner;
};

/* A descriptor that is open at the end. */
struct ledger_descriptor {
    struct ledger_record head;
    int32_t number;
    uint32_t inherited;
    uint32_t opened_by;
    char target[];
};

/* Of one patch set; see patches.h. */
struct ledger_patches {
    struct ledger_record head;
    uint32_t hooks_found;
    char refusals[];
};

struct ledger_suppressions {
    struct ledger_record head;
    char text[];
};

/* In the order of the recording's enum region_kind, which explains them. */
enum ledger_share {
    SHARE_LIVE,
    SHARE_BETWEEN,
    SHARE_PINNED,
    SHARE_FREE,
    SHARE_MMAP,
    SHARE_BRK,
    SHARE_STACK,
    SHARE_FILE,
    SHARE_SHARED,
    SHARE_OTHER,
    SHARE_RUNTIME,
    SHARE_UNTOUCHED,
    SHARE_UNTOUCHED_FREED,
    SHARE_TOTAL,
    /* The parts of SHARE_FREE that are in the arenas of glibc's threads. The first counts those arenas. */
    SHARE_FREE_OF_THREADS,
    SHARE_FREE_AT_TOPS,
    SHARE_COUNT,
};

/* A share of resident memory. The scan record that follows closes a list of these. */
struct ledger_region {
    struct ledger_record head;
    uint64_t size, resident;
    uint64_t count, bytes;
    uint32_t share;
    uint32_t context;
    int32_t tid;
    char name[];
};

enum ledger_verdict { VERDICT_DEFINITE, VERDICT_INDIRECT, VERDICT_POSSIBLE, VERDICT_REACHABLE };

/* Blocks of one context, verdict and holder. The scan record that follows closes a list of these. */
struct ledger_finding {
    struct ledger_record head;
    uint64_t bytes;
    uint64_t blocks;
    struct ledger_place root;
    struct ledger_place first_word; /* If the blocks agree on it, and it may be a vtable. */
    uint32_t context;
    uint32_t holder;
    uint32_t verdict;
    char preview[LEDGER_PREVIEW_SIZE];
};

/* The last two are no scans for leaks: one has only a graph, and the other only regions. */
enum ledger_scan_reason { REASON_END, REASON_PROGRAM, REASON_CONTROL, REASON_PEAK, REASON_HIGH_WATER };

struct ledger_scan {
    struct ledger_record head;
    uint64_t time;
    uint64_t bytes_scanned;
    uint32_t reason;
    uint32_t threads_running;
    uint32_t has_graph; /* It was sent before this record was logged. */
};
