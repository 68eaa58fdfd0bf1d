#include "supervisor/tracee/tracee.h"

#include <dirent.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>

#include "base/error.h"
#include "base/scoped.h"
#include "freestanding/time_units.h"
#include "ledger/message.h"

enum { YIELDS_BEFORE_NAPS = 50, NAP = 50 * MICROSECOND, PATIENCE = 2 * SECOND };

static void close_folder(DIR **folder)
{
    if (*folder)
        closedir(*folder);
}

static DIR *open_threads(int pid)
{
    SCOPED(drop_memory) char *path = xasprintf("/proc/%d/task", pid);
    return opendir(path);
}

/* 0 after the last. */
static int next_thread(DIR *threads)
{
    for (const struct dirent *entry; threads && (entry = readdir(threads));)
        if (*entry->d_name != '.')
            return (int)strtol(entry->d_name, NULL, 10);
    return 0;
}

static bool has_ended(int tid)
{
    SCOPED(drop_memory) char *state = tracee_status(tid, "State");
    return !state || *state == 'Z' || *state == 'X';
}

struct error *tracee_open(int pid, struct tracee *tracee)
{
    *tracee = (struct tracee){ .pid = pid, .memory = -1 };
    SCOPED(drop_memory) char *leader = tracee_status(pid, "Tgid");
    if (leader && strtol(leader, NULL, 10) != pid)
        return error_new("%d is a thread of process %s; give that number", pid, leader);
    SCOPED(close_folder) DIR *threads = open_threads(pid);
    while ((tracee->living_tid = next_thread(threads)) && has_ended(tracee->living_tid))
        continue;
    if (!tracee->living_tid)
        return tracee_explain_refusal(pid, ESRCH);
    SCOPED(drop_memory) char *path = xasprintf("/proc/%d/mem", tracee->living_tid);
    tracee->memory = open(path, O_RDWR | O_CLOEXEC);
    return tracee->memory < 0 ? tracee_explain_refusal(pid, errno) : NULL;
}

void tracee_close(struct tracee *tracee)
{
    tracee_resume(tracee);
    close_descriptor(&tracee->memory);
    free(tracee->threads.items);
    *tracee = (struct tracee){ .memory = -1 };
}

bool tracee_get_registers(int tid, struct user_regs_struct *registers)
{
    return ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &(struct iovec){ registers, sizeof *registers }) == 0;
}

bool tracee_set_registers(int tid, const struct user_regs_struct *registers)
{
    struct iovec contents = { (void *)registers, sizeof *registers };
    return ptrace(PTRACE_SETREGSET, tid, NT_PRSTATUS, &contents) == 0;
}

/* A few waits fail with EINTR after any stop; see signal(7). This makes them run again, as the kernel does
 * for the others, unless a handler of the program's runs first. */
static void resume_wait(struct tracee_thread *thread)
{
#ifdef __x86_64__
    enum { RESTART_UNLESS_HANDLED = 514, EPOLL_PWAIT2 = 441, IO_URING_ENTER = 426 };
    static const unsigned waits[] = {
        SYS_epoll_wait,   SYS_epoll_pwait, EPOLL_PWAIT2, SYS_rt_sigtimedwait, SYS_semop,
        SYS_semtimedop,   SYS_accept,      SYS_accept4,  SYS_connect,         SYS_recvfrom,
        SYS_recvmsg,      SYS_recvmmsg,    SYS_sendto,   SYS_sendmsg,         SYS_sendmmsg,
        SYS_read,         SYS_readv,       SYS_write,    SYS_writev,          IO_URING_ENTER,
        SYS_io_getevents,
    };
    struct user_regs_struct *registers = &thread->registers;
    for (size_t i = 0; (long)registers->rax == -EINTR && i < COUNT_OF(waits); i++) {
        if (registers->orig_rax == waits[i]) {
            registers->rax = -(long)RESTART_UNLESS_HANDLED;
            tracee_set_registers(thread->tid, registers);
        }
    }
#else
    (void)thread;
#endif
}

enum arrival { ARRIVAL_STOPPED, ARRIVAL_ENDED, ARRIVAL_LATE };

static enum arrival await_stop(struct tracee_thread *thread, uint64_t deadline)
{
    for (unsigned round = 0; ledger_now() < deadline; round++) {
        /* Without WNOWAIT, a signal that it is about to take would be lost if we were killed now. */
        siginfo_t event = { 0 };
        if (waitid(P_PID, (id_t)thread->tid, &event, WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL) != 0)
            return ARRIVAL_ENDED;
        if (!event.si_pid && round < YIELDS_BEFORE_NAPS) {
            sched_yield();
        } else if (!event.si_pid) {
            /* The end of the first thread is not reported while others live. */
            if (has_ended(thread->tid))
                return ARRIVAL_ENDED;
            nanosleep(&(struct timespec){ .tv_nsec = NAP }, NULL);
        } else if (event.si_code != CLD_TRAPPED) {
            waitpid(thread->tid, NULL, __WALL);
            return ARRIVAL_ENDED;
        } else if (event.si_status >> 8 == PTRACE_EVENT_STOP) {
            thread->is_job_stopped = (event.si_status & 0xff) != SIGTRAP;
            return tracee_get_registers(thread->tid, &thread->registers) ? ARRIVAL_STOPPED : ARRIVAL_ENDED;
        } else {
            ptrace(PTRACE_INTERRUPT, thread->tid, NULL, NULL);
            ptrace(PTRACE_CONT, thread->tid, NULL, (long)(event.si_status & 0xff));
        }
    }
    return ARRIVAL_LATE;
}

static bool is_listed(const struct tracee *tracee, int tid)
{
    VECTOR_EACH (thread, &tracee->threads)
        if (thread->tid == tid)
            return true;
    return false;
}

static struct error *interrupt_new_threads(struct tracee *tracee)
{
    SCOPED(close_folder) DIR *threads = open_threads(tracee->pid);
    for (int tid; (tid = next_thread(threads));) {
        if (is_listed(tracee, tid))
            continue;
        if (ptrace(PTRACE_SEIZE, tid, NULL, PTRACE_O_TRACESYSGOOD) == 0) {
            ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
            VECTOR_PUSH(&tracee->threads, (struct tracee_thread){ .tid = tid });
            continue;
        }
        int cause = errno;
        /* The kernel's workers for io_uring are threads that cannot be traced, and run none of its code. */
        SCOPED(drop_memory) char *name = tracee_status(tid, "Name");
        if (cause != ESRCH && !has_ended(tid) && !(name && strncmp(name, "iou-", 4) == 0))
            return tracee_explain_refusal(tracee->pid, cause);
    }
    return NULL;
}

/* Awaits those from `first` on, and drops the ones that do not stop. Returns one that is late, or 0. */
static int await_threads(struct tracee *tracee, size_t first)
{
    int late = 0;
    size_t kept = first;
    for (size_t i = first; i < tracee->threads.count; i++) {
        struct tracee_thread thread = tracee->threads.items[i];
        enum arrival arrival = await_stop(&thread, ledger_now() + (late ? MILLISECOND : PATIENCE));
        late = arrival == ARRIVAL_LATE ? thread.tid : late;
        if (arrival != ARRIVAL_STOPPED)
            continue;
        resume_wait(&thread);
        tracee->threads.items[kept++] = thread;
    }
    tracee->threads.count = kept;
    return late;
}

struct error *tracee_pause(struct tracee *tracee)
{
    struct error *error = NULL;
    /* A thread may start another until it has stopped. */
    for (bool found_more = true; found_more && !error;) {
        size_t known = tracee->threads.count;
        error = interrupt_new_threads(tracee);
        found_more = tracee->threads.count > known;
        int late = await_threads(tracee, known);
        if (late && !error)
            error = error_new("thread %d of process %d does not stop; it may be waiting for a device", late,
                              tracee->pid);
    }
    if (!error && !tracee->threads.count)
        error = tracee_explain_refusal(tracee->pid, ESRCH);
    if (error)
        tracee_resume(tracee);
    return error;
}

void tracee_resume(struct tracee *tracee)
{
    VECTOR_EACH (thread, &tracee->threads) {
        /* It has been killed meanwhile, and its parent hears of that only after us. */
        if (ptrace(PTRACE_DETACH, thread->tid, NULL, NULL) != 0)
            waitpid(thread->tid, NULL, __WALL | WNOHANG);
    }
    tracee->threads.count = 0;
}

bool tracee_read(const struct tracee *tracee, uint64_t address, void *bytes, size_t size)
{
    size_t done = 0;
    for (ssize_t part = 1; done < size && part > 0; done += part > 0 ? (size_t)part : 0)
        part = pread(tracee->memory, (char *)bytes + done, size - done, (off_t)(address + done));
    return done == size;
}

bool tracee_write(const struct tracee *tracee, uint64_t address, const void *bytes, size_t size)
{
    return pwrite(tracee->memory, bytes, size, (off_t)address) == (ssize_t)size;
}
