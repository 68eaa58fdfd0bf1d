#include "supervisor/limits/memory_meter.h"

#include "base/scoped.h"
#include "ledger/message.h"
#include "supervisor/limits/ledgers.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/kcmp.h>
#include <sys/syscall.h>

/* How many times as long as an exact count we wait for the next, far from the limit and near it. */
enum { IDLE_PER_COUNT = 20, HURRIED_IDLE_PER_COUNT = 1 };
enum { PROC_FILE_SIZE = 8192, EXEC_SLACK = 512 << 10, FEW_ROUNDS = 4 };

struct share {
    uint64_t program, own;
};

/* A main thread that has ended has no memory; the others have. */
static bool read_memory_file(const struct member *member, const char *name, char text[PROC_FILE_SIZE])
{
    if (member->state != 'Z')
        return read_proc_file(member->folder, name, text, PROC_FILE_SIZE);
    int folder =
        member->threads > 1 ? openat(member->folder, "task", O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    DIR *threads = folder < 0 ? NULL : fdopendir(folder);
    bool found = false;
    for (struct dirent *entry; threads && !found && (entry = readdir(threads));) {
        SCOPED(drop_memory) char *path = xasprintf("%s/%s", entry->d_name, name);
        long tid = strtol(entry->d_name, NULL, 10);
        found = tid && tid != member->pid && read_proc_file(dirfd(threads), path, text, PROC_FILE_SIZE);
    }
    if (threads)
        closedir(threads);
    return found;
}

static uint64_t size_labelled(const char *text, const char *label)
{
    return number_labelled(text, label, 10) << 10;
}

static struct share divide(uint64_t resident, uint64_t own)
{
    own = own < resident ? own : resident;
    return (struct share){ resident - own, own };
}

static void note_peak(struct memory_meter *meter, struct share share)
{
    if (share.program <= meter->peak)
        return;
    meter->peak = share.program;
    meter->own_at_peak = share.own;
}

/* As between vfork and exec, when the kernel reports the same memory for both. */
static bool borrows_memory(const struct members *members, const struct member *member)
{
    const struct member *parent = members_find(members, member->parent);
    if (!parent || member->has_executed)
        return false;
    long order = syscall(SYS_kcmp, member->pid, parent->pid, KCMP_VM, 0, 0);
    if (order >= 0)
        return order == 0;
    /* Containers forbid kcmp. A real copy has far fewer of its files' pages mapped. */
    char own[PROC_FILE_SIZE];
    char parents[PROC_FILE_SIZE];
    return !read_memory_file(member, "status", own) || !read_memory_file(parent, "status", parents) ||
           size_labelled(own, "\nRssFile:") == size_labelled(parents, "\nRssFile:");
}

/* A file's pages are shared with strangers too, and the verdict must not depend on those. So they count as in
 * the member that has most. */
static struct share count_exactly(const struct members *members)
{
    struct share total = { 0 };
    uint64_t files = 0;
    VECTOR_EACH (member, &members->list) {
        char text[PROC_FILE_SIZE];
        if (borrows_memory(members, member) || !read_memory_file(member, "status", text))
            continue;
        uint64_t own_files = size_labelled(text, "\nRssFile:");
        uint64_t whole = size_labelled(text, "\nRssAnon:") + size_labelled(text, "\nRssShmem:");
        /* gVisor, and Linux before 4.5, give only the total. */
        if (!strstr(text, "\nRssAnon:"))
            whole = size_labelled(text, "\nVmRSS:");
        uint64_t part = whole; /* A process that is not dumpable hides what it shares. */
        if (read_memory_file(member, "smaps_rollup", text))
            part = strstr(text, "\nPss_Anon:")
                       ? size_labelled(text, "\nPss_Anon:") + size_labelled(text, "\nPss_Shmem:")
                       : size_labelled(text, "\nPss:");
        else if (!member->has_executed)
            continue;
        if (!whole || member_is_scanning(member) || member_is_ending(member))
            continue;
        struct share share =
            divide(part, (uint64_t)((double)member_own_memory(member) * (double)part / (double)whole));
        total.program += share.program;
        total.own += share.own;
        files = own_files > files ? own_files : files;
    }
    total.program += files;
    return total;
}

static void count_if_due(struct memory_meter *meter, const struct members *members, uint64_t limit)
{
    uint64_t begun = ledger_now();
    bool may_be_over = limit && meter->counted + meter->at_most > limit + meter->at_most_when_counted;
    if (begun <
        meter->counted_at + meter->count_duration * (may_be_over ? HURRIED_IDLE_PER_COUNT : IDLE_PER_COUNT))
        return;
    uint64_t cpu_before = ledger_clock(CLOCK_THREAD_CPUTIME_ID);
    struct share share = count_exactly(members);
    /* If a sharer ends during a count, the shares of those read later are too large. */
    if (share.program > meter->peak) {
        struct share again = count_exactly(members);
        share = again.program < share.program ? again : share;
    }
    note_peak(meter, share);
    meter->counted = share.program;
    meter->at_most_when_counted = meter->at_most;
    meter->counted_at = ledger_now();
    meter->count_duration = ledger_clock(CLOCK_THREAD_CPUTIME_ID) - cpu_before;
}

void memory_meter_update(struct memory_meter *meter, const struct members *members, uint64_t limit)
{
    note_peak(meter, (struct share){ members->ledgers_peak, members->ledgers_own_memory });
    /* The kernel's figure has the scan's memory in it, and is never less than the size before exec. That is
     * still the best for a program that we have hardly seen. */
    bool is_programs = members->ended_peak > meter->before_exec + EXEC_SLACK;
    if (!members->has_had_ledger && (is_programs || meter->rounds < FEW_ROUNDS))
        note_peak(meter, (struct share){ .program = members->ended_peak });
    meter->rounds++;

    size_t counted = 0;
    meter->at_most = 0;
    VECTOR_EACH (member, &members->list) {
        char text[PROC_FILE_SIZE];
        /* A forked child has its parent's tables, and no ledger yet to say so. */
        bool is_unknown = !member->has_executed && !member->ledger;
        if ((member->pid == members->root && !member->has_executed) ||
            !read_memory_file(member, "status", text) || member_is_scanning(member) ||
            member_is_ending(member))
            continue;
        uint64_t own = member_own_memory(member);
        bool has_scanned = member_scan_time(member);
        if (!is_unknown || !members->has_had_ledger)
            note_peak(meter,
                      divide(size_labelled(text, has_scanned || !strstr(text, "\nVmHWM:") ? "\nVmRSS:"
                                                                                          : "\nVmHWM:"),
                             own));
        meter->at_most += divide(size_labelled(text, "\nVmRSS:"), own).program;
        counted++;
    }
    if (counted > 1 && meter->at_most > meter->peak)
        count_if_due(meter, members, limit);
}
