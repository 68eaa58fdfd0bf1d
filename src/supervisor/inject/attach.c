/* Records a process that is running already: enters it, supervises it as any other, and leaves it and the
 * children that it has forked meanwhile. */
#include <errno.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <time.h>

#include "base/error.h"
#include "base/scoped.h"
#include "freestanding/time_units.h"
#include "launch/inspect.h"
#include "recording/model.h"
#include "supervisor/inject/confinement.h"
#include "supervisor/inject/inject.h"
#include "supervisor/inject/remote.h"
#include "supervisor/inject/shelter.h"
#include "supervisor/loop.h"
#include "supervisor/proc.h"
#include "supervisor/start.h"

enum { ATTEMPTS = 100, BETWEEN_ATTEMPTS = 5 * MILLISECOND, YOUNGEST = 100 * MILLISECOND };

enum stage { STAGE_RECORDING, STAGE_SCANNING, STAGE_LEAVING };

struct attachment {
    struct runtime_image image;
    struct session session;
    struct listener listener;
    struct tree tree;
    int signals;
    enum stage stage;
    uint64_t deadline; /* Of the stage; 0 for none. */
    struct map left;   /* The pids that we are done with. */
    struct error *failure;
};

static void drop_attachment(struct attachment *attachment)
{
    drop_runtime_image(&attachment->image);
    listener_close(&attachment->listener);
    close_descriptor(&attachment->signals);
    map_clear(&attachment->left);
}

static void pause_briefly(void)
{
    nanosleep(&(struct timespec){ .tv_nsec = BETWEEN_ATTEMPTS }, NULL);
}

/* These two steps pause the process, and so are run in a shelter. */
struct step {
    const struct attachment *attachment;
    int pid;
};

static struct error *leave(void *context, uint64_t *unused)
{
    *unused = 0;
    const struct step *step = context;
    SCOPED(tracee_close) struct tracee tracee;
    struct error *error = tracee_open(step->pid, &tracee);
    if (!error)
        error = inject_leave(&tracee, &step->attachment->image);
    if (error && error_number(error) == ESRCH)
        error_free(TAKE(error));
    return error;
}

static bool has_preloaded_runtime(const struct tracee *tracee)
{
    SCOPED(drop_proc_mappings) struct proc_mappings mappings = proc_read_mappings(tracee->living_tid, "maps");
    VECTOR_EACH (mapping, &mappings)
        if (text_starts_with(text_file_name(mapping->name), "libmemloupe") &&
            !strstr(mapping->name, "-place"))
            return true;
    return false;
}

/* A memloupe that was killed has left its runtime there, which is no obstacle. */
static struct error *check_unrecorded(const struct attachment *attachment, struct tracee *tracee)
{
    struct injection earlier = inject_find(tracee, &attachment->image);
    uint64_t address = earlier.supervisor;
    if (earlier.state == INJECTION_STARTED && earlier.is_attached) {
        SCOPED(close_descriptor) int channel = channel_connect(address);
        if (channel < 0)
            return inject_leave(tracee, &attachment->image);
    } else if (earlier.state != INJECTION_STARTED && !has_preloaded_runtime(tracee)) {
        return NULL;
    }
    return error_new("it is being recorded already; try memloupe ctl or memloupe watch");
}

static struct error *try_to_enter(void *context, uint64_t *pause)
{
    const struct attachment *attachment = ((const struct step *)context)->attachment;
    int pid = ((const struct step *)context)->pid;
    SCOPED(tracee_close) struct tracee tracee;
    SCOPED(drop_host) struct host host = { 0 };
    struct error *error = tracee_open(pid, &tracee);
    if (!error)
        error = check_unrecorded(attachment, &tracee);
    if (!error)
        error = host_read(&tracee, &attachment->tree.run.patches.hooks, NULL, &host);
    if (error)
        return error;
    host.facts.is_attached = true;
    uint64_t begun = ledger_now();
    error = tracee_pause(&tracee);
    if (!error)
        error = confinement_check_filters(&tracee);
    if (!error)
        error = inject_start(&tracee, &attachment->image, &host, &attachment->session);
    tracee_resume(&tracee);
    *pause = ledger_now() - begun;
    if (error && inject_find(&tracee, &attachment->image).supervisor == attachment->session.address)
        error_free(inject_leave(&tracee, &attachment->image));
    return error;
}

static struct error *enter(struct attachment *attachment, int pid, uint64_t *pause)
{
    /* After "PROGRAM &", the shell's $! may still be a copy of the shell, or the loader. */
    while (proc_age(pid) < YOUNGEST)
        pause_briefly();
    SCOPED(tracee_close) struct tracee tracee;
    struct error *error = tracee_open(pid, &tracee);
    if (error)
        return error;
    error = confinement_reach_in(&tracee, &attachment->listener, &attachment->session);
    for (int attempt = 1; !error; attempt++) {
        error = shelter_run(try_to_enter, &(struct step){ attachment, pid }, pause);
        if (!error || error_number(error) != EAGAIN || attempt == ATTEMPTS)
            break;
        error_free(TAKE(error));
        pause_briefly();
    }
    return error ? error_wrap(error, "cannot attach to process %d", pid) : NULL;
}

static bool is_tracked(const struct tree_process *process)
{
    return process->image && !process->image->is_finished && !process->expected.path;
}

static bool is_time_to_end(struct attachment *attachment)
{
    enum { EXEC_PATIENCE = 200 * MILLISECOND };
    const struct tree *tree = &attachment->tree;
    const struct tree_process *root = tree_find_process(tree, tree->root_pid);
    struct signalfd_siginfo signal;
    return read(attachment->signals, &signal, sizeof signal) == sizeof signal ||
           (attachment->deadline && ledger_now() >= attachment->deadline) ||
           (root && root->image && root->expected.path &&
            tree_now(tree) > root->expected.time + EXEC_PATIENCE);
}

/* Returns whether there was any that had not been left yet. */
static bool leave_all(struct attachment *attachment)
{
    bool has_found = false;
    VECTOR_EACH (each, &attachment->tree.processes) {
        const struct tree_process *process = *each;
        if (map_get(&attachment->left, (uint64_t)process->pid) || !process->image)
            continue;
        *map_slot(&attachment->left, (uint64_t)process->pid) = has_found = true;
        struct error *error =
            shelter_run(leave, &(struct step){ attachment, process->pid }, &(uint64_t){ 0 });
        if (error && !attachment->failure)
            attachment->failure = error_wrap(error, "cannot let go of process %d", process->pid);
        else
            error_free(error);
    }
    return has_found;
}

static bool awaits_child(const struct tree *tree)
{
    VECTOR_EACH (process, &tree->processes)
        if ((*process)->image && !(*process)->image->is_finished && tree_awaits_forks((*process)->image))
            return true;
    return tree->awaiting_forks.count;
}

static bool is_done(void *context, struct control *control)
{
    enum { FORK_PATIENCE = 500 * MILLISECOND };
    struct attachment *attachment = context;
    struct tree *tree = &attachment->tree;
    if (is_time_to_end(attachment) && attachment->stage == STAGE_RECORDING) {
        attachment->stage = STAGE_SCANNING;
        VECTOR_EACH (process, &tree->processes)
            if (is_tracked(*process))
                control_request_last_scan(control, tree, *process);
    }
    if (attachment->stage == STAGE_SCANNING && !control->requests.count)
        attachment->stage = STAGE_LEAVING;
    if (attachment->stage != STAGE_LEAVING)
        return false;
    /* A child that was forked just before has our patches too, and is about to report. */
    do {
        attachment->deadline = attachment->left.count ? attachment->deadline : ledger_now() + FORK_PATIENCE;
        listener_serve(&attachment->listener, tree, control);
    } while (leave_all(attachment));
    return !awaits_child(tree) || ledger_now() > attachment->deadline;
}

static struct error *prepare(struct attachment *attachment, const struct supervisor_config *config)
{
    if (!remote_is_supported())
        return error_new("memloupe attach works only on x86-64");
    sigset_t endings;
    sigemptyset(&endings);
    sigaddset(&endings, SIGINT);
    sigaddset(&endings, SIGTERM);
    sigaddset(&endings, SIGHUP);
    sigaddset(&endings, SIGQUIT);
    sigprocmask(SIG_BLOCK, &endings, NULL);
    signal(SIGPIPE, SIG_IGN);
    attachment->signals = signalfd(-1, &endings, SFD_CLOEXEC | SFD_NONBLOCK);
    if (attachment->signals < 0)
        return error_errno(errno, "cannot watch for signals");
    session_configure(&attachment->session, config);
    /* No program that it starts is followed, so no library is ever preloaded. */
    attachment->session.libraries = (struct excerpt){ "-", 1 };
    attachment->session.flags |= SESSION_SKIP_EXEC;
    struct error *error = runtime_image_load(&attachment->image);
    return error ? error : listener_open(&attachment->listener, &attachment->session);
}

struct error *supervisor_attach(const struct supervisor_config *config, struct recording *recording,
                                struct run_outcome *outcome)
{
    *outcome = (struct run_outcome){ 0 };
    SCOPED(drop_attachment) struct attachment attachment = { .signals = -1 };
    struct tree *tree = &attachment.tree;
    tree_start(tree, config, recording, ledger_now());
    uint64_t pause = 0;
    struct error *error = prepare(&attachment, config);
    if (!error)
        error = enter(&attachment, config->attached_pid, &pause);
    if (error) {
        tree_finish(tree);
        return error;
    }
    outcome->started = true;
    attachment.deadline = config->duration ? ledger_now() + config->duration : 0;
    tree_expect_root(tree, config->attached_pid, config->command[0], OBSTACLE_NONE);
    if (config->callbacks.attached)
        config->callbacks.attached(config->callbacks.context, pause);
    supervise_tree(tree, &attachment.listener, NULL, NULL,
                   &(struct steward){ attachment.signals, is_done, &attachment });
    tree_finish(tree);
    return attachment.failure ? attachment.failure : recording_error(recording);
}
