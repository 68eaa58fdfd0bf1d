/* Works out which of the kernel's rules has denied ptrace; they are in ptrace(2), under "Ptrace access mode
 * checking" and "/proc/sys/kernel/yama/ptrace_scope". */
#include <errno.h>
#include <linux/capability.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/files.h"
#include "base/scoped.h"
#include "supervisor/tracee/tracee.h"

enum { YAMA_DESCENDANTS = 1, YAMA_PRIVILEGED, YAMA_NOBODY };

static char *load(const char *path)
{
    char *text = NULL;
    error_free(file_load_text(path, &text));
    return text;
}

char *tracee_status(int pid, const char *name)
{
    SCOPED(drop_memory) char *path = xasprintf("/proc/%d/status", pid);
    SCOPED(drop_memory) char *text = load(path);
    size_t length = strlen(name);
    for (const char *line = text; line && *line; line = strchrnul(line, '\n'), line += *line != '\0')
        if (strncmp(line, name, length) == 0 && line[length] == ':' && line[length + 1] == '\t')
            return xstrndup(line + length + 2, strcspn(line + length + 2, "\n"));
    return NULL;
}

uint64_t tracee_status_number(int pid, const char *name, int base)
{
    SCOPED(drop_memory) char *text = tracee_status(pid, name);
    return text ? strtoull(text, NULL, base) : 0;
}

/* The real, effective and saved ids must all be ours. Returns one that is not, or ours. */
static unsigned long other_id(int pid, const char *name, unsigned long ours)
{
    SCOPED(drop_memory) char *text = tracee_status(pid, name);
    char *at = text;
    unsigned long id = ours;
    for (int i = 0; at && i < 3 && id == ours; i++)
        id = strtoul(at, &at, 10);
    return id;
}

static struct error *explain_without_capability(int pid, long yama)
{
    const char *remedy = geteuid() ? "run memloupe as root, or with CAP_SYS_PTRACE"
                                   : "memloupe lacks CAP_SYS_PTRACE, which a container gets with "
                                     "--cap-add=SYS_PTRACE";
    unsigned long user = other_id(pid, "Uid", getuid());
    if (user != getuid())
        return error_new("process %d belongs to another user (%lu); %s", pid, user, remedy);
    if (other_id(pid, "Gid", getgid()) != getgid())
        return error_new("process %d runs with another group; %s", pid, remedy);
    if (tracee_status_number(pid, "CapPrm", 16) & ~tracee_status_number(getpid(), "CapPrm", 16))
        return error_new("process %d has capabilities that memloupe has not; %s", pid, remedy);
    SCOPED(drop_memory) char *memory = xasprintf("/proc/%d/mem", pid);
    struct stat status;
    if (stat(memory, &status) == 0 && status.st_uid != getuid())
        return error_new("process %d is not dumpable, as after a change of user; %s", pid, remedy);
    if (yama >= YAMA_DESCENDANTS)
        return error_new(
            "Yama forbids tracing process %d, since kernel.yama.ptrace_scope is %ld; set that to 0, "
            "or %s",
            pid, yama, remedy);
    return NULL;
}

struct error *tracee_explain_refusal(int pid, int number)
{
    if (number == ESRCH || number == ENOENT)
        return error_errno(ESRCH, "cannot reach process %d", pid);
    if (pid == getpid())
        return error_new("process %d is memloupe itself", pid);
    uint64_t tracer = tracee_status_number(pid, "TracerPid", 10);
    if (tracer)
        return error_new("process %d is being traced by process %d; end that debugger first", pid,
                         (int)tracer);
    SCOPED(drop_memory) char *scope = load("/proc/sys/kernel/yama/ptrace_scope");
    long yama = scope ? strtol(scope, NULL, 10) : 0;
    if (yama >= YAMA_NOBODY)
        return error_new(
            "Yama forbids all tracing, since kernel.yama.ptrace_scope is 3; only a reboot with a "
            "lower setting changes that");
    bool is_privileged = tracee_status_number(getpid(), "CapEff", 16) >> CAP_SYS_PTRACE & 1;
    struct error *error = is_privileged ? NULL : explain_without_capability(pid, yama);
    if (error)
        return error;
    return error_errno(
        number,
        tracee_status_number(getpid(), "Seccomp", 10)
            ? "cannot trace process %d; memloupe's seccomp filter may forbid ptrace, and a "
              "container is rid of that with --cap-add=SYS_PTRACE"
            : "cannot trace process %d; it may be a kernel thread, or a security module such as "
              "AppArmor or SELinux may forbid it",
        pid);
}
