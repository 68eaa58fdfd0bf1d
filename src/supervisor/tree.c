#include "supervisor/tree.h"

#include "base/error.h"
#include "base/scoped.h"
#include "freestanding/time_units.h"
#include "launch/inspect.h"
#include "ledger/message.h"
#include "recording/reader.h"
#include "supervisor/image/catalog.h"
#include "supervisor/image/events.h"
#include "supervisor/image/inherited.h"
#include "supervisor/image/lifetime.h"
#include "supervisor/image/periods.h"
#include "supervisor/image/timeline.h"
#include "supervisor/library_files.h"
#include "supervisor/proc.h"
#include "supervisor/sources.h"

#include <limits.h>
#include <signal.h>

enum { ROOT_PROCESS = 1 };

/* An exec that has not failed after this long has succeeded. */
static const uint64_t exec_patience = (uint64_t)100 * MILLISECOND;
/* How long a child may take to report once nothing else keeps the run going. */
static const uint64_t child_patience = (uint64_t)2000 * MILLISECOND;

uint64_t tree_now(const struct tree *tree)
{
    return run_time(&tree->run, ledger_now());
}

void tree_start(struct tree *tree, const struct supervisor_config *config, struct recording *recording,
                uint64_t started)
{
    *tree = (struct tree){ .run = { .config = config,
                                    .recording = recording,
                                    .heat = config->heat,
                                    .catalog = catalog_new(recording, config->name_only_findings),
                                    .libraries = library_files_new(),
                                    .graphs = graph_files_new(),
                                    .started = started,
                                    .process_count = ROOT_PROCESS } };
    error_free(hook_specs_parse(config->hooks, &tree->run.patches.hooks));
    catalog_name_hooks(tree->run.catalog, &tree->run.patches.hooks);
    if (config->after)
        RECORDING_ADD(recording, &(struct mark_record){ ROOT_PROCESS, config->after, MARK_OPENING, NULL });
}

struct tree_process *tree_find_process(const struct tree *tree, int pid)
{
    VECTOR_EACH (process, &tree->processes)
        if ((*process)->pid == pid)
            return *process;
    return NULL;
}

static struct tree_process *add_process(struct tree *tree, int pid)
{
    struct tree_process *process = tree_find_process(tree, pid);
    if (process)
        return process;
    process = xcalloc(1, sizeof *process);
    process->pid = pid;
    process->is_new = true;
    process->exit_descriptor = proc_open_exit_descriptor(pid);
    VECTOR_PUSH(&tree->processes, process);
    return process;
}

static void expect_nothing(struct tree_process *process)
{
    free(process->expected.path);
    free(process->expected.cause);
    process->expected = (struct announcement){ 0 };
}

void tree_expect_root(struct tree *tree, int pid, const char *path, unsigned obstacle)
{
    tree->root_pid = pid;
    add_process(tree, pid)->expected =
        (struct announcement){ .pid = pid, .path = xstrdup(path), .obstacle = obstacle, .followed = true };
}

static struct process_image *latest_image(const struct tree *tree, int pid)
{
    return known_image_of_pid(&tree->images, pid);
}

static uint32_t take_process_id(struct tree *tree, int pid)
{
    if (pid != tree->root_pid || tree->root_is_recorded)
        return ++tree->run.process_count;
    tree->root_is_recorded = true;
    return ROOT_PROCESS;
}

static void report_untracked(struct tree *tree, struct tree_process *process)
{
    lifetime_record_untracked(&tree->run, take_process_id(tree, process->pid), NULL, &process->expected,
                              ENDING_RUNNING, NULL, tree_now(tree));
    expect_nothing(process);
}

void tree_report_untracked_root(struct tree *tree, int pid, const char *path, unsigned obstacle)
{
    tree_expect_root(tree, pid, path, obstacle);
    report_untracked(tree, tree_find_process(tree, pid));
}

static void claim_refusal(struct tree *tree, struct tree_process *process)
{
    for (size_t i = tree->refusals.count; i-- && process->expected.path && *process->expected.path;) {
        const struct announcement *refusal = &tree->refusals.items[i];
        if (refusal->pid != process->pid || process->expected.cause)
            continue;
        process->expected.obstacle = refusal->obstacle;
        process->expected.cause = refusal->cause;
        tree->refusals.items[i] = tree->refusals.items[--tree->refusals.count];
    }
}

void tree_note_refusal(struct tree *tree, int pid, unsigned obstacle, const char *cause)
{
    /* An exec that has failed must not be taken for this one. */
    tree_read(tree);
    VECTOR_PUSH(&tree->refusals,
                (struct announcement){ .pid = pid, .obstacle = obstacle, .cause = xstrdup(cause) });
    struct tree_process *process = tree_find_process(tree, pid);
    if (process)
        claim_refusal(tree, process);
    /* Nothing makes an untracked program wait for us at its end, so its log is written before it starts. */
    if (process && process->expected.cause && pid == tree->root_pid && !process->image &&
        tree->run.config->valgrind_mode)
        report_untracked(tree, process);
}

static void note_unclaimed_refusals(struct tree *tree)
{
    VECTOR_EACH (refusal, &tree->refusals) {
        RECORDING_ADD(tree->run.recording,
                      &(struct notice_record){ ROOT_PROCESS, NOTICE_NOT_FOLLOWED, refusal->cause });
        free(refusal->cause);
    }
    free(tree->refusals.items);
}

/* Takes over the announcement's path. */
static void take_announcement(struct tree *tree, struct process_image *announcer,
                              struct announcement announcement)
{
    /* Inside a pid namespace, only the process's own number can be translated. */
    bool is_own = announcement.pid == announcer->own_pid;
    int pid = is_own ? announcer->record.pid : announcement.pid;
    const struct process_image *latest = latest_image(tree, pid);
    bool has_reported = latest && latest != announcer && latest->record.started >= announcement.time;
    bool is_out_of_sight = pid <= 0 || (!is_own && announcer->own_pid != announcer->record.pid);
    if (is_out_of_sight && announcement.followed && announcement.obstacle != OBSTACLE_NONE)
        lifetime_note_untracked_child(announcer, &announcement);
    if (is_out_of_sight || (announcement.path && has_reported)) {
        free(announcement.path);
        return;
    }
    struct tree_process *process = announcement.path ? add_process(tree, pid) : tree_find_process(tree, pid);
    if (!process)
        return;
    expect_nothing(process);
    process->expected = announcement;
    process->expected.pid = pid;
    process->announcer = announcer;
    claim_refusal(tree, process);
}

/* A dead process's group cannot be looked up, so the leader's descendants stand for it. */
static bool is_in_group(const struct tree *tree, const struct tree_process *process, int group)
{
    int pid = process->image || !process->announcer || process->pid == group ? process->pid
                                                                             : process->announcer->record.pid;
    for (size_t left = tree->images.all.count; pid != group && left && latest_image(tree, pid); left--)
        pid = latest_image(tree, pid)->record.parent_pid;
    return pid == group;
}

static void note_kill_of_untracked(struct tree *tree, int pid, int number)
{
    uint32_t id = (uint32_t)map_get(&tree->given_up, (uint64_t)pid);
    if (!id || tree_find_process(tree, pid))
        return;
    struct process_record record = *recording_process(tree->run.recording, id);
    record.ending = ENDING_SIGNAL;
    record.status = number;
    record.ended = tree_now(tree);
    RECORDING_ADD(tree->run.recording, &record);
}

static void take_kill(struct tree *tree, const struct process_image *killer, const struct announcement *kill)
{
    /* Inside a pid namespace, the number means nothing to us. */
    if (killer->own_pid != killer->record.pid || kill->pid == 0 || kill->pid == -1 || kill->pid == INT_MIN)
        return;
    note_kill_of_untracked(tree, abs(kill->pid), kill->signal);
    VECTOR_EACH (each, &tree->processes) {
        struct tree_process *process = *each;
        bool is_target = kill->pid > 0 ? process->pid == kill->pid : is_in_group(tree, process, -kill->pid);
        if (is_target && process->pid != killer->record.pid && process->pid != tree->root_pid &&
            process->killed_by != SIGKILL)
            process->killed_by = kill->signal;
    }
}

static bool read_image(struct tree *tree, struct process_image *image, bool stopped)
{
    bool has_news = image_read(image, stopped);
    if (tree->run.config->trace)
        has_news |= events_deliver(image, stopped);
    VECTOR_EACH (announcement, &image->announcements) {
        if (announcement->signal)
            take_kill(tree, image, announcement);
        else
            take_announcement(tree, image, *announcement);
    }
    image->announcements.count = 0;
    return has_news;
}

bool tree_awaits_forks(const struct process_image *image)
{
    const struct ledger_header *header = image->view.header;
    return !image->view.damaged &&
           (int32_t)(header->forks_begun - header->forks_arrived - image->forks_seen) > 0;
}

/* The wait status of an ended process, if we are its parent or know who killed it. */
static const int *status_of(const struct tree *tree, const struct tree_process *process)
{
    /* Any signal but SIGKILL may be handled, once the program has started. */
    bool has_started = process->image && !process->expected.path;
    if (process->has_ended && process->killed_by &&
        (!has_started ||
         (process->killed_by == SIGKILL && process->image->view.header->state != LEDGER_ENDED)))
        return &process->killed_by;
    return process->pid == tree->root_pid && process->has_ended && tree->root_status_known
               ? &tree->root_status
               : NULL;
}

static void finish_image(struct tree *tree, struct tree_process *process, enum process_ending ending)
{
    enum { VERY_MANY_SITES = 50000 };
    struct process_image *image = process->image;
    if (image->is_finished)
        return;
    /* The caller may save the recording when it hears of the program's end. */
    if (process->pid == tree->root_pid && ending != ENDING_EXEC)
        checkpoint_cancel(&tree->checkpoint, tree);
    else if (image->sites.count >= VERY_MANY_SITES)
        checkpoint_give_way(&tree->checkpoint, tree);
    lifetime_end(image, ending, ending == ENDING_EXEC ? NULL : status_of(tree, process), tree_now(tree));
    if (ending != ENDING_RUNNING && tree_awaits_forks(image))
        VECTOR_PUSH(&tree->awaiting_forks, image);
    else
        image_release(image);
}

static struct process_image *find_parent(const struct tree *tree, const struct process_image *image,
                                         struct process_image *predecessor)
{
    if (image->record.forked)
        return known_image_of_ledger(&tree->images, image->view.header->forked_from);
    return predecessor ? predecessor : latest_image(tree, image->record.parent_pid);
}

void tree_add_ledger(struct tree *tree, int pid, int ledger, int executable)
{
    struct process_image *image = image_open(&tree->run, pid, ledger, executable);
    if (!image)
        return;
    struct tree_process *process = add_process(tree, pid);
    struct process_image *predecessor = process->image;
    if (predecessor && !predecessor->is_finished) {
        read_image(tree, predecessor, true);
        finish_image(tree, process, image->record.forked ? ENDING_UNKNOWN : ENDING_EXEC);
    }
    if (predecessor && predecessor->record.ending != ENDING_EXEC) {
        /* The pid has been used again. */
        predecessor = NULL;
        close_descriptor(&process->exit_descriptor);
        process->exit_descriptor = proc_open_exit_descriptor(pid);
        process->has_ended = false;
        process->killed_by = 0;
    }
    expect_nothing(process);
    process->image = image;

    image->record.id = take_process_id(tree, pid);
    struct process_image *parent = find_parent(tree, image, predecessor);
    if (parent && image->record.forked)
        parent->forks_seen++;
    if (!parent && image->record.parent_pid == tree->root_pid)
        image->record.parent = ROOT_PROCESS;
    known_images_add(&tree->images, image);
    lifetime_begin(image, parent);
}

static bool has_uncollected_child(const struct tree *tree)
{
    VECTOR_EACH (process, &tree->processes)
        if ((*process)->pid != tree->root_pid && ((*process)->has_ended || !proc_is_alive((*process)->pid)))
            return true;
    return false;
}

bool tree_read(struct tree *tree)
{
    bool has_news = false;
    /* By index, since announcements add processes. */
    for (size_t i = 0; i < tree->processes.count; i++) {
        struct tree_process *process = tree->processes.items[i];
        struct process_image *image = process->image;
        if (!image || image->is_finished)
            continue;
        periods_open_if_due(image, tree_now(tree));
        /* Read first: all that they refer to is then in the log. */
        uint32_t question = image->view.header->questions;
        bool has_ended = image->view.header->state == LEDGER_ENDED;
        has_news |= read_image(tree, image, has_ended);
        /* The root's status depends on whether the children that ended before it were checked. */
        if (has_ended && process->pid == tree->root_pid && tree->run.config->has_gate &&
            has_uncollected_child(tree))
            continue;
        if (has_ended && !image->view.damaged)
            finish_image(tree, process, ENDING_UNKNOWN);
        else
            lifetime_answer(image, question);
    }
    return has_news;
}

void tree_sample(struct tree *tree)
{
    uint64_t now = tree_now(tree);
    VECTOR_EACH (process, &tree->processes) {
        struct process_image *image = (*process)->image;
        if (image && !image->is_finished && image->view.header->state == LEDGER_RUNNING &&
            !(*process)->expected.path)
            timeline_sample(image->timeline, image, now);
    }
}

/* A program that will not report is not waited for, unless it is the root. One that has just died is left
 * for the next round, which records it as ended. */
static bool is_given_up(const struct tree *tree, const struct tree_process *process)
{
    const struct announcement *expected = &process->expected;
    if (!expected->path)
        return !process->image && process->pid != tree->root_pid;
    bool may_report = expected->followed && expected->obstacle == OBSTACLE_NONE;
    uint64_t address;
    return process->pid != tree->root_pid && (tree->root_has_ended || !may_report) &&
           tree_now(tree) > expected->time + (may_report ? child_patience : exec_patience) &&
           proc_find_supervisor(process->pid, &address) != 0 && proc_is_alive(process->pid);
}

static void close_process(struct tree *tree, struct tree_process *process, enum process_ending ending)
{
    if (process->pid == tree->root_pid)
        checkpoint_cancel(&tree->checkpoint, tree);
    if (process->image && !process->image->is_finished) {
        read_image(tree, process->image, ending != ENDING_RUNNING);
        finish_image(tree, process, process->expected.path ? ENDING_EXEC : ending);
    }
    if (process->expected.path && process->expected.followed) {
        const struct process_image *parent = process->image ? process->image : process->announcer;
        uint32_t id = take_process_id(tree, process->pid);
        if (ending == ENDING_RUNNING)
            *map_slot(&tree->given_up, (uint64_t)process->pid) = id;
        lifetime_record_untracked(&tree->run, id, parent, &process->expected, ending,
                                  status_of(tree, process), tree_now(tree));
    }
    if (process->expected.path && !*process->expected.path && process->has_ended && !process->image)
        process->announcer->forks_seen++;
    const struct supervisor_callbacks *callbacks = &tree->run.config->callbacks;
    if (process->pid == tree->root_pid && callbacks->program_gone)
        callbacks->program_gone(callbacks->context);
    tree->root_has_ended |= process->pid == tree->root_pid;
    if (process->pid == tree->root_pid)
        tree->root_pid = 0;
    expect_nothing(process);
    close_descriptor(&process->exit_descriptor);
    free(process);
}

static void collect_awaited_forks(struct tree *tree)
{
    for (size_t i = tree->awaiting_forks.count; i--;) {
        struct process_image *image = tree->awaiting_forks.items[i];
        if (tree_awaits_forks(image) && tree_now(tree) < image->record.ended + child_patience)
            continue;
        if (tree_awaits_forks(image))
            RECORDING_ADD(tree->run.recording,
                          &(struct notice_record){ image->record.id, NOTICE_NOT_FOLLOWED, NULL });
        image_release(image);
        tree->awaiting_forks.items[i] = tree->awaiting_forks.items[--tree->awaiting_forks.count];
    }
}

/* The process stays listed meanwhile, since its image's last records may be about it. */
static void remove_process(struct tree *tree, size_t index, enum process_ending ending)
{
    close_process(tree, tree->processes.items[index], ending);
    tree->processes.count--;
    memmove(&tree->processes.items[index], &tree->processes.items[index + 1],
            (tree->processes.count - index) * sizeof(struct tree_process *));
}

void tree_collect_ended(struct tree *tree)
{
    for (size_t i = 0; i < tree->processes.count;) {
        const struct tree_process *process = tree->processes.items[i];
        if (process->has_ended || is_given_up(tree, process))
            remove_process(tree, i, process->has_ended ? ENDING_UNKNOWN : ENDING_RUNNING);
        else
            i++;
    }
    collect_awaited_forks(tree);
}

void tree_forget_finished(struct tree *tree)
{
    recording_put_away(tree->run.recording);
    if (!known_images_need_sweep(&tree->images) || tree_now(tree) < child_patience)
        return;
    VECTOR_EACH (process, &tree->processes) {
        known_images_keep(&tree->images, (*process)->image);
        known_images_keep(&tree->images, (*process)->announcer);
    }
    VECTOR_EACH (held, &tree->run.inherited_leaks)
        known_images_keep(&tree->images, held->owner);
    /* Until then a child may still report, and ask for its parent. */
    known_images_sweep(&tree->images, tree_now(tree) - child_patience);
}

void tree_write_running(struct tree *tree)
{
    VECTOR_EACH (process, &tree->processes) {
        struct process_image *running = (*process)->image;
        if (running && !running->is_finished) {
            running->record.ended = tree_now(tree);
            image_write(running);
        }
    }
    sources_note(tree->run.recording, &tree->noted_sources);
}

static void note_missing_hooks(struct tree *tree)
{
    const struct hook_specs *hooks = &tree->run.patches.hooks;
    for (size_t i = 0; tree->root_is_recorded && i < hooks->count; i++) {
        if (tree->run.hooks_found >> i & 1)
            continue;
        SCOPED(drop_memory)
        char *detail =
            xasprintf("%s cannot be hooked, since no symbol table has it; it may be inlined, or stripped",
                      hooks->items[i].name);
        RECORDING_ADD(tree->run.recording,
                      &(struct notice_record){ ROOT_PROCESS, NOTICE_NOT_HOOKED, detail });
    }
}

void tree_finish(struct tree *tree)
{
    checkpoint_cancel(&tree->checkpoint, tree);
    while (tree->processes.count)
        remove_process(tree, 0, ENDING_RUNNING);
    inherited_write_held_back(&tree->run);
    note_missing_hooks(tree);
    note_unclaimed_refusals(tree);
    if (!tree->run.config->name_only_findings)
        sources_note(tree->run.recording, &tree->noted_sources);
    map_clear(&tree->noted_sources);
    known_images_clear(&tree->images);
    library_files_free(tree->run.libraries);
    graph_files_free(tree->run.graphs);
    catalog_free(tree->run.catalog);
    patch_service_clear(&tree->run.patches);
    free(tree->run.inherited_leaks.items);
    free(tree->processes.items);
    free(tree->awaiting_forks.items);
    map_clear(&tree->run.phase_ids);
    map_clear(&tree->given_up);
}
