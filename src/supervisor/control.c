#include "supervisor/control.h"

#include "base/error.h"
#include "base/scoped.h"
#include "freestanding/time_units.h"
#include "launch/channel.h"
#include "ledger/message.h"
#include "recording/reader.h"
#include "supervisor/image/periods.h"
#include "supervisor/proc.h"

#include <errno.h>
#include <sys/mman.h>

static const uint64_t patience = 10000000000;

/* An empty cause is success. */
static void conclude(int channel, const char *cause)
{
    struct scan_reply reply = { 0 };
    snprintf(reply.failure, sizeof reply.failure, "%s", cause);
    if (channel >= 0)
        channel_send(channel, &reply, sizeof reply, NULL, 0);
    close_descriptor(&channel);
}

static void pass_order_on(struct process_image *image, int channel, const struct message *message)
{
    if (message->action > ACTION_RESUME ||
        (message->action != ACTION_MARK && image->run->config->valgrind_mode)) {
        conclude(channel, "in Valgrind mode, the figures are those of the whole run");
        return;
    }
    periods_give_order(image, message->action, message->phase);
    conclude(channel, "");
}

static void send_frame(struct control *control, struct process_image *image, int channel, uint64_t line)
{
    SCOPED(close_descriptor) int file = memfd_create("memloupe-frame", MFD_CLOEXEC);
    int failure = file < 0 ? errno : watched_write_frame(&control->watched, image, line, file);
    if (failure) {
        conclude(channel, strerror(failure));
        return;
    }
    channel_send(channel, &(struct scan_reply){ 0 }, sizeof(struct scan_reply), &file, 1);
    close(channel);
}

static void request_scan(struct control *control, const struct tree *tree, const struct tree_process *process,
                         int channel)
{
    struct process_image *image = process->image;
    VECTOR_PUSH(&control->requests, (struct scan_request){ .channel = channel,
                                                           .pid = process->pid,
                                                           .image = image,
                                                           .number = ++image->view.header->scans_requested,
                                                           .scan_before = image->latest_scan,
                                                           .deadline = tree_now(tree) + patience });
}

void control_request_last_scan(struct control *control, struct tree *tree, const struct tree_process *process)
{
    if (!process->image->view.header->tracking_trouble && !tree->run.config->sample_interval)
        request_scan(control, tree, process, -1);
}

static bool is_recorded(const struct tree_process *process)
{
    return process && process->image && !process->image->is_finished;
}

/* After "memloupe run ... &", the shell's $! is the supervisor. It stands for the program or, once that has
 * become a daemon, for the only process that is left. */
static const struct tree_process *find_addressee(const struct tree *tree, int pid)
{
    if (pid != getpid())
        return tree_find_process(tree, pid);
    const struct tree_process *root = tree_find_process(tree, tree->root_pid);
    return !root && tree->processes.count == 1 ? *tree->processes.items : root;
}

static void refuse_with_list(const struct tree *tree, int channel, int pid)
{
    enum { MOST_NAMED = 8, LONGEST_NAME = 20 };
    SCOPED(drop_text) struct text cause = { 0 };
    text_add(&cause, pid == getpid() && tree->root_has_ended ? "the program that it started has ended"
                                                             : "it is not being recorded");
    size_t count = 0;
    VECTOR_EACH (process, &tree->processes)
        if (is_recorded(*process) && ++count <= MOST_NAMED)
            text_format(&cause, "%s%d (%.*s)",
                        count > 1 ? ", " : "; give the pid of one that is running: ", (*process)->pid,
                        LONGEST_NAME, process_name(&(*process)->image->record).text);
    if (count > MOST_NAMED)
        text_format(&cause, " and %zu more", count - MOST_NAMED);
    conclude(channel, cause.bytes);
}

void control_add_request(struct control *control, struct tree *tree, int channel,
                         const struct message *message)
{
    const struct tree_process *process = find_addressee(tree, message->pid);
    if (!is_recorded(process)) {
        refuse_with_list(tree, channel, message->pid);
        return;
    }
    struct process_image *image = process->image;
    if (image->view.header->tracking_trouble) {
        conclude(channel, trouble_text(image->view.header->tracking_trouble));
        return;
    }
    if (message->type == MESSAGE_WATCH) {
        if (image_hides_heap(image))
            conclude(channel, "its allocator is not one that memloupe sees");
        else
            send_frame(control, image, channel, message->line);
        return;
    }
    if (message->type == MESSAGE_ORDER) {
        pass_order_on(image, channel, message);
        return;
    }
    request_scan(control, tree, process, channel);
}

static void send_recording(const struct scan_request *request, struct tree *tree)
{
    struct process_image *image = request->image;
    tree_write_running(tree);
    SCOPED(close_descriptor) int file = memfd_create("memloupe-snapshot", MFD_CLOEXEC);
    struct error *error = file < 0 ? error_errno(errno, "cannot copy the recording")
                                   : recording_write(tree->run.recording, file);
    if (error) {
        conclude(request->channel, error_message(error));
        error_free(error);
        return;
    }
    lseek(file, 0, SEEK_SET);
    channel_send(request->channel, &(struct scan_reply){ .scan = image->latest_scan },
                 sizeof(struct scan_reply), &file, 1);
    close(request->channel);
}

static void deliver(const struct scan_request *request, struct tree *tree)
{
    struct process_image *image = request->image;
    const struct ledger_header *header = image->view.header;
    uint32_t trouble = header->tracking_trouble ? header->tracking_trouble : header->scan_trouble;
    image_read(image, false);
    if (request->channel < 0)
        image->record.scan = image->latest_scan == request->scan_before ? 0 : image->latest_scan;
    else if (image->latest_scan != request->scan_before || image->record.sample_interval)
        send_recording(request, tree);
    else
        conclude(request->channel,
                 trouble ? trouble_text(trouble) : "its allocator is not one that memloupe sees");
}

/* The thread that takes the signal declines if it is inside a hook, so it is sent again and again. Without
 * our handler, as after an exec, it would kill the process. */
static void nudge(const struct tree_process *process)
{
    if (process->expected.path || !proc_handles_control_signal(process->pid, process->image->view.header))
        return;
    proc_send_control_signal(process->pid, process->image->is_injected);
}

static bool has_reached(uint32_t count, uint32_t number)
{
    return (int32_t)(count - number) >= 0;
}

/* Returns whether the request is done with. */
static bool advance(const struct scan_request *request, struct tree *tree)
{
    const struct ledger_header *header = request->image->view.header;
    if (request->image->is_finished) {
        conclude(request->channel, "it ended first");
    } else if (has_reached(header->scans_finished, request->number)) {
        deliver(request, tree);
    } else if (has_reached(header->scans_begun, request->number)) {
        return false;
    } else if (tree_now(tree) > request->deadline) {
        conclude(request->channel, "it did not respond; it may be stopped, or under a debugger");
    } else {
        nudge(tree_find_process(tree, request->pid));
        return false;
    }
    return true;
}

void control_advance(struct control *control, struct tree *tree)
{
    watched_forget_idle(&control->watched);
    for (size_t i = control->requests.count; i--;)
        if (advance(&control->requests.items[i], tree))
            control->requests.items[i] = control->requests.items[--control->requests.count];
}

void control_close(struct control *control)
{
    VECTOR_EACH (request, &control->requests)
        conclude(request->channel, "the run ended first");
    free(control->requests.items);
    watched_forget_all(&control->watched);
}

/* After "memloupe run ... &", $! is at first a copy of the shell, and then a memloupe with no ledger. */
static int await_supervisor(int pid, uint64_t *address)
{
    enum { TIME_TO_EXEC = 250 * MILLISECOND, PAUSE = 5 * MILLISECOND };
    const uint64_t time_to_start = (uint64_t)3000 * MILLISECOND;
    for (uint64_t begun = ledger_now();; nanosleep(&(struct timespec){ .tv_nsec = PAUSE }, NULL)) {
        bool may_come = proc_age(pid) < TIME_TO_EXEC || proc_is_memloupe(pid);
        int failure = proc_find_supervisor(pid, address);
        if (failure != ENOENT || !may_come || ledger_now() > begun + time_to_start)
            return failure;
    }
}

struct error *control_find_supervisor(int pid, uint64_t *address)
{
    int failure = await_supervisor(pid, address);
    if (failure == ENOENT)
        return error_new(
            "process %d is not being recorded; start it with memloupe run, and give the program's pid", pid);
    return failure ? error_errno(failure, "cannot reach process %d", pid) : NULL;
}

static struct error *no_answer(int pid)
{
    return error_new("the memloupe that records process %d did not answer; it may be another user's", pid);
}

struct error *control_send(uint64_t address, const struct message *message, int *channel)
{
    *channel = channel_connect(address);
    if (*channel < 0)
        return error_errno(errno, "cannot reach the memloupe that was recording process %d", message->pid);
    channel_pass_identity(*channel);
    if (channel_send(*channel, message, sizeof *message, NULL, 0))
        return NULL;
    close(*channel);
    *channel = -1;
    return no_answer(message->pid);
}

struct error *control_receive(int channel, const char *verb, int pid, struct scan_reply *reply,
                              int *descriptor)
{
    int descriptors[CHANNEL_DESCRIPTOR_LIMIT];
    if (!channel_receive(channel, reply, sizeof *reply, descriptors, NULL))
        return no_answer(pid);
    *descriptor = descriptors[0];
    if (!*reply->failure)
        return NULL;
    return error_new("cannot %s process %d: %.*s", verb, pid, (int)sizeof reply->failure, reply->failure);
}

static struct error *ask_supervisor(const struct message *message, struct scan_reply *reply, int *descriptor)
{
    uint64_t address = 0;
    SCOPED(close_descriptor) int channel = -1;
    struct error *error = control_find_supervisor(message->pid, &address);
    if (!error)
        error = control_send(address, message, &channel);
    const char *verb = message->type == MESSAGE_SCAN ? "scan" : "control";
    return error ? error : control_receive(channel, verb, message->pid, reply, descriptor);
}

struct error *supervisor_request_scan(int pid, int *recording_descriptor, uint32_t *scan)
{
    struct scan_reply reply = { 0 };
    struct error *error =
        ask_supervisor(&(struct message){ .type = MESSAGE_SCAN, .pid = pid }, &reply, recording_descriptor);
    *scan = reply.scan;
    return error;
}

struct error *supervisor_give_order(int pid, enum mark_action action, const char *phase)
{
    _Static_assert(LONGEST_PHASE == LEDGER_PHASE_SIZE - 1, "the limit is the ledger's");
    static const enum ledger_action actions[] = { [MARK_PHASE] = ACTION_MARK,
                                                  [MARK_RESET] = ACTION_RESET,
                                                  [MARK_PAUSE] = ACTION_PAUSE,
                                                  [MARK_RESUME] = ACTION_RESUME };
    struct message message = { .type = MESSAGE_ORDER, .pid = pid, .action = actions[action] };
    snprintf(message.phase, sizeof message.phase, "%s", phase ? phase : "");
    SCOPED(close_descriptor) int descriptor = -1;
    return ask_supervisor(&message, &(struct scan_reply){ 0 }, &descriptor);
}
