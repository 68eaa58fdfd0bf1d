#include "runtime/modes/descriptors.h"

#include "freestanding/kernel.h"
#include "freestanding/text.h"
#include "runtime/core/ledger_writer.h"
#include "runtime/core/procfs.h"
#include "runtime/heap/sites.h"

#include <limits.h>
#include <sys/stat.h>

enum { REMEMBERED = 1 << 14 };

/* libc closes descriptors unseen, so an origin holds only while the number still means the same file. */
static struct opening {
    uint64_t file;
    uint32_t context; /* 0 if it was inherited. */
} openings[REMEMBERED];

static uint64_t identify(int number)
{
    struct stat status;
    return syscall(SYS_fstat, number, &status) == 0 ? hash_mix(hash_mix(1, status.st_dev), status.st_ino) : 0;
}

static void note_inherited(int number, int folder, void *unused)
{
    (void)unused;
    if (number != folder && number < REMEMBERED)
        openings[number] = (struct opening){ identify(number), 0 };
}

void descriptors_note_inherited(void)
{
    procfs_each_number("/proc/self/fd", note_inherited, NULL);
}

void descriptors_note_opened(struct call call, enum ledger_function function, int number)
{
    KEEP_ERRNO;
    struct lane *lane = number >= 0 && number < REMEMBERED && runtime_owns_ledger() ? lane_enter(call) : NULL;
    if (lane) {
        openings[number] =
            (struct opening){ identify(number), slot_context(site_of_call(lane, call, function).label) };
        lane_leave(lane);
    }
}

static void log_open(int number, int folder, void *unused)
{
    (void)unused;
    char link[48];
    char target[PATH_MAX];
    text_put_number(text_put(link, "/proc/thread-self/fd/"), (uint64_t)number, 10);
    if (number == folder || kernel_read_link(link, target, sizeof target) < 0)
        return;
    struct ledger_descriptor *record = ledger_begin(sizeof *record + strlen(target) + 1);
    if (!record)
        return;
    record->number = number;
    if (number < REMEMBERED && openings[number].file == identify(number)) {
        record->opened_by = openings[number].context;
        record->inherited = !record->opened_by;
    }
    text_put(record->target, target);
    ledger_commit(record, RECORD_DESCRIPTOR);
}

void descriptors_log_open(void)
{
    procfs_each_number("/proc/thread-self/fd", log_open, NULL);
}
