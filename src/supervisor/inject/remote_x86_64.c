#include <asm/prctl.h>
#include <errno.h>
#include <sched.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>

#include "base/error.h"
#include "base/scoped.h"
#include "freestanding/time_units.h"
#include "ledger/message.h"
#include "supervisor/inject/remote.h"

enum { RED_ZONE = 128, SYSCALL_SIZE = 2, SYSTEM_CALL_STOP = SIGTRAP | 0x80, NAP = 30 * MICROSECOND };
/* What a system call has in rax while the kernel means to restart it; see include/linux/errno.h. */
enum { FIRST_RESTART = 512, LAST_RESTART = 514, RESTART_BY_BLOCK = 516 };

static const uint64_t patience = (uint64_t)5 * SECOND;

/* clang-format off */
static const uint8_t restoring_code[REMOTE_CODE_SIZE] = {
    0x0f, 0x05,                         /* syscall: the one that we have asked for */
    0xb8, SYS_rt_sigprocmask, 0, 0, 0,  /* mov $NUMBER, %eax */
    0xbf, SIG_SETMASK, 0, 0, 0,         /* mov $HOW, %edi */
    0x48, 0x89, 0xe6,                   /* mov %rsp, %rsi */
    0x31, 0xd2,                         /* xor %edx, %edx */
    0x41, 0xba, 8, 0, 0, 0,             /* mov $8, %r10d */
    0x0f, 0x05,                         /* syscall */
    0x58, 0x58, 0x5f, 0x5e, 0x5a, 0x59, /* pop the mask, rax, rdi, rsi, rdx and rcx */
    0x41, 0x58, 0x41, 0x59,             /* pop r8 and r9 */
    0x41, 0x5a, 0x41, 0x5b,             /* pop r10 and r11 */
    0x9d,                               /* popf */
    0xc2, RED_ZONE, 0,                  /* ret $128 */
};
/* clang-format on */

bool remote_is_supported(void)
{
    return true;
}

uint64_t thread_instruction(const struct tracee_thread *thread)
{
    return thread->registers.rip;
}

uint64_t thread_stack_pointer(const struct tracee_thread *thread)
{
    return thread->registers.rsp;
}

void thread_move(struct tracee_thread *thread, uint64_t instruction)
{
    thread->registers.rip = instruction;
    tracee_set_registers(thread->tid, &thread->registers);
}

static bool will_restart(const struct user_regs_struct *registers)
{
    long error = -(long)registers->rax;
    return (long)registers->orig_rax >= 0 &&
           ((error >= FIRST_RESTART && error <= LAST_RESTART) || error == RESTART_BY_BLOCK);
}

bool thread_is_idle(const struct tracee_thread *thread)
{
    enum { FUTEX_COMMAND = 0x7f, WAIT_BITSET = 9 };
    const struct user_regs_struct *registers = &thread->registers;
    /* Conditions and joins wait with a bit set, and an allocator's locks without. */
    return will_restart(registers) &&
           (registers->orig_rax != SYS_futex || (registers->rsi & FUTEX_COMMAND) == WAIT_BITSET);
}

/* The kernel would abort a restartable sequence that the thread has been stopped in, but forgets that once
 * the thread has run elsewhere. See include/uapi/linux/rseq.h. */
static void abort_sequence(const struct tracee *tracee, struct tracee_thread *thread)
{
    enum { GET_RSEQ_CONFIGURATION = 0x420f };
    struct {
        uint64_t area, rest[2];
    } configuration = { 0 };
    struct {
        uint64_t version, start, length, abort;
    } sequence;
    uint64_t active = 0;
    if (syscall(SYS_ptrace, GET_RSEQ_CONFIGURATION, thread->tid, sizeof configuration, &configuration) > 0 &&
        configuration.area &&
        tracee_read(tracee, configuration.area + sizeof active, &active, sizeof active) && active &&
        tracee_read(tracee, active, &sequence, sizeof sequence) &&
        thread->registers.rip - sequence.start < sequence.length)
        thread_move(thread, sequence.abort);
}

static bool set_call(const struct remote *remote, uint64_t instruction, long number,
                     const uint64_t arguments[6])
{
    struct user_regs_struct registers = remote->thread->registers;
    registers.rip = instruction;
    registers.rsp = remote->frame;
    registers.orig_rax = -1ULL;
    registers.rax = (uint64_t)number;
    registers.r11 = remote->code;
    unsigned long long *const places[] = { &registers.rdi, &registers.rsi, &registers.rdx,
                                           &registers.r10, &registers.r8,  &registers.r9 };
    for (size_t i = 0; arguments && i < COUNT_OF(places); i++)
        *places[i] = arguments[i];
    return tracee_set_registers(remote->thread->tid, &registers);
}

static bool set_mask(int tid, uint64_t mask)
{
    return ptrace(PTRACE_SETSIGMASK, tid, sizeof mask, &mask) == 0;
}

static bool borrow(struct remote *remote)
{
    abort_sequence(remote->tracee, remote->thread);
    struct user_regs_struct was = remote->thread->registers;
    if (will_restart(&was)) {
        was.rax = -(long)was.rax == RESTART_BY_BLOCK ? SYS_restart_syscall : was.orig_rax;
        was.rip -= SYSCALL_SIZE;
    }
    if (ptrace(PTRACE_GETSIGMASK, remote->thread->tid, sizeof remote->mask, &remote->mask) != 0)
        return false;
    const uint64_t frame[] = { remote->mask, was.rax, was.rdi, was.rsi, was.rdx,    was.rcx,
                               was.r8,       was.r9,  was.r10, was.r11, was.eflags, was.rip };
    remote->frame = was.rsp - RED_ZONE - sizeof frame;
    /* The registers change first, since the mask must not stay as it is made here. */
    return tracee_write(remote->tracee, remote->frame, frame, sizeof frame) &&
           set_call(remote, remote->code, SYS_getpid, NULL) && set_mask(remote->thread->tid, UINT64_MAX);
}

struct error *remote_begin(struct remote *remote, struct tracee *tracee, uint64_t code)
{
    *remote = (struct remote){ .tracee = tracee, .code = code };
    /* The runtime takes the first that it meets for one of libc's. One that waits has nothing to lose. */
    struct tracee_thread *chosen = NULL;
    VECTOR_EACH (thread, &tracee->threads)
        if (thread->registers.fs_base && (!chosen || (thread_is_idle(thread) && !thread_is_idle(chosen))))
            chosen = thread;
    if (!chosen)
        return error_errno(EAGAIN, "it has not finished starting");
    SCOPED(drop_memory) char *features = tracee_status(chosen->tid, "x86_Thread_features");
    if (features && strstr(features, "shstk"))
        return error_new("it uses a shadow stack");
    if (!tracee_read(tracee, code, remote->displaced, sizeof remote->displaced))
        return error_errno(EAGAIN, "it has become another program");
    if (!tracee_write(tracee, code, restoring_code, sizeof restoring_code))
        return error_errno(errno, "its code cannot be written");
    remote->thread = chosen;
    return borrow(remote) ? NULL : error_errno(errno, "cannot borrow its thread %d", chosen->tid);
}

void remote_end(struct remote *remote)
{
    if (!remote->thread)
        return;
    set_mask(remote->thread->tid, remote->mask);
    if (tracee_set_registers(remote->thread->tid, &remote->thread->registers) && !remote->code_is_in_use)
        tracee_write(remote->tracee, remote->code, remote->displaced, sizeof remote->displaced);
    remote->thread = NULL;
}

static bool is_fault(int signal)
{
    return signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE || signal == SIGSYS;
}

/* The signal that a stop is about, which has to be passed on; or 0. */
static long signal_of(int status)
{
    return status >> 16 || WSTOPSIG(status) == SYSTEM_CALL_STOP ? 0 : WSTOPSIG(status);
}

static bool await_stop(int tid, int *status)
{
    return TEMP_FAILURE_RETRY(waitpid(tid, status, __WALL)) == tid && WIFSTOPPED(*status);
}

/* To where the next system call begins or ends. */
static bool run_to_system_call(int tid, bool passes_faults)
{
    for (int status = 0; ptrace(PTRACE_SYSCALL, tid, NULL, signal_of(status)) == 0 &&
                         await_stop(tid, &status) && (passes_faults || !is_fault(WSTOPSIG(status)));)
        if (WSTOPSIG(status) == SYSTEM_CALL_STOP)
            return true;
    return false;
}

static bool finish_system_call(int tid, bool passes_faults, struct user_regs_struct *registers)
{
    for (int stop = 0; stop < 2; stop++)
        if (!run_to_system_call(tid, passes_faults))
            return false;
    return tracee_get_registers(tid, registers);
}

long remote_system_call(struct remote *remote, long number, const uint64_t arguments[6])
{
    struct user_regs_struct registers;
    return remote->thread && set_call(remote, remote->code, number, arguments) &&
                   finish_system_call(remote->thread->tid, false, &registers)
               ? (long)registers.rax
               : -ESRCH;
}

static bool is_signalled(const struct remote *remote, uint64_t signal)
{
    uint32_t value = 0;
    return !tracee_read(remote->tracee, signal, &value, sizeof value) || value;
}

/* Lets it run until the signal is given or the time is up, and stops it. Returns its status, or 0 if it has
 * ended. */
static int run_for_a_while(const struct remote *remote, uint64_t signal, uint64_t deadline, long pending)
{
    int tid = remote->thread->tid;
    int status = 0;
    ptrace(PTRACE_CONT, tid, NULL, pending);
    do {
        nanosleep(&(struct timespec){ .tv_nsec = NAP }, NULL);
        if (waitpid(tid, &status, __WALL | WNOHANG) != 0)
            return WIFSTOPPED(status) ? status : 0;
    } while (!is_signalled(remote, signal) && ledger_now() < deadline);
    ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
    return await_stop(tid, &status) ? status : 0;
}

struct error *remote_run(struct remote *remote, uint64_t entry, uint64_t start, uint64_t end, uint64_t signal)
{
    uint64_t deadline = ledger_now() + patience;
    if (!remote->thread || !set_call(remote, entry, 0, NULL))
        return error_errno(ESRCH, "it has ended");
    for (int status = 0;;) {
        struct user_regs_struct now;
        status = run_for_a_while(remote, signal, deadline, signal_of(status));
        if (!status || !tracee_get_registers(remote->thread->tid, &now))
            return error_errno(ESRCH, "it has ended");
        bool is_in_runtime = now.rip - start < end - start;
        if (is_in_runtime && is_fault(WSTOPSIG(status)))
            return error_new("the runtime got signal %d at %#llx", WSTOPSIG(status), now.rip - start);
        bool is_done = is_signalled(remote, signal);
        if (signal_of(status) || (ledger_now() < deadline && (!is_done || is_in_runtime)))
            continue;
        if (now.rip - remote->code <= SYSCALL_SIZE)
            return NULL;
        /* It is on its own way back, or still busy. So this is the state that it has to be left in. */
        remote->thread->registers = now;
        remote->code_is_in_use = true;
        if (is_done && !is_in_runtime && borrow(remote))
            return NULL;
        remote->thread = NULL;
        return error_new("the runtime does not answer");
    }
}

static bool run_to_thread_pointer(struct tracee_thread *thread)
{
    /* The first stop is the end of exec. */
    bool runs = run_to_system_call(thread->tid, true);
    while (runs && (runs = finish_system_call(thread->tid, true, &thread->registers)))
        if (thread->registers.orig_rax == SYS_arch_prctl && thread->registers.rdi == ARCH_SET_FS)
            return true;
    return false;
}

static bool run_to_entry(const struct tracee *tracee, struct tracee_thread *thread, uint64_t entry)
{
    static const uint8_t breakpoint = 0xcc;
    uint8_t first;
    if (!tracee_read(tracee, entry, &first, 1) || !tracee_write(tracee, entry, &breakpoint, 1))
        return false;
    for (int status = 0; ptrace(PTRACE_CONT, thread->tid, NULL, signal_of(status)) == 0 &&
                         await_stop(thread->tid, &status) &&
                         tracee_get_registers(thread->tid, &thread->registers);) {
        if (signal_of(status) == SIGTRAP && thread->registers.rip == entry + 1) {
            thread_move(thread, entry);
            return tracee_write(tracee, entry, &first, 1);
        }
    }
    return false;
}

struct error *remote_run_to_start(struct tracee *tracee, uint64_t entry)
{
    VECTOR_PUSH(&tracee->threads, (struct tracee_thread){ .tid = tracee->pid });
    struct tracee_thread *thread = tracee->threads.items;
    bool has_come = entry ? run_to_entry(tracee, thread, entry) : run_to_thread_pointer(thread);
    return has_come ? NULL : error_errno(ESRCH, "it ended while it was starting");
}
