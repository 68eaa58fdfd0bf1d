#include "supervisor/loop.h"

#include "base/scoped.h"
#include "freestanding/time_units.h"
#include "recording/reader.h"
#include "supervisor/image/gauge.h"
#include "supervisor/proc.h"
#include "supervisor/standard_error.h"

#include <poll.h>
#include <sys/wait.h>

enum {
    HURRIED_PAUSE = 1, /* In milliseconds, like the next two. */
    SHORTEST_PAUSE = 10,
    LONGEST_PAUSE = 100,
    /* With many processes a round is slow, and rounds must not take a core from the program. */
    IDLE_PER_SAMPLING = 20,
    /* Children that are merely finishing are not worth a message. */
    QUIET_WAIT = 500 * MILLISECOND,
};

struct loop {
    struct tree *tree;
    struct listener *listener;
    struct relay *relay;
    struct keeper *keeper;
    const struct steward *steward;
    struct control control;
    VECTOR(struct pollfd) events;
    uint64_t next_sampling;
    uint64_t root_ended_at;
    bool has_said_waiting;
    int root_stop; /* The signal that has stopped the root, or 0. */
    struct standard_error standard_error;
};

static void listen_to(struct loop *loop, int descriptor)
{
    VECTOR_PUSH(&loop->events, (struct pollfd){ .fd = descriptor, .events = POLLIN });
}

static int choose_pause(const struct loop *loop, bool had_news)
{
    const struct tree *tree = loop->tree;
    bool opens_soon = tree->run.config->after - tree_now(tree) < (uint64_t)LONGEST_PAUSE * MILLISECOND;
    if (loop->control.requests.count || tree->awaiting_forks.count || opens_soon)
        return HURRIED_PAUSE;
    if (tree->run.config->no_heap)
        return LONGEST_PAUSE;
    VECTOR_EACH (process, &tree->processes)
        if ((*process)->exit_descriptor < 0)
            return (*process)->is_new ? 0 : SHORTEST_PAUSE;
    /* The timeline's interval grows with the run, so a long one needs fewer rounds. */
    uint64_t pause = had_news ? 0 : tree_now(tree) / MILLISECOND / 1000;
    return pause < SHORTEST_PAUSE ? SHORTEST_PAUSE : pause > LONGEST_PAUSE ? LONGEST_PAUSE : (int)pause;
}

static void await_events(struct loop *loop, int pause)
{
    struct tree *tree = loop->tree;
    loop->events.count = 0;
    VECTOR_EACH (process, &tree->processes)
        listen_to(loop, (*process)->exit_descriptor);
    VECTOR_EACH (caller, &loop->listener->callers)
        listen_to(loop, caller->channel);
    for (size_t i = 0; i < LISTENER_SOCKETS; i++)
        listen_to(loop, listener_socket(loop->listener, i));
    listen_to(loop, loop->relay ? loop->relay->signals : loop->steward ? loop->steward->descriptor : -1);
    listen_to(loop, loop->keeper && !loop->keeper->is_done ? loop->keeper->channel : -1);
    poll(loop->events.items, loop->events.count, pause);
    if (loop->keeper)
        keeper_listen(loop->keeper);

    for (size_t i = 0; i < tree->processes.count; i++) {
        struct tree_process *process = tree->processes.items[i];
        process->is_new = false;
        if (loop->keeper && process->pid == tree->root_pid)
            process->has_ended = tree->root_status_known =
                keeper_root_status(loop->keeper, loop->events.items[i].revents, &tree->root_status);
        else if (loop->relay && process->pid == tree->root_pid)
            process->has_ended = tree->root_status_known =
                waitpid(process->pid, &tree->root_status, WNOHANG) == process->pid;
        else
            process->has_ended =
                process->exit_descriptor >= 0 ? loop->events.items[i].revents : !proc_is_alive(process->pid);
    }
}

static void sample_if_due(struct loop *loop)
{
    uint64_t begun = tree_now(loop->tree);
    if (begun < loop->next_sampling || loop->tree->processes.count == 0)
        return;
    tree_sample(loop->tree);
    if (loop->tree->processes.count > 1)
        loop->next_sampling = begun + (tree_now(loop->tree) - begun) * IDLE_PER_SAMPLING;
}

static void say_whom_we_await(struct loop *loop)
{
    const struct supervisor_callbacks *callbacks = &loop->tree->run.config->callbacks;
    SCOPED(drop_vector) VECTOR(struct waiting_process) processes = { 0 };
    VECTOR_EACH (process, &loop->tree->processes) {
        const struct process_image *image = (*process)->image;
        if (image && !image->is_finished && image->view.header->state == LEDGER_RUNNING)
            VECTOR_PUSH(&processes,
                        (struct waiting_process){ (*process)->pid, process_name(&image->record) });
    }
    int untracked = loop->keeper && !processes.count ? keeper_straggler(loop->keeper) : 0;
    if (untracked)
        VECTOR_PUSH(&processes, (struct waiting_process){ untracked, { "a child" } });
    loop->has_said_waiting = processes.count;
    if (processes.count && callbacks->waiting)
        callbacks->waiting(callbacks->context, processes.items, processes.count);
}

static void report_progress(struct loop *loop)
{
    struct tree *tree = loop->tree;
    uint64_t now = tree_now(tree);
    if (tree->root_has_ended && !loop->root_ended_at)
        loop->root_ended_at = now;
    if (tree->root_has_ended && !loop->has_said_waiting && now > loop->root_ended_at + QUIET_WAIT)
        say_whom_we_await(loop);

    const struct tree_process *root = tree_find_process(tree, tree->root_pid);
    const struct process_image *image = root ? root->image : NULL;
    bool is_ending =
        image && !image->is_finished && (root->has_ended || image->view.header->state != LEDGER_RUNNING);
    if (!is_ending || !tree->run.waiting_since)
        tree->run.waiting_since = is_ending ? now : 0;
    run_report_progress(&tree->run, "scanning for leaks");
}

static int take_root_stop(struct loop *loop)
{
    siginfo_t stop = { 0 };
    if (loop->keeper) {
        stop.si_status = loop->keeper->root_stop;
        loop->keeper->root_stop = 0;
    } else {
        waitid(P_PID, (id_t)loop->tree->root_pid, &stop, WSTOPPED | WNOHANG);
    }
    return stop.si_status;
}

static void stop_with_root(struct loop *loop)
{
    int root = loop->tree->root_pid;
    int number = take_root_stop(loop);
    if (number)
        loop->root_stop = number;
    if (loop->root_stop && !proc_is_stopped(root))
        loop->root_stop = 0;
    /* Whoever has called would wait for as long as we are stopped. */
    bool is_needed = loop->control.requests.count;
    VECTOR_EACH (caller, &loop->listener->callers)
        is_needed |= ledger_now() < caller->since + QUIET_WAIT;
    if (loop->root_stop && !is_needed)
        relay_stop_with(loop->relay, root, loop->root_stop, loop->listener);
}

void loop_run(struct tree *tree, struct listener *listener, struct relay *relay, struct keeper *keeper,
              const struct steward *steward)
{
    struct loop loop = {
        .steward = steward, .tree = tree, .listener = listener, .relay = relay, .keeper = keeper
    };
    if (relay)
        standard_error_follow(&loop.standard_error);
    if (!tree->run.config->no_heap)
        gauges_start_stand_in();
    for (bool had_news = false, finish = false; !finish;) {
        await_events(&loop, choose_pause(&loop, had_news));
        /* The root may have been reaped just now, and its pid is then anybody's. */
        bool can_signal_root = !tree->root_has_ended && !tree->root_status_known;
        finish = relay && relay_pass_on(relay, can_signal_root ? tree->root_pid : 0) && tree->root_has_ended;
        gauges_set_busy(true);
        listener_serve(listener, tree, &loop.control);
        report_progress(&loop);
        had_news = tree_read(tree);
        control_advance(&loop.control, tree);
        sample_if_due(&loop);
        tree_forget_finished(tree);
        tree_collect_ended(tree);
        checkpoint_save_if_due(&tree->checkpoint, tree);
        gauges_set_busy(false);
        standard_error_look(&loop.standard_error, tree);
        if (relay && !tree->root_has_ended)
            stop_with_root(&loop);
        finish |= steward && steward->is_done(steward->context, &loop.control);
        if (tree_is_over(tree) && (!keeper || keeper->is_done)) {
            /* A child reports before its parent's ledger shows that it has. */
            listener_serve(listener, tree, &loop.control);
            finish |= tree_is_over(tree);
        }
    }
    gauges_stop_stand_in();
    standard_error_regain(&loop.standard_error);
    control_close(&loop.control);
    free(loop.events.items);
}
