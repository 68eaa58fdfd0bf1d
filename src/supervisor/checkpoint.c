#include "supervisor/checkpoint.h"

#include "base/error.h"
#include "base/files.h"
#include "freestanding/time_units.h"
#include "recording/writer.h"
#include "supervisor/image/inherited.h"
#include "supervisor/tree.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    FIRST_SAVE = SECOND / 4,
    IDLE_PER_SAVE = 30,
    /* A server that is recorded for days need not write to the disk every second. */
    AGE_PER_INTERVAL = 100,
    LONGEST_IDLE_SECONDS = 10,
    SAVERS_NICENESS = 10,
};

static bool is_running(const struct tree_process *process)
{
    return process->image && !process->image->is_finished;
}

static struct error *write_draft(void *context, int descriptor)
{
    struct tree *tree = context;
    struct run *run = &tree->run;
    struct error *error = recording_move_to(run->recording, descriptor);
    if (error)
        return error;
    run->waiting_since = 0;
    tree_write_running(tree);
    inherited_write_held_back(run);
    VECTOR_EACH (process, &tree->processes)
        if (is_running(*process))
            RECORDING_ADD(run->recording,
                          &(struct notice_record){ (*process)->image->record.id, NOTICE_UNFINISHED, NULL });
    if (run->config->callbacks.saving)
        run->config->callbacks.saving(run->recording);
    return recording_write(run->recording, descriptor);
}

/* A failure goes unsaid: the last good file stays, and the final save reports its own. */
_Noreturn static void be_saver(struct tree *tree, int supervisor)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != supervisor)
        _exit(1);
    (void)!nice(SAVERS_NICENESS);
    _exit(output_file_save(tree->run.config->checkpoints, write_draft, tree) != NULL);
}

static uint64_t nanoseconds_of(struct timeval time)
{
    return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_usec * MICROSECOND;
}

static void collect_saver(struct checkpoint *checkpoint, const struct tree *tree)
{
    struct rusage usage = { 0 };
    int status = -1;
    if (!checkpoint->saver || wait4(checkpoint->saver, &status, WNOHANG, &usage) == 0)
        return;
    checkpoint->saver = 0;
    checkpoint->has_given_way = false;
    recording_hold(tree->run.recording, false);
    const struct supervisor_callbacks *callbacks = &tree->run.config->callbacks;
    if (status == 0 && callbacks->saved)
        callbacks->saved(callbacks->context, checkpoint->begun);
    uint64_t due =
        checkpoint->begun + (nanoseconds_of(usage.ru_utime) + nanoseconds_of(usage.ru_stime)) * IDLE_PER_SAVE;
    checkpoint->due = due > checkpoint->due ? due : checkpoint->due;
}

void checkpoint_prepare(const struct tree *tree)
{
    const struct output_file *file = tree->run.config->checkpoints;
    if (file && output_file_is_replaced(file))
        recording_start_scratch_beside(tree->run.recording, output_file_path(file));
}

void checkpoint_save_if_due(struct checkpoint *checkpoint, struct tree *tree)
{
    collect_saver(checkpoint, tree);
    struct output_file *file = tree->run.config->checkpoints;
    uint64_t now = tree_now(tree);
    if (!file || !output_file_is_replaced(file) || checkpoint->saver || now < FIRST_SAVE ||
        now < checkpoint->due)
        return;
    bool any_runs = false;
    VECTOR_EACH (process, &tree->processes)
        any_runs |= is_running(*process) && (*process)->image->view.header->state == LEDGER_RUNNING;
    if (!any_runs)
        return;
    uint64_t seconds = now / SECOND / AGE_PER_INTERVAL;
    seconds = seconds < 1 ? 1 : seconds > LONGEST_IDLE_SECONDS ? LONGEST_IDLE_SECONDS : seconds;
    int supervisor = getpid();
    int saver = fork();
    if (saver == 0)
        be_saver(tree, supervisor);
    output_file_note_draft(file);
    recording_hold(tree->run.recording, saver > 0);
    checkpoint->saver = saver > 0 ? saver : 0;
    checkpoint->begun = now;
    checkpoint->due = now + seconds * SECOND;
}

void checkpoint_cancel(struct checkpoint *checkpoint, const struct tree *tree)
{
    collect_saver(checkpoint, tree);
    if (!checkpoint->saver)
        return;
    kill(checkpoint->saver, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(checkpoint->saver, NULL, 0));
    output_file_clear_after(tree->run.config->checkpoints, checkpoint->saver);
    checkpoint->saver = 0;
    recording_hold(tree->run.recording, false);
}

void checkpoint_give_way(struct checkpoint *checkpoint, const struct tree *tree)
{
    collect_saver(checkpoint, tree);
    if (!checkpoint->saver || checkpoint->has_given_way)
        return;
    checkpoint_cancel(checkpoint, tree);
    checkpoint->has_given_way = true;
}
