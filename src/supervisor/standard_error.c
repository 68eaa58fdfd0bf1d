#include "supervisor/standard_error.h"

#include "base/scoped.h"
#include "ledger/message.h"
#include "supervisor/descriptors.h"
#include "supervisor/proc.h"

#include <fcntl.h>
#include <poll.h>

enum { LOOK_INTERVAL = 500 * 1000 * 1000, IDLE_CPU = LOOK_INTERVAL / 20, IDLE_LOOKS = 4 };

void standard_error_follow(struct standard_error *stream)
{
    *stream = (struct standard_error){ .way_back = -1, .next_look = LOOK_INTERVAL };
    stream->is_followed = fcntl(STDERR_FILENO, F_GETFD) == 0 && fstat(STDERR_FILENO, &stream->file) == 0 &&
                          (S_ISFIFO(stream->file.st_mode) || S_ISSOCK(stream->file.st_mode));
}

static bool leads_to(int pid, int number, const struct stat *file)
{
    SCOPED(drop_memory) char *path = xasprintf("/proc/%d/fd/%d", pid, number);
    struct stat status;
    return stat(path, &status) == 0 && status.st_dev == file->st_dev && status.st_ino == file->st_ino;
}

static bool may_hold(int pid, const struct stat *file)
{
    if (leads_to(pid, STDERR_FILENO, file))
        return true;
    SCOPED(drop_memory) char *process = xasprintf("%d", pid);
    SCOPED(drop_vector) struct number_list open = proc_list_descriptors(process);
    VECTOR_EACH (number, &open)
        if (leads_to(pid, *number, file))
            return true;
    /* The descriptors of a setuid program are hidden. */
    SCOPED(drop_memory) char *folder = xasprintf("/proc/%d/fd", pid);
    return access(folder, R_OK) != 0;
}

static bool is_idle_without_it(struct standard_error *stream, const struct tree *tree)
{
    uint64_t cpu = 0;
    VECTOR_EACH (process, &tree->processes) {
        clockid_t clock;
        struct timespec used;
        if (may_hold((*process)->pid, &stream->file))
            return false;
        if (clock_getcpuclockid((*process)->pid, &clock) == 0 && clock_gettime(clock, &used) == 0)
            cpu += (uint64_t)used.tv_sec * 1000000000U + (uint64_t)used.tv_nsec;
    }
    bool is_idle = cpu < stream->cpu + IDLE_CPU;
    stream->cpu = cpu;
    return is_idle;
}

void standard_error_look(struct standard_error *stream, const struct tree *tree)
{
    if (!stream->is_followed || stream->is_dropped || tree_now(tree) < stream->next_look)
        return;
    stream->next_look = tree_now(tree) + LOOK_INTERVAL;
    /* After the program has ended, it is memloupe itself that the caller waits for. */
    bool is_idle = !tree->root_has_ended && is_idle_without_it(stream, tree);
    stream->idle_looks = is_idle ? stream->idle_looks + 1 : 0;
    if (stream->idle_looks < IDLE_LOOKS)
        return;
    stream->way_back = open("/proc/self/fd/2", O_PATH | O_CLOEXEC);
    descriptors_blank(STDERR_FILENO);
    stream->is_dropped = true;
}

void standard_error_regain(struct standard_error *stream)
{
    if (!stream->is_dropped)
        return;
    SCOPED(drop_memory) char *path = xasprintf("/proc/self/fd/%d", stream->way_back);
    /* It must not block, since a reader that has seen the end may never read again. */
    SCOPED(close_descriptor) int pipe = open(path, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
    SCOPED(close_descriptor) int terminal = open("/dev/tty", O_WRONLY | O_NOCTTY | O_CLOEXEC);
    struct pollfd state = { .fd = pipe, .events = POLLOUT };
    bool has_reader = poll(&state, 1, 0) > 0 && !(state.revents & POLLERR);
    if (has_reader || terminal >= 0)
        dup2(has_reader ? pipe : terminal, STDERR_FILENO);
    close_descriptor(&stream->way_back);
}
