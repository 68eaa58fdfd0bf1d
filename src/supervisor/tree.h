/* The processes of a run: which image each pid has now, who is expected to report, and when all have ended.
 */
#pragma once

#include "base/map.h"
#include "supervisor/image/image.h"

/* A pid that has an image, is expected to bring one, or both, during an exec. */
struct tree_process {
    int pid;
    int exit_descriptor; /* Readable once the process has ended; -1 where the kernel has none to give. */
    bool is_new;         /* Not yet checked for having ended. */
    bool has_ended;
    int killed_by; /* A signal that another process of the run has sent it, or 0. As a wait status, it says
                      so. */
    struct process_image *image;
    struct announcement expected; /* With a path, if anything is. */
    struct process_image *announcer;
};

struct tree {
    struct run run;
    VECTOR(struct process_image *) images;
    VECTOR(struct tree_process *) processes;
    VECTOR(struct process_image *) awaiting_forks; /* Finished, with a child that has yet to report. */
    struct map images_by_pid;                      /* The latest, as positions from 1; so is the next. */
    struct map images_by_ledger;
    struct map noted_sources;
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
/* Writes what is left, living processes as they stand, and frees the tree. */
void tree_finish(struct tree *tree);

void tree_add_ledger(struct tree *tree, int pid, int ledger, int executable);
struct tree_process *tree_find_process(const struct tree *tree, int pid);

/* Reads the living ledgers and answers their questions. Returns whether any had news. */
bool tree_read(struct tree *tree);
void tree_sample(struct tree *tree);
/* Finishes the processes marked `has_ended`. Ledgers that are waiting must be added first: one may be a
 * successor. */
void tree_collect_ended(struct tree *tree);

static inline bool tree_is_over(const struct tree *tree)
{
    return tree->root_has_ended && !tree->processes.count && !tree->awaiting_forks.count;
}

/* Since the run began. */
uint64_t tree_now(const struct tree *tree);
