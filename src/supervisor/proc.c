#include "supervisor/proc.h"

#include "base/memory.h"
#include "base/scoped.h"
#include "ledger/ledger.h"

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

uint64_t proc_signal_set(int pid, const char *name)
{
    SCOPED(drop_memory) char *marker = xasprintf("%s:\t", name);
    return number_after(pid, "status", marker, 16);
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
