/* One process image, which is one program in one process, and what has been read from its ledger.
 *
 * The ledger has a log, which names each module, frame, thread and site once, and rows of counters, which
 * the program keeps changing. The log is read as it grows. The rows become the recording's figures when
 * the image ends, or when a snapshot is asked for. A "context" is the number of a row. A forked child goes
 * on from its parent's numbers, so a context may be an ancestor's. */
#pragma once

#include "base/map.h"
#include "base/text.h"
#include "ledger/bad_calls.h"
#include "ledger/gpu.h"
#include "recording/records.h"
#include "supervisor/graph_files.h"
#include "supervisor/image/ledger_view.h"
#include "supervisor/patches/service.h"
#include "supervisor/supervisor.h"

struct gauge;

/* What all images of a run share. */
struct run {
    const struct supervisor_config *config;
    struct recording *recording;
    struct catalog *catalog;
    struct library_files *libraries;
    struct graph_files *graphs;
    struct patch_service patches;
    uint32_t hooks_found;          /* A bit for each of its hooks. */
    const struct heat_setup *heat; /* NULL unless it is measured. */
    uint64_t started;
    uint64_t waiting_since; /* When the program began to end, and the user to wait for us. */
    uint32_t newest_frame;
    bool frames_repeat;
    bool has_periods; /* Phases or pauses were used, so a thread may log a stack more than once. */
    struct map phase_ids;
    uint32_t process_count, thread_count, scan_count;
    VECTOR(struct inherited_leak) inherited_leaks;
};

struct image_module {
    uint32_t id; /* In the catalog; 0 for the runtime, whose frames are left out. */
    uint64_t bias;
};

struct image_frame {
    uint64_t address;
    uint32_t module;
    uint32_t id; /* In the catalog, once a stack has used it. */
};

/* A code object of Python's, with a frame for each of its instructions. */
struct image_code {
    uint32_t first_frame;
    struct ledger_code *record;
    uint32_t *ids; /* In the catalog, once a stack has used them. */
};

struct image_lane {
    uint32_t thread;
    VECTOR(struct path_step) path;
    bool is_cut; /* The path starts after the mark of a stack that ends early. */
};

struct image_site {
    uint32_t context;
    uint32_t stack;
    uint32_t clue;
    uint32_t thread;
    uint32_t period;
    uint32_t last_type; /* As last written. */
    uint32_t variant;   /* Its position in `variants`, from 1; or 0. */
    uint8_t function;   /* enum ledger_function */
    bool in_pool;       /* Or on a device: it is no part of the heap. */
    bool is_vendors;
    bool has_first_word; /* It has an entry in `vtables`. */
};

/* A site that was split off another, for the blocks of one size class or of a type that the program named. */
struct image_variant {
    uint32_t sized_by; /* The context whose row has seen the sizes of all of them. */
    uint32_t size_class;
    uint32_t module;
    bool is_object;
    char *type;
};

/* A row that counts another thread's frees of a site's blocks, or those of one lifetime. */
struct image_debit {
    uint32_t row;
    uint32_t site;
    uint32_t lifetime;
};

/* An exec or a spawn that the process has announced, or with no path, one that has failed. A fork
 * has an empty path. */
struct announcement {
    int pid;
    char *path;
    uint64_t time;
    unsigned obstacle;
    char *cause; /* Why the injector could not overcome that; or NULL. */
    bool followed;
    int signal; /* If not 0, this is about a kill, and `pid` is negative for a process group. */
};

struct site_amount {
    uint64_t bytes, blocks;
};

/* What a site held at the end, and how much of that some process has been blamed for. */
struct site_balance {
    struct site_amount live, blamed;
    uint64_t most_lost; /* The most blocks that the scan of one forked child has lost. */
};

/* It owns them. */
struct region_list {
    struct ledger_region **items;
    size_t count, capacity;
};

struct process_image {
    struct run *run;
    struct process_record record;
    struct process_image *forked_from;
    uint64_t ledger_id;
    bool forked_among_threads;
    bool has_children; /* Forked ones, which may have its blocks. */
    bool is_parent;    /* Another process record refers to it. */
    bool has_read_ancestors;
    bool is_recorded; /* Its process record has been written. */
    bool has_figures;
    bool is_finished;
    bool is_kept; /* During a sweep of the known images. */
    bool is_injected, is_attached;
    bool defines_malloc;
    bool has_malloc_site;
    int own_pid;
    int executable; /* A descriptor, until the module has been opened. */
    char *program_text;
    struct text refusals; /* Lines about functions that could not be hooked. */
    struct ledger_view view;

    VECTOR(struct image_module) modules;
    VECTOR(struct image_frame) frames;
    VECTOR(struct image_code) codes;
    VECTOR(struct image_lane) lanes;
    VECTOR(struct image_site) sites;
    VECTOR(uint32_t) site_numbers; /* By row; from 1. */
    VECTOR(struct image_variant) variants;
    VECTOR(struct image_debit) debits;
    VECTOR(struct ledger_period) periods;
    VECTOR(uint32_t) rings;
    VECTOR(struct ledger_gpu_context) gpu_contexts;
    VECTOR(struct ledger_gpu_timing) gpu_timings;
    struct map vtables;        /* By context: the module and offset that its live blocks start with. */
    struct map declared_types; /* By context: what the pointers to its blocks say, if nothing else does. */
    VECTOR(struct ledger_bad_call) bad_calls;
    struct ledger_crash crash;              /* Without a signal if there was none. */
    VECTOR(struct ledger_finding) findings; /* Of the scan that is being read. */
    struct region_list regions;             /* Likewise. */
    struct region_list peak_regions;
    uint64_t peak_regions_time;
    struct graph_file peak_graph;
    uint64_t peak_graph_time;
    VECTOR(struct announcement) announcements;
    VECTOR(struct site_balance) balances; /* Only if it has forked. */
    struct timeline *timeline;
    struct image_heat *heat;

    size_t bad_calls_written, bad_calls_told;
    uint32_t forks_seen; /* Children that have reported, or died before they could. */
    uint32_t resets;
    uint32_t shared_thread;
    uint32_t latest_scan;
    uint32_t unanswered_scan;
    enum check_purpose check_purpose; /* Of that one. */
    bool asks_for_errors, declines_final_check;
    uint32_t threads_running;
};

/* Takes over the executable's descriptor, but not the ledger's. NULL if that is no ledger. */
struct process_image *image_open(struct run *run, int pid, int ledger, int executable);
void image_free(struct process_image *image);

/* Reads the records that are new. Returns whether there were any. */
bool image_read(struct process_image *image, bool stopped);
/* Writes the process record and everything that belongs to it, as things stand. */
void image_write(struct process_image *image);
/* Frees all but what its forked descendants may need. */
void image_release(struct process_image *image);

void image_add_site(struct process_image *image, struct image_site site);
/* The site of a context, which may be an ancestor's, who is then left in `owner`. NULL if there is none. */
const struct image_site *image_site(struct process_image *image, uint32_t context,
                                    struct process_image **owner);
/* The same site's stack, named; or 0. */
uint32_t image_named_stack(struct process_image *image, uint32_t context);

/* Does nothing until the user is waiting. */
void run_report_progress(const struct run *run, const char *activity);

/* An enum ledger_trouble as a clause. */
const char *trouble_text(uint32_t trouble);

/* An executable's own malloc either forwards to ours or hides the heap. */
static inline bool image_hides_heap(const struct process_image *image)
{
    return image->defines_malloc && !image->has_malloc_site;
}

static inline uint64_t run_time(const struct run *run, uint64_t moment)
{
    return moment > run->started ? moment - run->started : 0;
}
