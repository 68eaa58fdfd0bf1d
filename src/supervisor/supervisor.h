/* Runs a program with the runtime preloaded, watches its whole tree of processes, and turns their ledgers
 * into a recording. It prints nothing: what the user should hear goes through the callbacks. */
#pragma once

#include "base/figure.h"
#include "recording/records.h"
#include "supervisor/limits/limits.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct error;
struct heap_settings;
struct heat_setup;
struct live_wording;
struct output_file;
struct recording;

struct waiting_process {
    int pid;
    struct figure name;
};

enum check_purpose {
    CHECK_TO_COUNT, /* As memloupe.h and LeakSanitizer's recoverable check ask; the rest but one are
                       Valgrind's. */
    CHECK_TO_LIST,
    CHECK_TO_LIST_ADDED,
    CHECK_TO_LIST_CHANGED,
    CHECK_TO_SUM_UP,
    CHECK_FINALLY, /* It is the process's last. The answer is a status to exit with at once, or 0. */
};

struct requested_check {
    uint32_t process, scan;
    enum check_purpose purpose;
    uint64_t bytes[4], blocks[4]; /* To fill in for the program: lost, possibly lost, reachable and hidden. */
};

struct client_message {
    uint32_t process, thread;
    uint32_t stack; /* 0 unless it is to be printed too. */
    const char *text;
};

/* Any of these may be NULL. */
struct supervisor_callbacks {
    void *context;
    /* A process image began; its process record is in the recording. */
    void (*started)(void *context, uint32_t process);
    /* Tracking of a running process has begun, for which it was paused so long. */
    void (*attached)(void *context, uint64_t pause);
    /* The program has ended, and these have outlived it for a while. Called once. */
    void (*waiting)(void *context, const struct waiting_process *processes, size_t count);
    /* Called often, from when the program begins to end until the recording is complete. `activity` is a
     * phrase such as "scanning for leaks"; `elapsed` is how long the user has waited, in nanoseconds. */
    void (*progress)(void *context, const char *activity, uint64_t elapsed);
    /* The program asked for a leak check and waits for it. Returns the number of leaks that count. */
    int (*checked)(void *context, struct requested_check *check);
    /* These two are for Valgrind's client requests. For the second, the process's figures are recorded. */
    void (*printed)(void *context, const struct client_message *message);
    int (*count_errors)(void *context, uint32_t process);
    /* A process has made a new kind of bad call, and waits. Returns whether it is to end there. The record
     * reaches the recording only with the process's figures. */
    bool (*faulted)(void *context, const struct bad_call_record *call);
    /* An image has ended, and all that is known of it is in the recording. In Valgrind mode, one that is
     * exiting waits for this call and exits with its result, unless that is negative. */
    int (*ended)(void *context, uint32_t process);
    /* The process that was started is no more, and `ended` has been called for all its images. */
    void (*program_gone)(void *context);
    /* Gives equal keys to stacks that allocate at the same line. Without it, samples have no lines. */
    void (*find_lines)(struct recording *recording, const uint32_t *stacks, uint64_t *keys, size_t count);
    /* May add to a copy of the recording that is about to go to `checkpoints`. */
    void (*saving)(struct recording *recording);
    /* Such a copy is on disk, and has the run up to this time. */
    void (*saved)(void *context, uint64_t time);
    /* Needed with `trace`. The events are one process's, in order of time. */
    void (*traced)(void *context, const struct block_event *events, size_t count);
};

enum python_view { PYTHON_LINES, PYTHON_ALL, PYTHON_OFF };

/* When to find what holds the memory. Usually it is done at each scan, up to a size. */
enum owners_choice { OWNERS_USUAL, OWNERS_NONE, OWNERS_AT_END, OWNERS_AT_PEAK };

struct supervisor_config {
    char *const *command; /* Looked up in PATH as by a shell. */
    int attached_pid;     /* For supervisor_attach, which only names the process by `command`, */
    uint64_t duration;    /* and lets go after this time unless it is 0. */
    /* Bad frees are skipped, freed blocks are held back for a while, libc and libstdc++ release their own
     * buffers before the scan, every forked child is scanned, and ending processes wait for `ended`. */
    bool valgrind_mode;
    bool has_gate; /* The program's status depends on whether its children were checked. */
    bool skip_scan;
    bool skip_libc_release, skip_cxx_release;
    bool skip_exec;             /* Do not follow exec. Forks are always followed. */
    const char *skip_programs;  /* Patterns with * and ?, separated by commas, of paths not to follow. */
    const char *skip_arguments; /* The same, matched against each argument. */
    const char *hooks;          /* As patches/hook_spec.h has them. */
    bool track_descriptors;
    bool checks_heap, guards_starts;
    const struct heap_settings *heap_settings; /* NULL for the defaults. */
    bool detail, trace;
    enum owners_choice owners;
    uint64_t sample_interval;
    const struct heat_setup *heat; /* To measure heat. */
    bool serves_plan;              /* That the environment names. */
    bool gpu_timing;
    enum python_view python;
    bool measures_usage; /* Needed with `limits`. Only for supervisor_run. */
    struct limits limits;
    bool no_heap;
    const char *vendors;     /* Patterns, as for skip_programs, of libraries that count as a GPU vendor's. */
    uint64_t after;          /* Nanoseconds from the start in which nothing is counted. */
    bool name_only_findings; /* Symbolize only the stacks of leak, bad call and descriptor records. */
    /* Files that the caller opens only at the end. If one is an inherited descriptor, that is kept. */
    const char *outputs[2];
    struct output_file
        *checkpoints; /* Where to save the recording now and then as the run goes on; or NULL. */
    const struct live_wording *wording; /* For `memloupe watch`. */
    struct supervisor_callbacks callbacks;
};

/* `cache` is as for --cache, or NULL. The caller frees the result. */
struct error *supervisor_prepare_heat(const char *cache, struct heat_setup **setup);
/* A file that is installed beside the runtime. The caller frees the path. */
struct error *supervisor_find_library(const char *name, char **path);

/* Finds the program. error_number() is ENOENT if there is none; any other error means that it cannot be run.
 */
struct error *supervisor_find_program(const char *name, char **path);

struct run_outcome {
    bool started;    /* If not, and `exec_error` is set, the error is the program's: 126 or 127. */
    int exec_error;  /* An errno. */
    int wait_status; /* As from waitpid; valid once started, even if an error is returned too. */
};

/* Runs the command as a child, and returns when the whole tree has ended, or when a signal such as Ctrl-C
 * arrives after the program itself has. Signals sent to memloupe alone are passed on to the program, and
 * memloupe stops when it does. Of the descriptors that the program inherits, only 2 stays open here. */
struct error *supervisor_run(const struct supervisor_config *config, struct recording *recording,
                             struct run_outcome *outcome);

/* Replaces this process with the command, so that it keeps the pid, and supervises from a detached copy.
 * It returns in the original only if the command cannot be started, with an error and `started` false, and
 * in the copy, with `started` true, when the tree has ended. Of the descriptors that exec would pass on,
 * the copy keeps only 2; it keeps all that are close-on-exec. */
struct error *supervisor_exec(const struct supervisor_config *config, struct recording *recording,
                              struct run_outcome *outcome);

/* Records a running process until it ends, the time is up, or a signal such as Ctrl-C arrives. Then it scans
 * the process, and lets go of it. */
struct error *supervisor_attach(const struct supervisor_config *config, struct recording *recording,
                                struct run_outcome *outcome);

/* Ends this process by the signal that killed the program. If that cannot be, returns a status to exit with.
 */
int supervisor_die_of(int number);

/* Has the supervisor of a running process scan it. Gives a descriptor of a recording that holds the scan. */
struct error *supervisor_request_scan(int pid, int *recording_descriptor, uint32_t *scan);

enum { LONGEST_PHASE = 63 };

/* It applies to every allocation that begins after this has returned. */
struct error *supervisor_give_order(int pid, enum mark_action action, const char *phase);
