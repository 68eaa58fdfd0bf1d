#include "supervisor/image/lifetime.h"

#include "launch/inspect.h"
#include "ledger/message.h"
#include "recording/writer.h"
#include "supervisor/image/client_requests.h"
#include "supervisor/image/misuse.h"

#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static void report_start(struct run *run, const struct process_record *record)
{
    const struct supervisor_callbacks *callbacks = &run->config->callbacks;
    RECORDING_ADD(run->recording, record);
    if (callbacks->started)
        callbacks->started(callbacks->context, record->id);
}

static int report_end(struct run *run, uint32_t process)
{
    const struct supervisor_callbacks *callbacks = &run->config->callbacks;
    return callbacks->ended ? callbacks->ended(callbacks->context, process) : -1;
}

/* A parent that was left out stands for its own parent. */
static uint32_t recorded_id(const struct process_image *image)
{
    return image->is_finished && !image->is_recorded ? image->record.parent : image->record.id;
}

static void inherit_program(struct process_image *image, const struct process_image *parent)
{
    image->record.program = parent->record.program;
    image->record.arguments = parent->record.arguments;
    image->record.arguments_size = parent->record.arguments_size;
    image->record.allocator = parent->record.allocator;
    image->is_injected = parent->is_injected;
    image->defines_malloc = parent->defines_malloc;
    image->has_malloc_site = parent->has_malloc_site;
}

void lifetime_begin(struct process_image *image, struct process_image *parent)
{
    if (parent) {
        image->record.parent = recorded_id(parent);
        parent->is_parent |= !parent->is_finished;
    }
    if (parent && image->record.forked) {
        image->forked_from = parent;
        parent->has_children = true;
    }
    image_read(image, false);
    if (image->forked_from)
        inherit_program(image, image->forked_from);
    if (!image->record.forked || image->run->config->valgrind_mode) {
        image->is_recorded = true;
        report_start(image->run, &image->record);
    }
}

static void give_answer(struct process_image *image, uint32_t question, int answer)
{
    struct ledger_header *header = image->view.header;
    header->answer = answer;
    header->answers = question;
    syscall(SYS_futex, &header->answers, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

void lifetime_answer(struct process_image *image, uint32_t question)
{
    if (image->view.header->answers == question)
        return;
    image->is_recorded = true;
    RECORDING_ADD(image->run->recording, &image->record);
    give_answer(image, question, client_requests_answer(image, misuse_tell(image)));
}

static void set_ending(struct process_record *record, enum process_ending ending, const int *wait_status,
                       uint64_t now)
{
    record->ended = now;
    record->ending = !wait_status ? ending : WIFSIGNALED(*wait_status) ? ENDING_SIGNAL : ENDING_EXIT;
    if (wait_status)
        record->status = WIFSIGNALED(*wait_status) ? WTERMSIG(*wait_status) : WEXITSTATUS(*wait_status);
}

/* In Valgrind mode a forked child counts the bad calls that its ancestors had made, and they may still run.
 */
static void write_inherited_bad_calls(const struct process_image *image, uint64_t now)
{
    for (struct process_image *ancestor = image->forked_from; ancestor; ancestor = ancestor->forked_from) {
        if (ancestor->is_finished || ancestor->bad_calls_written == ancestor->bad_calls.count)
            continue;
        ancestor->record.ended = now;
        image_write(ancestor);
    }
}

void lifetime_end(struct process_image *image, enum process_ending ending, const int *wait_status,
                  uint64_t now)
{
    const struct ledger_header *header = image->view.header;
    struct process_record *record = &image->record;
    if (ending != ENDING_EXEC && header->state != LEDGER_RUNNING && !image->view.damaged) {
        ending = header->fatal_signal ? ENDING_SIGNAL : ENDING_EXIT;
        record->status = header->fatal_signal ? header->fatal_signal : header->exit_status;
    }
    uint64_t ended = run_time(image->run, header->ended);
    set_ending(record, ending, wait_status, ended > record->started && ended < now ? ended : now);
    image->has_children |= header->forks_begun != 0;
    image->is_finished = true;
    /* The moment between a fork and an exec is not worth a row. */
    if (!image->is_recorded && ending == ENDING_EXEC && !image->lanes.count && !image->has_children &&
        !image->is_parent)
        return;
    if (image->run->config->valgrind_mode)
        write_inherited_bad_calls(image, now);
    image_write(image);
    int verdict = report_end(image->run, record->id);
    /* The process has asked its last question, or is about to. */
    give_answer(image, header->answers + 1, verdict);
}

static void add_obstacle_notice(struct run *run, uint32_t process, const struct announcement *program)
{
    static const struct {
        enum notice_kind kind;
        const char *detail;
    } notices[OBSTACLE_COUNT] = {
        [OBSTACLE_NONE] = { NOTICE_NOT_FOLLOWED, NULL },
        [OBSTACLE_NO_RUNTIME] = { NOTICE_NOT_FOLLOWED, NULL },
        [OBSTACLE_STATIC] = { NOTICE_STATIC, NULL },
        [OBSTACLE_SETUID] = { NOTICE_SETUID, NULL },
        [OBSTACLE_FOREIGN] = { NOTICE_FOREIGN, NULL },
        [OBSTACLE_OTHER_LIBC] = { NOTICE_OTHER_LIBC, NULL },
        [OBSTACLE_ADDRESS_SANITIZER] = { NOTICE_SANITIZER, "AddressSanitizer" },
        [OBSTACLE_HWADDRESS_SANITIZER] = { NOTICE_SANITIZER, "HWAddressSanitizer" },
        [OBSTACLE_THREAD_SANITIZER] = { NOTICE_SANITIZER, "ThreadSanitizer" },
        [OBSTACLE_MEMORY_SANITIZER] = { NOTICE_SANITIZER, "MemorySanitizer" },
        [OBSTACLE_LEAK_SANITIZER] = { NOTICE_SANITIZER, "LeakSanitizer" },
    };
    const char *detail = notices[program->obstacle].detail;
    if (program->cause)
        RECORDING_ADD(run->recording,
                      &(struct notice_record){ process, NOTICE_NOT_INJECTED, program->cause });
    if (program->obstacle != OBSTACLE_UNWANTED && program->obstacle != OBSTACLE_ONLY_LISTED)
        RECORDING_ADD(run->recording, &(struct notice_record){ process, notices[program->obstacle].kind,
                                                               detail ? detail : program->path });
}

void lifetime_note_untracked_child(struct process_image *parent, const struct announcement *program)
{
    parent->is_parent = true;
    add_obstacle_notice(parent->run, parent->record.id, program);
}

void lifetime_record_untracked(struct run *run, uint32_t id, const struct process_image *parent,
                               const struct announcement *program, enum process_ending ending,
                               const int *wait_status, uint64_t now)
{
    struct process_record record = { .id = id,
                                     .parent = parent ? recorded_id(parent) : 0,
                                     .pid = program->pid,
                                     .program = program->path,
                                     .arguments = program->path,
                                     .arguments_size = strlen(program->path) + 1,
                                     .started = program->time };
    set_ending(&record, ending, wait_status, now);
    /* A child that the program killed before it could report has hidden nothing. */
    if (program->obstacle != OBSTACLE_NONE || record.ending != ENDING_SIGNAL || !parent)
        add_obstacle_notice(run, id, program);
    report_start(run, &record);
    report_end(run, id);
}
