/* The processes of a run, and when all of them have ended.
 *
 * A process image is one program in one process: a fork makes a new image under a new pid, and an exec
 * makes a new image under the same pid. Each image sends us its own ledger. Before a process starts
 * another program, it announces that in its ledger, so that we expect a new ledger and can report the
 * program as untracked if none comes. */
#pragma once

#include "base/map.h"
#include "supervisor/checkpoint.h"
#include "supervisor/known_images.h"

/* A pid that has an image, is expected to bring one, or both, during an exec. */
struct tree_process {
    int pid;
    int exit_descriptor; /* Readable once the process has ended; -1 where the kernel has none to give. */
    bool is_new;         /* Not yet checked for having ended. */
    bool has_ended;
    /* A signal that another process of the run has sent it, or 0. Read as a wait status, the same number
     * means death by that signal. */
    int killed_by;
    struct process_image *image;
    struct announcement expected; /* With a path, if anything is. */
    struct process_image *announcer;
};

struct tree {
    struct run run;
    struct known_images images;
    VECTOR(struct tree_process *) processes;
    VECTOR(struct process_image *) awaiting_forks; /* Finished, with a child that has yet to report. */
    struct map given_up;                  /* By pid, the ids of untracked programs that were left running. */
    VECTOR(struct announcement) refusals; /* That no announcement has claimed yet. */
    struct map noted_sources;
    struct checkpoint checkpoint;
    int root_pid;
    bool root_is_recorded;
    bool root_has_ended;
    bool root_status_known;
    int root_status;
};

void tree_start(struct tree *tree, const struct supervisor_config *config, struct recording *recording,
                uint64_t started);
void tree_expect_root(struct tree *tree, int pid, const char *path, unsigned obstacle);
/* The same for a root that cannot be tracked, and is reported as such at once. */
void tree_report_untracked_root(struct tree *tree, int pid, const char *path, unsigned obstacle);
/* The injector lets a program run untracked. It may say so before the program has been announced. */
void tree_note_refusal(struct tree *tree, int pid, unsigned obstacle, const char *cause);
/* Writes what is left, living processes as they stand, and frees the tree. */
void tree_finish(struct tree *tree);

/* Brings the recording up to date with the processes that are still running. */
void tree_write_running(struct tree *tree);

void tree_add_ledger(struct tree *tree, int pid, int ledger, int executable);
struct tree_process *tree_find_process(const struct tree *tree, int pid);

/* Reads the living ledgers and answers their questions. Returns whether any had news. */
bool tree_read(struct tree *tree);
void tree_sample(struct tree *tree);
/* Finishes the processes marked `has_ended`. Ledgers that are waiting must be added first: one may be a
 * successor. */
void tree_collect_ended(struct tree *tree);
/* Lets go of what finished processes have left in memory. */
void tree_forget_finished(struct tree *tree);

static inline bool tree_is_over(const struct tree *tree)
{
    return tree->root_has_ended && !tree->processes.count && !tree->awaiting_forks.count;
}

/* Whether a child of the image has yet to report. */
bool tree_awaits_forks(const struct process_image *image);

/* Since the run began. */
uint64_t tree_now(const struct tree *tree);
