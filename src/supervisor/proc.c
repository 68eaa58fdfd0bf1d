#include "supervisor/proc.h"

#include "base/memory.h"
#include "base/scoped.h"
#include "base/text.h"
#include "base/vector.h"
#include "freestanding/time_units.h"
#include "launch/wait_mark.h"
#include "ledger/message.h"

#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>

#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif

/* What follows `marker` on the first line that has it; the caller frees it. NULL with errno set if there is
 * none. */
static char *find_after(int pid, const char *file_name, const char *marker)
{
    SCOPED(drop_memory) char *path = xasprintf("/proc/%d/%s", pid, file_name);
    FILE *file = fopen(path, "re");
    if (!file)
        return NULL;
    char *line = NULL;
    const char *found = NULL;
    for (size_t size = 0; !found && getline(&line, &size, file) > 0;)
        found = strstr(line, marker);
    fclose(file);
    char *rest = found ? xstrdup(found + strlen(marker)) : NULL;
    free(line);
    errno = ENOENT;
    return rest;
}

static uint64_t number_after(int pid, const char *file_name, const char *marker, int base)
{
    SCOPED(drop_memory) char *text = find_after(pid, file_name, marker);
    return text ? strtoull(text, NULL, base) : 0;
}

/* "START-END rwxp OFFSET DEVICE INODE NAME" */
static void add_mapping(struct proc_mappings *mappings, char *line)
{
    struct proc_mapping mapping = { .start = strtoull(line, &line, 16) };
    mapping.end = strtoull(line + (*line == '-'), &line, 16);
    if (strlen(line) < strlen(" rwxp "))
        return;
    mapping.is_writable = line[2] == 'w';
    mapping.is_executable = line[3] == 'x';
    mapping.is_shared = line[4] == 's';
    mapping.file_offset = strtoull(line + strlen(" rwxp "), &line, 16);
    for (int field = 0; field < 2; field++) {
        line += strspn(line, " ");
        line += strcspn(line, " \n");
    }
    line += strspn(line, " ");
    mapping.name = xstrndup(line, strcspn(line, "\n"));
    VECTOR_PUSH(mappings, mapping);
}

/* "Rss:  4 kB" */
static void add_figure(struct proc_mapping *mapping, const char *line)
{
    uint64_t bytes = strtoull(strchr(line, ':') + 1, NULL, 10) << 10;
    bool is_huge = text_starts_with(line, "Private_Hugetlb:");
    mapping->resident += is_huge || text_starts_with(line, "Rss:") ? bytes : 0;
    mapping->anonymous += is_huge || text_starts_with(line, "Anonymous:") ? bytes : 0;
    mapping->swapped += text_starts_with(line, "Swap:") ? bytes : 0;
}

struct proc_mappings proc_read_mappings(int tid, const char *file_name)
{
    struct proc_mappings mappings = { 0 };
    SCOPED(drop_memory) char *path = xasprintf("/proc/%d/%s", tid, file_name);
    FILE *file = fopen(path, "re");
    if (!file)
        return mappings;
    SCOPED(drop_memory) char *line = NULL;
    for (size_t size = 0; getline(&line, &size, file) > 0;) {
        if (line[strcspn(line, ": ")] != ':')
            add_mapping(&mappings, line);
        else if (mappings.count)
            add_figure(&mappings.items[mappings.count - 1], line);
    }
    fclose(file);
    return mappings;
}

void drop_proc_mappings(struct proc_mappings *mappings)
{
    VECTOR_EACH (mapping, mappings)
        free(mapping->name);
    free(mappings->items);
}

static struct number_list list_numbers(const char *path)
{
    struct number_list numbers = { 0 };
    DIR *folder = opendir(path);
    for (struct dirent *entry; folder && (entry = readdir(folder));)
        if (*entry->d_name != '.')
            VECTOR_PUSH(&numbers, (int)strtol(entry->d_name, NULL, 10));
    if (folder)
        closedir(folder);
    return numbers;
}

struct number_list proc_list_descriptors(const char *process)
{
    SCOPED(drop_memory) char *path = xasprintf("/proc/%s/fd", process);
    return list_numbers(path);
}

uint64_t proc_resident(int pid)
{
    uint64_t pages = number_after(pid, "statm", " ", 10);
    if (pages)
        return pages * (uint64_t)sysconf(_SC_PAGESIZE);
    /* A main thread that has ended has no memory; the others have. */
    SCOPED(drop_memory) char *path = xasprintf("/proc/%d/task", pid);
    DIR *threads = opendir(path);
    for (struct dirent *entry; threads && !pages && (entry = readdir(threads));)
        pages = number_after((int)strtol(entry->d_name, NULL, 10), "statm", " ", 10);
    if (threads)
        closedir(threads);
    return pages * (uint64_t)sysconf(_SC_PAGESIZE);
}

bool proc_is_alive(int pid)
{
    if (kill(pid, 0) != 0 && errno == ESRCH)
        return false;
    SCOPED(drop_memory) char *zombie = find_after(pid, "status", "State:\tZ");
    return !zombie || number_after(pid, "status", "Threads:", 10) > 1;
}

int proc_keep_if_spare(int descriptor)
{
    if (descriptor < getdtablesize() / 2)
        return descriptor;
    close(descriptor);
    return -1;
}

int proc_open_exit_descriptor(int pid)
{
    return proc_keep_if_spare((int)syscall(SYS_pidfd_open, pid, 0));
}

static bool is_in_state(int tid, char state)
{
    SCOPED(drop_memory) char *text = find_after(tid, "status", "State:\t");
    return text && *text == state;
}

bool proc_is_stopped(int pid)
{
    if (!is_in_state(pid, 'Z'))
        return is_in_state(pid, 'T');
    /* The main thread has ended, and the others may not have. */
    SCOPED(drop_memory) char *path = xasprintf("/proc/%d/task", pid);
    DIR *threads = opendir(path);
    bool is_stopped = false;
    for (struct dirent *entry; threads && !is_stopped && (entry = readdir(threads));)
        is_stopped = is_in_state((int)strtol(entry->d_name, NULL, 10), 'T');
    if (threads)
        closedir(threads);
    return is_stopped;
}

static bool has_control_signal(const char *set)
{
    return set && strtoull(set, NULL, 16) >> (LEDGER_CONTROL_SIGNAL - 1) & 1;
}

bool proc_handles_control_signal(int pid, const struct ledger_header *ledger)
{
    SCOPED(drop_memory) char *caught = find_after(pid, "status", "SigCgt:\t");
    if (caught)
        return has_control_signal(caught);
    /* gVisor does not say. The handler is installed just after the ledger is mapped, and an exec drops both.
     */
    const uint64_t start_up_time = 250000000;
    uint64_t address;
    return ledger_now() > ledger->started + start_up_time && proc_find_supervisor(pid, &address) == 0;
}

bool proc_has_control_signal_pending(int tid)
{
    SCOPED(drop_memory) char *own = find_after(tid, "status", "SigPnd:\t");
    SCOPED(drop_memory) char *shared = find_after(tid, "status", "ShdPnd:\t");
    return has_control_signal(own) || has_control_signal(shared);
}

void proc_send_control_signal(int pid, bool with_mark)
{
    static size_t turn;
    SCOPED(drop_memory) char *tasks = xasprintf("/proc/%d/task", pid);
    SCOPED(drop_vector) struct number_list threads = list_numbers(tasks);
    int tid = threads.count ? threads.items[turn++ % threads.count] : pid;
    siginfo_t info = { .si_signo = LEDGER_CONTROL_SIGNAL, .si_code = SI_QUEUE };
    info.si_ptr = with_mark ? (void *)wait_mark_make(tasks, tid) : NULL;
    if (!proc_has_control_signal_pending(tid))
        syscall(SYS_rt_tgsigqueueinfo, pid, tid, LEDGER_CONTROL_SIGNAL, &info);
}

int proc_find_supervisor(int pid, uint64_t *address)
{
    if (kill(pid, 0) != 0)
        return errno;
    SCOPED(drop_memory) char *text = find_after(pid, "maps", "/memfd:" LEDGER_FILE_PREFIX);
    if (!text)
        return errno;
    *address = strtoull(text, NULL, 16);
    return 0;
}

bool proc_is_memloupe(int pid)
{
    SCOPED(drop_memory) char *link = xasprintf("/proc/%d/exe", pid);
    SCOPED(drop_memory) char *path = realpath(link, NULL);
    return path && text_starts_with(text_file_name(path), "memloupe");
}

uint64_t proc_age(int pid)
{
    enum { FIELDS_TO_START = 20 };
    /* The name ends at the last bracket. */
    SCOPED(drop_memory) char *line = find_after(pid, "stat", "(");
    const char *field = line ? strrchr(line, ')') : NULL;
    for (int i = 0; field && i < FIELDS_TO_START; i++)
        field = strchr(field + 1, ' ');
    uint64_t tick = SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
    return field ? ledger_clock(CLOCK_BOOTTIME) - strtoull(field, NULL, 10) * tick : UINT64_MAX;
}

void strip_deleted(char *path)
{
    static const char suffix[] = " (deleted)";
    size_t length = strlen(path);
    if (length >= sizeof suffix && strcmp(path + length - strlen(suffix), suffix) == 0)
        path[length - strlen(suffix)] = '\0';
}
