#include "runtime/core/tasks.h"

#include "freestanding/kernel.h"
#include "freestanding/text.h"
#include "ledger/ledger.h"
#include "runtime/core/lock.h"
#include "runtime/core/procfs.h"
#include "runtime/core/spare_descriptors.h"

#include <sys/stat.h>

static struct list foreign_threads;

static void read_status_line(const char *line, void *context)
{
    struct task_status *status = context;
    if (text_starts_with(line, "State:\tZ") || text_starts_with(line, "Name:\tiou-")) {
        status->runs_no_code = true;
    } else if (text_starts_with(line, "SigBlk:\t")) {
        line += strlen("SigBlk:\t");
        status->blocks_signal = text_take_number(&line, 16) & signal_bit(LEDGER_CONTROL_SIGNAL);
    }
}

struct task_status task_status_of(int tid)
{
    char path[48];
    text_put(text_put_number(text_put(path, "/proc/self/task/"), (uint64_t)tid, 10), "/status");
    struct task_status status = { 0 };
    procfs_each_line(path, read_status_line, &status);
    return status;
}

static void note_thread(int tid, int folder, void *unused)
{
    (void)folder, (void)unused;
    if (tid != kernel_tid())
        list_push(&foreign_threads, &(uintptr_t){ (uintptr_t)tid }, sizeof(uintptr_t));
}

static int list_threads(void *unused)
{
    return procfs_each_number("/proc/self/task", note_thread, unused) != EMFILE;
}

void emulator_find_threads(void)
{
    enum { LINKS_WITH_ONE_THREAD = 3 };
    struct stat status;
    foreign_threads = (struct list){ 0 };
    if (syscall(SYS_newfstatat, AT_FDCWD, "/proc/self/task", &status, 0) == 0 &&
        status.st_nlink > LINKS_WITH_ONE_THREAD && !list_threads(NULL))
        spare_descriptors_call(list_threads, NULL);
}

const struct list *emulator_threads(void)
{
    return &foreign_threads;
}

bool emulator_is_present(void)
{
    return foreign_threads.count;
}
