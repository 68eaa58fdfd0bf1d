#include "supervisor/limits/members.h"

#include "base/error.h"
#include "base/files.h"
#include "base/scoped.h"
#include "freestanding/time_units.h"
#include "ledger/message.h"
#include "supervisor/limits/ledgers.h"
#include "supervisor/proc.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#ifndef SYS_pidfd_send_signal
#define SYS_pidfd_send_signal 424
#endif

#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif

/* As proc(5) numbers them. */
enum {
    STAT_PARENT = 4,
    STAT_FLAGS = 9,
    STAT_CHILDREN_USER = 16,
    STAT_CHILDREN_SYSTEM = 17,
    STAT_THREADS = 20,
    STAT_STACK_START = 28,
};
enum { FLAG_FORKED_WITHOUT_EXEC = 0x40, DEEPEST_ANCESTRY = 64 };
enum { PIDFD_OF_THREAD = O_EXCL }; /* From Linux 6.9. */
/* The kernel's kinds of CPU clock. libc offers only the second. */
enum { CLOCK_BY_TICKS = 0, CLOCK_BY_SCHEDULER = 2 };

struct pid_list {
    int *items;
    size_t count, capacity;
};

bool read_proc_file(int folder, const char *name, char *text, size_t size)
{
    SCOPED(close_descriptor) int file = openat(folder, name, O_RDONLY | O_CLOEXEC);
    ssize_t length = file < 0 ? -1 : read(file, text, size - 1);
    text[length < 0 ? 0 : length] = '\0';
    return length > 0;
}

uint64_t number_labelled(const char *text, const char *label, int base)
{
    const char *found = strstr(text, label);
    return found ? strtoull(found + strlen(label), NULL, base) : 0;
}

static bool read_clock(int pid, unsigned kind, uint64_t *time)
{
    struct timespec value;
    if (clock_gettime((clockid_t)(~(unsigned)pid << 3 | kind), &value) != 0)
        return false;
    *time = (uint64_t)value.tv_sec * SECOND + (uint64_t)value.tv_nsec;
    return true;
}

/* False if it is gone. */
static bool read_member(struct member *member)
{
    /* The clocks go by number. If the folder can be read afterwards, the number was still this process's. */
    struct cpu_time cpu;
    char text[1024];
    if (!read_clock(member->pid, CLOCK_BY_SCHEDULER, &cpu.precise) ||
        !read_clock(member->pid, CLOCK_BY_TICKS, &cpu.ticks) ||
        !read_proc_file(member->folder, "stat", text, sizeof text))
        return false;
    /* The name before it can hold anything. */
    char *next = strrchr(text, ')');
    /* In the state X its time has been added to its parent's already. */
    if (!next || strlen(next) < strlen(") S") || next[2] == 'X')
        return false;
    member->state = next[2];
    next += strlen(") S");
    uint64_t fields[STAT_STACK_START + 1];
    for (size_t i = STAT_PARENT; i < COUNT_OF(fields); i++)
        fields[i] = strtoull(next, &next, 10);
    member->parent = (int)fields[STAT_PARENT];
    member->threads = fields[STAT_THREADS];
    member->has_executed = !(fields[STAT_FLAGS] & FLAG_FORKED_WITHOUT_EXEC);
    member->stack_start = fields[STAT_STACK_START];
    member->children_cpu = (fields[STAT_CHILDREN_USER] + fields[STAT_CHILDREN_SYSTEM]) *
                           (SECOND / (uint64_t)sysconf(_SC_CLK_TCK));
    if (cpu.precise != member->cpu.precise)
        member->cpu_moved_at = ledger_now();
    member->cpu = cpu;
    return true;
}

struct member *members_find(const struct members *members, int pid)
{
    uint64_t position = map_get(&members->positions, (uint64_t)pid);
    return position ? &members->list.items[position - 1] : NULL;
}

static bool open_member(int pid, struct member *member)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d", pid);
    *member = (struct member){ .pid = pid, .folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) };
    if (member->folder >= 0 && read_member(member))
        return true;
    close_descriptor(&member->folder);
    return false;
}

/* A parent that is still there after the child has named it is the one that was meant. */
static bool is_descendant(const struct members *members, const struct member *candidate)
{
    const struct member *parent = members_find(members, candidate->parent);
    return candidate->parent == getpid() || (parent && faccessat(parent->folder, "stat", F_OK, 0) == 0);
}

static struct member *admit(struct members *members, int pid, unsigned generations)
{
    struct member member;
    bool is_excluded = pid <= 1 || pid == getpid() || (pid == members->root && members->root_has_ended);
    if (members_find(members, pid) || is_excluded || !open_member(pid, &member))
        return members_find(members, pid);
    if (generations && !is_descendant(members, &member))
        admit(members, member.parent, generations - 1);
    member.will_be_adopted = members->adopts_orphans;
    bool is_stray = !members->adopts_orphans && generations == DEEPEST_ANCESTRY;
    /* Read again, since its parent may have ended meanwhile. */
    if (!is_stray && !is_descendant(members, &member) &&
        !(read_member(&member) && is_descendant(members, &member))) {
        close(member.folder);
        return NULL;
    }
    VECTOR_PUSH(&members->list, member);
    *map_slot(&members->positions, (uint64_t)pid) = members->list.count;
    members->ever_seen++;
    members->changes++;
    return members_find(members, pid);
}

struct member *members_admit(struct members *members, int pid)
{
    return admit(members, pid, DEEPEST_ANCESTRY);
}

static void add_numbered_entries(int folder, const char *name, struct pid_list *numbers)
{
    int descriptor = openat(folder, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *entries = descriptor < 0 ? NULL : fdopendir(descriptor);
    for (struct dirent *entry; entries && (entry = readdir(entries));)
        if (*entry->d_name >= '1' && *entry->d_name <= '9')
            VECTOR_PUSH(numbers, (int)strtol(entry->d_name, NULL, 10));
    if (entries)
        closedir(entries);
}

/* False if the file is missing. */
static bool add_listed(int folder, const char *name, struct pid_list *pids)
{
    SCOPED(close_descriptor) int file = openat(folder, name, O_RDONLY | O_CLOEXEC);
    SCOPED(drop_memory) char *text = NULL;
    if (file < 0)
        return false;
    error_free(file_read_text(file, &text));
    char *next = text;
    for (long pid; next && (pid = strtol(next, &next, 10)) > 0;)
        VECTOR_PUSH(pids, (int)pid);
    return true;
}

static void add_children(const struct member *member, struct pid_list *pids)
{
    SCOPED(drop_vector) struct pid_list threads = { 0 };
    if (member->threads > 1)
        add_numbered_entries(member->folder, "task", &threads);
    else
        VECTOR_PUSH(&threads, member->pid);
    VECTOR_EACH (tid, &threads) {
        char name[48];
        snprintf(name, sizeof name, "task/%d/children", *tid);
        add_listed(member->folder, name, pids);
    }
}

/* Without CONFIG_PROC_CHILDREN this gives every process, and false. */
static bool list_own_children(struct pid_list *pids)
{
    if (add_listed(AT_FDCWD, "/proc/thread-self/children", pids))
        return true;
    add_numbered_entries(AT_FDCWD, "/proc", pids);
    return false;
}

void members_discover(struct members *members)
{
    SCOPED(drop_vector) struct pid_list pids = { 0 };
    bool has_lists = list_own_children(&pids);
    for (size_t searched = 0;; searched++) {
        VECTOR_EACH (pid, &pids)
            admit(members, *pid, 0);
        if (!has_lists || searched == members->list.count)
            return;
        pids.count = 0;
        add_children(&members->list.items[searched], &pids);
    }
}

/* Forgets those whose folder has been closed. */
static void close_ranks(struct members *members)
{
    size_t kept = 0;
    map_clear(&members->positions);
    VECTOR_EACH (member, &members->list) {
        if (member->folder < 0)
            continue;
        members->list.items[kept++] = *member;
        *map_slot(&members->positions, (uint64_t)member->pid) = kept;
    }
    members->list.count = kept;
}

static void dismiss(struct members *members, struct member *member)
{
    ledgers_release(members, member);
    members->departed.precise += member->cpu.precise;
    members->departed.ticks += member->cpu.ticks;
    members->changes++;
    close(member->folder);
    member->folder = -1;
}

void members_read(struct members *members)
{
    uint32_t changes = members->changes;
    VECTOR_EACH (member, &members->list) {
        if (!read_member(member))
            dismiss(members, member);
        else if (!member->ledger_stack_start)
            member->ledger_stack_start = member->stack_start;
        else if (member->stack_start && member->stack_start != member->ledger_stack_start)
            ledgers_release(members, member); /* It has become another program. */
    }
    if (members->changes != changes)
        close_ranks(members);
}

static uint64_t nanoseconds_of(struct timeval time)
{
    return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_usec * 1000;
}

/* Unlike libc's, the kernel's waitid gives the usage, and without reaping. */
static bool has_ended(int pid, siginfo_t *info, struct rusage *usage)
{
    info->si_pid = 0;
    return syscall(SYS_waitid, P_PID, pid, info, WEXITED | WNOHANG | WNOWAIT | __WALL, usage) == 0 &&
           info->si_pid;
}

static void collect(struct members *members, int pid)
{
    siginfo_t info;
    struct rusage usage;
    if ((pid == members->root && members->root_has_ended) || !has_ended(pid, &info, &usage))
        return;
    uint64_t total = nanoseconds_of(usage.ru_utime) + nanoseconds_of(usage.ru_stime);
    if ((uint64_t)usage.ru_maxrss << 10 > members->ended_peak)
        members->ended_peak = (uint64_t)usage.ru_maxrss << 10;
    struct member *member = admit(members, pid, 0);
    if (member)
        read_member(member);
    if (pid == members->root) {
        members->root_has_ended = true;
        members->root_status = info.si_code == CLD_EXITED
                                   ? W_EXITCODE(info.si_status, 0)
                                   : info.si_status | (info.si_code == CLD_DUMPED ? WCOREFLAG : 0);
    } else {
        waitpid(pid, NULL, __WALL);
    }
    members->reaped_cpu += total;
    if (member) {
        dismiss(members, member);
        close_ranks(members);
    }
}

bool members_reap(struct members *members)
{
    /* A process's children are ours before it can be collected, so the list is complete after the root. */
    collect(members, members->root);
    SCOPED(drop_vector) struct pid_list pids = { 0 };
    for (bool has_collected = true; has_collected;) {
        pids.count = 0;
        list_own_children(&pids);
        uint32_t changes = members->changes;
        bool has_child = !members->root_has_ended;
        VECTOR_EACH (pid, &pids) {
            has_child |= *pid != members->root && waitid(P_PID, (id_t)*pid, &(siginfo_t){ 0 },
                                                         WEXITED | WNOHANG | WNOWAIT | __WALL) == 0;
            collect(members, *pid);
        }
        VECTOR_EACH (member, &members->list)
            has_child |= !member->will_be_adopted && member_is_alive(member);
        if (!has_child)
            return true;
        /* Once more only if that may have been the last, so that a stream of them cannot hold us here. */
        has_collected = members->changes != changes && !members->list.count;
    }
    return false;
}

bool member_signal(const struct member *member, int number, siginfo_t *info)
{
    if (syscall(SYS_pidfd_send_signal, member->folder, number, info, 0) == 0)
        return true;
    /* Before Linux 5.1 only our own children's numbers are safe. The others become ours as those die.
     * Where they do not, a last look must do. */
    struct member now = *member;
    if (errno == ESRCH || (member->parent != getpid() && (member->will_be_adopted || !read_member(&now))))
        return false;
    return (info ? syscall(SYS_rt_sigqueueinfo, member->pid, number, info) : kill(member->pid, number)) == 0;
}

/* Before Linux 6.9 this can be done safely only for our own children. */
static bool signal_thread(const struct member *member, int tid, int number, siginfo_t *info)
{
    if (member->parent == getpid())
        return syscall(info ? SYS_rt_tgsigqueueinfo : SYS_tgkill, member->pid, tid, number, info) == 0;
    char name[32];
    snprintf(name, sizeof name, "task/%d", tid);
    SCOPED(close_descriptor) int thread = (int)syscall(SYS_pidfd_open, tid, PIDFD_OF_THREAD);
    /* If the number has changed hands since the descriptor was made, that one's thread is dead. */
    return thread >= 0 && faccessat(member->folder, name, F_OK, 0) == 0 &&
           syscall(SYS_pidfd_send_signal, thread, number, info, 0) == 0;
}

bool member_send_control_signal(struct member *member)
{
    siginfo_t info = { .si_signo = LEDGER_CONTROL_SIGNAL, .si_code = SI_QUEUE };
    SCOPED(drop_vector) struct pid_list threads = { 0 };
    add_numbered_entries(member->folder, "task", &threads);
    int tid = threads.count ? threads.items[member->turn++ % threads.count] : member->pid;
    return proc_has_control_signal_pending(tid) || signal_thread(member, tid, info.si_signo, &info) ||
           member_signal(member, info.si_signo, &info);
}

bool member_freeze(const struct member *member)
{
    if (member->state == 'T' || member->state == 't' || !member_signal(member, SIGSTOP, NULL))
        return false;
    SCOPED(drop_vector) struct pid_list threads = { 0 };
    if (member->threads > 1)
        add_numbered_entries(member->folder, "task", &threads);
    VECTOR_EACH (tid, &threads)
        signal_thread(member, *tid, SIGSTOP, NULL);
    return true;
}
