/* What a recording holds. Ids count from 1, and an id of 0 or a NULL text means none or unknown.
 * Times are nanoseconds since the run began. */
#pragma once

#include "recording/gpu_records.h"
#include "recording/owner_records.h"
#include "recording/type_records.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum module_names {
    MODULE_FILE_MISSING,
    MODULE_FILE_CHANGED,
    MODULE_EXPORTED_NAMES,
    MODULE_FUNCTION_NAMES,
    MODULE_SOURCE_LINES,
    MODULE_NOT_READ, /* None of its frames needed a name. */
};

/* An interpreter's source file is a module too. Its frames have a location and no address, and their offset
 * is the first line of their function. */
enum language { LANGUAGE_NATIVE, LANGUAGE_PYTHON };

/* The function of a frame without a module, which stands for an interpreter's own C frames. */
#define INTERPRETER_MARK "[interpreter]"

struct module_record {
    uint32_t id;
    const char *path;
    const char *build_id;
    bool is_program; /* An executable, not a library. */
    enum module_names names;
    enum language language;
};

/* A return address. Every stack starts with the allocation function, a frame with no module. One that
 * ends early ends with a frame that has neither module nor address, and whose location says so. */
struct frame_record {
    uint32_t id;
    uint32_t module;   /* 0 too for generated code, which has no location. */
    uint64_t offset;   /* A virtual address of the module's file. */
    uint64_t address;  /* Where the first process that had this frame saw it. */
    bool is_allocator; /* Its one location names it: "operator new(unsigned long)", "_Znwm". */
    bool restored;     /* A tail call had taken it off the stack; `offset` follows the jump. */
};

/* One of the functions at a frame; depth 0 is the innermost, and all but the last are inlined. */
struct location_record {
    uint32_t frame;
    uint32_t depth;
    const char *function;
    const char *symbol;
    const char *aliases;
    const char *file;
    uint32_t line;
    bool inlined;
};

/* What the code at a frame does with the block that it gets. The sets have a bit for each depth. */
struct conduct_record {
    uint32_t run;
    uint32_t frame;
    uint32_t judged, wrappers; /* A function that is not judged is known only by its name. */
    bool keeps_block;          /* Its caller certainly does not get it. */
};

/* Why a module's debug information could not all be read. A later record replaces an earlier one. */
struct debug_gap_record {
    uint32_t run;
    uint32_t module;
    const char *cause; /* Sentences that follow the module's name, or NULL if the gap has been closed. */
};

/* A stack is its own frames, innermost first, followed by the outermost `shared` frames of the earlier
 * stack `base`. Equal stacks have one id in all threads and processes. */
struct stack_record {
    uint32_t base;
    uint32_t shared;
    const uint32_t *frames;
    size_t frame_count;
};

enum process_ending {
    ENDING_RUNNING, /* It had not ended when this was written. */
    ENDING_EXIT,
    ENDING_SIGNAL,
    ENDING_EXEC,
    ENDING_UNKNOWN, /* It vanished, most likely by SIGKILL. */
};

/* One process image: an exec starts a new one with the same pid. */
struct process_record {
    uint32_t id;
    uint32_t parent; /* The image that forked, spawned or exec'd this one. */
    bool forked;     /* It began as a copy of its parent, heap included. */
    bool tracked;    /* False if its heap was not seen; a notice says why. */
    int pid;
    int parent_pid;
    const char *program;
    const char *arguments; /* Each ends in a NUL byte. */
    size_t arguments_size;
    const char *allocator; /* "glibc", or the file name of the library that has malloc. */
    uint64_t started, ended;
    enum process_ending ending;
    int status;    /* The exit status or the signal. */
    uint32_t scan; /* The scan at its end. Without one, what it held is "unscanned". */
    uint64_t allocations, frees, allocated, temporary, live, live_blocks;
    uint64_t peak, peak_time;
    uint64_t peak_error; /* The true peak may be this much higher. 0 when it is exact. */
    uint64_t peak_resident;
    uint64_t refusals; /* Allocations that --heap-limit made fail; the next two describe the first. */
    uint64_t refused_size;
    uint32_t refused_stack;
    uint64_t sample_interval; /* If it is not 0, its figures are estimates, and it has no scan. */
    bool detailed;            /* Its sites have sizes and lifetimes. */
    bool is_vendors;          /* A GPU driver started it, or an ancestor. */
    bool has_vendor;          /* Such a driver has allocated in it. */
};

/* A process's place in a parallel job, or among the recordings that were merged. */
struct rank_record {
    uint32_t process;
    uint32_t rank;
    const char *host;
};

struct thread_record {
    uint32_t id;
    uint32_t process;
    int tid; /* 0 for the one that stands for all threads past the limit. */
    const char *name;
};

enum phase_state { PHASE_COUNTED, PHASE_PAUSED, PHASE_BEFORE_RESET };

/* Phase 0 is the start, and counted. A site that is not counted has only its live figures. */
struct phase_record {
    uint32_t id;
    const char *name;
    enum phase_state state;
};

enum mark_action {
    MARK_PHASE,
    MARK_RESET,
    MARK_PAUSE,
    MARK_RESUME,
    MARK_OPENING /* Of the run, by --after. */
};

struct mark_record {
    uint32_t process;
    uint64_t time;
    enum mark_action action;
    const char *phase;
};

/* What one thread allocated from one stack, whichever thread freed it. */
struct site_record {
    uint32_t process, thread, stack;
    uint64_t allocations, allocated, peak, live, live_blocks, temporary;
    uint32_t type;
    enum type_evidence evidence;
    enum memory_space space;
    uint32_t phase;
    bool sizes_vary;
    bool is_vendors; /* Allocated by a GPU driver for itself. */
    /* With --detail: blocks of more than half this size, up to it, that lived for less than this time but at
     * least a tenth of it. Those that were never freed have no lifetime. */
    uint64_t size, lifetime;
};

/* Most sites held nothing at the peak or the end, and most readers can skip those. */
static inline bool site_is_idle(const struct site_record *site)
{
    return !(site->peak | site->live | site->live_blocks);
}

/* An allocation or a free, under --trace. It is passed on, not stored. */
struct block_event {
    uint64_t time, address, size;
    uint32_t thread; /* That made the call. */
    bool is_free;
    struct site_record site; /* Where the block is from, without figures. */
};

enum scan_trigger {
    SCAN_AT_END,
    SCAN_BY_PROGRAM,    /* Through memloupe.h or LeakSanitizer's interface. */
    SCAN_BY_CONTROL,    /* memloupe ctl. */
    SCAN_AT_PEAK,       /* It has only owners. */
    SCAN_BY_INSPECTION, /* From outside, of a process that was never tracked. */
};

struct scan_record {
    uint32_t id;
    uint32_t process;
    enum scan_trigger trigger;
    uint64_t time;
    uint64_t bytes_scanned;
    uint64_t resident; /* The kernel's figure, if the scan has regions. */
};

enum leak_kind { LEAK_DEFINITE, LEAK_INDIRECT, LEAK_POSSIBLE, LEAK_REACHABLE, LEAK_UNSCANNED };

/* Blocks of one kind, stack and holder that a scan found. Several records may agree in all three. */
struct leak_record {
    uint32_t scan, thread, stack;
    enum leak_kind kind;
    uint64_t bytes, blocks;
    /* Indirect: the stack of the definitely lost block that they hang from. Reachable and possible: the
     * stack of the block that points to them, or 0 if a root does. */
    uint32_t holder;
    const char *root;    /* Reachable: where the chain starts, as "cache+16", "stack of thread 412". */
    const char *preview; /* The first bytes of one block, if they are text. */
    bool inherited;      /* Allocated before the fork that made this process. */
    /* Inherited, and not this process's fault: an ancestor or a sibling answers for them. Only Valgrind
     * mode, where each process has its own verdict, counts them. */
    bool repeated;
    uint32_t type;
    enum memory_space space;
    uint32_t phase;
    uint64_t size; /* As for a site. */
    bool is_vendors;
};

enum region_kind {
    REGION_LIVE,
    REGION_BETWEEN, /* Headers, rounding and free space on pages that have live blocks. */
    REGION_PINNED,  /* The same on mostly empty pages, by the site of the blocks there. */
    REGION_FREE,    /* The allocator's pages without a live block. */
    REGION_MMAP,
    REGION_BRK,
    REGION_STACK,
    REGION_FILE,
    REGION_SHARED,
    REGION_OTHER,
    REGION_MEMLOUPE,
    REGION_UNTOUCHED,       /* Pages of live blocks that were never written. Never resident. */
    REGION_UNTOUCHED_FREED, /* The same of huge blocks that have been freed. */
    REGION_UNEXPLAINED,     /* What is missing from the kernel's figure; it may be negative. */
};

/* A share of a process's memory at a scan. Their `resident` adds up to the scan's. */
struct region_record {
    uint32_t scan;
    enum region_kind kind;
    uint64_t size;
    int64_t resident;
    uint64_t count, bytes; /* The blocks concerned; for a mapping's site, all its calls. */
    const char *name;
    uint32_t thread, stack, type, phase;
};

/* The names of the parts of REGION_FREE that are in the arenas of glibc's threads. The first counts the
 * arenas. */
#define FREE_IN_THREADS_ARENAS "inside threads' arenas"
#define FREE_AT_THREADS_TOPS "at the tops of threads' arenas"

/* The same at the highest moment of resident memory that the process caught. The region has no scan. */
struct peak_region_record {
    uint32_t process;
    uint64_t time, total;
    struct region_record region;
};

/* A source file as it was during the run. */
struct source_record {
    uint32_t module;
    const char *path;
    uint64_t checksum;
    bool is_newer; /* Than the module. */
};

enum bad_call_kind {
    BAD_FREE_INVALID,
    BAD_FREE_DOUBLE,
    BAD_FREE_MISMATCHED,
    BAD_SIZE,
    BAD_READ,
    BAD_WRITE,
    BAD_BUFFER, /* Of a system call. */
    BAD_OVERLAP,
    BAD_POOL,  /* A request about a pool that does not exist. */
    BAD_CHECK, /* The program asked whether a range is good, and it is not. */
};

/* A write is not always seen as it happens. */
enum bad_call_moment {
    FOUND_AT_ONCE,
    FOUND_AT_FREE, /* The stack is that of the free. */
    FOUND_LATER,   /* The stack is that of the allocation. */
};

/* A wrong call or access. The first frame of `stack` is the function: free, operator delete, strcpy... or
 * else the instruction that made the access. */
struct bad_call_record {
    uint32_t process, thread, stack;
    enum bad_call_kind kind;
    uint64_t count; /* Calls of this kind from this stack; the other members describe the first. */
    uint64_t time;
    uint64_t address;                /* For BAD_SIZE, the size, which has its top bit set. */
    uint32_t allocated_by, freed_by; /* Stacks of the block that `address` is or was in, or is next to. */
    uint64_t block_size;
    int64_t block_offset;
    const char *place; /* Outside any block: "stack of thread 412", "table+8". */
    uint64_t size;     /* Of an access. */
    enum bad_call_moment found;
    bool is_freed;
    uint32_t type;      /* Of the block. */
    const char *member; /* What is at the address: "session.expires", "Order[3].price". */
    const char *detail; /* "read(buf)" for BAD_BUFFER, and the call with its arguments for BAD_OVERLAP. */
};

/* The signal that killed a process, and where it was. */
struct crash_record {
    uint32_t process, thread, stack;
    int signal;
    int code;            /* si_code; it is above 0 for a fault. */
    uint64_t address;    /* Of a fault. */
    bool has_freed_word; /* A register held the pattern that freed blocks are filled with. */
};

/* A process has one if its reads and writes were checked. */
struct heap_check_record {
    uint32_t process;
    bool has_zones;   /* False over an allocator that is not glibc's, whose blocks get no guards either. */
    uint64_t guarded; /* Of its allocations. */
    bool has_guards;
};

/* What Valgrind adds to a process's totals: bad frees, failed resizes, and the blocks of pools. */
struct uncounted_record {
    uint32_t process;
    uint64_t allocations, frees, allocated;
    uint64_t live, live_blocks; /* Of the blocks that the program describes as being like malloc's. */
};

struct sample_record {
    uint32_t process;
    uint64_t time, heap, resident;
    uint64_t device;  /* With pinned and managed memory. */
    uint64_t highest; /* The most that the heap held since the sample before; 0 in format 1. */
    bool exiting;     /* Python had begun to shut down. */
};

/* One of the stacks that held most at a sample. */
struct sample_site_record {
    uint32_t process, stack;
    uint64_t time, live;
};

/* What the lines held, with no line left out. First come the times of the samples that have lines, in records
 * with nothing else. Then each line and type has a run of records, one for each time at which its figures
 * changed. Only the first of a run has a stack, which is the one that held most, a type and a space. */
struct sample_line_record {
    uint32_t process;
    uint64_t time, live;
    uint64_t replaced; /* Bytes freed so far and allocated again, in blocks like those that it holds. */
    uint32_t stack, type;
    enum memory_space space;
};

/* Open when the process ended; recorded only on request. */
struct descriptor_record {
    uint32_t process;
    int number;
    const char *target; /* As /proc shows it: a path, "pipe:[4711]", "socket:[4712]". */
    bool inherited;
    uint32_t stack; /* That opened it. */
};

/* Why the view of a process is partial or missing. The comments say what `detail` holds. */
enum notice_kind {
    NOTICE_STATIC,  /* The program's path; so for the next three. */
    NOTICE_SETUID,  /* Also setgid and file capabilities. */
    NOTICE_FOREIGN, /* 32-bit, or for another processor. */
    NOTICE_OTHER_LIBC,
    NOTICE_SANITIZER,        /* "AddressSanitizer". */
    NOTICE_OWN_ALLOCATOR,    /* The executable defines malloc; the program's path. */
    NOTICE_NOT_FOLLOWED,     /* A child never reported: its path, or NULL for a fork. */
    NOTICE_NOT_SCANNED,      /* The cause, as a clause: "/proc is not mounted". */
    NOTICE_THREADS_RUNNING,  /* How many threads could not be stopped for the scan. */
    NOTICE_TRACKING_STOPPED, /* The cause, as a clause. Figures end there, and there is no scan. */
    NOTICE_STACKS_CUT,       /* The depth beyond which outer frames were dropped. */
    NOTICE_THREADS_MERGED,   /* The number of threads that are told apart. */
    NOTICE_GPU_UNSEEN,       /* A driver was initialised, but made nothing through a hook: "CUDA". */
    NOTICE_GRAPH_MEMORY,     /* A CUDA graph allocates memory, which is not tracked; no detail. */
    NOTICE_MANAGED_UNREAD,   /* The scan did not read the managed memory that remained; no detail. */
    NOTICE_NO_DECODER,       /* Capstone could not be loaded, so types are missing; no detail. */
    NOTICE_LEDGER_DAMAGED,   /* The program overwrote our figures; no detail. */
    NOTICE_UNFINISHED,       /* It was still running when this copy of the recording was saved; no detail. */
    NOTICE_CHECK_DECLINED,   /* LSAN_OPTIONS turned off the scan at the end; no detail. */
    NOTICE_UNKNOWN_PYTHON,   /* Its interpreter is of a version that we cannot read; no detail. */
    NOTICE_NOT_HOOKED,       /* Which function and why, as a clause. */
    NOTICE_NOT_INJECTED,     /* Why a static program or one for musl was not tracked, as a clause. */
    NOTICE_ATTACHED,         /* It was running before the recording began; no detail. */
    NOTICE_INSPECTED,        /* The heap was walked from outside; the program's path if that file is gone. */
};

struct notice_record {
    uint32_t process;
    enum notice_kind kind;
    const char *detail;
};

/* What the program's __lsan_default_suppressions() returned. */
struct program_suppressions_record {
    uint32_t process;
    const char *text;
};

struct run_record {
    uint32_t id; /* Always 1. */
    const char *command;
    const char *version; /* Of the memloupe that recorded it. */
    uint64_t date;       /* Seconds since 1970. */
};

enum rules_kind { RULES_SUPPRESSIONS, RULES_BASELINE };

/* A file that was given to `run`, kept so that later views hide the same leaks. */
struct rules_record {
    uint32_t run;
    enum rules_kind kind;
    const char *path;
    const char *text;
};
