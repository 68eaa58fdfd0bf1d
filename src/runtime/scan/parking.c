#include "runtime/scan/parking.h"

#include "launch/kernel.h"
#include "launch/text.h"
#include "ledger/message.h"
#include "runtime/core/journal.h"
#include "runtime/core/list.h"
#include "runtime/core/lock.h"
#include "runtime/core/pages.h"
#include "runtime/core/procfs.h"
#include "runtime/core/spare_descriptors.h"
#include "runtime/heap/lane.h"
#include "runtime/heat/sampler.h"
#include "runtime/process/ending.h"
#include "runtime/process/threads.h"
#include "runtime/process/waits.h"
#include "runtime/scan/scan.h"

#include <sys/stat.h>

#define MILLISECOND ((uint64_t)1000 * 1000)

/* A thread is asked again until it is outside our hooks, unless it seems to be stuck in one. */
static const uint64_t patience_with_hooks = 300 * MILLISECOND;
static const uint64_t patience_with_blockers = 200 * MILLISECOND;
static const uint64_t patience = 3000 * MILLISECOND;

enum mode { MODE_OFF, MODE_ASKING, MODE_INSISTING };

static _Atomic uint32_t mode;
static _Atomic uint32_t threads_inside;
static struct parked_thread *_Atomic parked;
static struct kernel_action libc_action;
static struct list emulator_threads; /* Of tids. */

static void park(const ucontext_t *context)
{
    struct parked_thread self = { .tid = kernel_tid(), .origin = origin_of_context(context) };
    if (mode == MODE_ASKING && lane_is_interrupted(self.origin.registers.value[ARCH_STACK_POINTER]))
        return;
    self.next = parked;
    while (!atomic_compare_exchange_weak(&parked, &self.next, &self))
        continue;
    for (uint32_t now; (now = mode) != MODE_OFF;)
        wait_for_change(&mode, now, patience);
}

struct interruption {
    ucontext_t *context;
    uint64_t time;
};

/* The program should not notice us, unless a signal of its own is waiting to interrupt the same call. */
static void hide_interruption(void *argument)
{
    const struct interruption *interruption = argument;
    ucontext_t *context = interruption->context;
    uint64_t pending = 0;
    uint64_t blocked;
    memcpy(&blocked, &context->uc_sigmask, sizeof blocked);
    syscall(SYS_rt_sigpending, &pending, sizeof pending);
    struct registers registers;
    arch_context_registers(context, &registers);
    if (!(pending & ~blocked & ~signal_bit(LEDGER_CONTROL_SIGNAL)) &&
        address_is_readable(registers.pc - ARCH_RESTART_REACH) &&
        !waits_note_interruption(context, interruption->time))
        arch_restart_system_call(context, origin_after_returns);
}

static void serve_supervisor(void *context)
{
    if (journal.header->must_halt)
        ending_at_limit(context);
    else
        scan_for_supervisor(context);
}

static void on_control_signal(int number, siginfo_t *info, void *context)
{
    if (sampler_take(info, context))
        return;
    if (info->si_code != SI_QUEUE) {
        if ((uintptr_t)libc_action.handler > (uintptr_t)SIG_IGN)
            libc_action.handler(number, info, context);
        return;
    }
    KEEP_ERRNO;
    struct interruption interruption = { context, waits_now() };
    threads_inside++;
    bool parking = mode != MODE_OFF && !scan_is_mine();
    if (parking)
        park(context);
    threads_inside--;
    if (!parking)
        thread_call_with_room(serve_supervisor, context);
    thread_call_with_room(hide_interruption, &interruption);
}

void parking_listen(void)
{
    KEEP_ERRNO;
    struct kernel_action action = { 0 };
    syscall(SYS_rt_sigaction, LEDGER_CONTROL_SIGNAL, NULL, &action, sizeof action.mask);
    if (action.handler == on_control_signal)
        return;
    libc_action = action;
    action =
        (struct kernel_action){ on_control_signal, SA_SIGINFO | SA_RESTART | SA_ONSTACK, NULL, UINT64_MAX };
    arch_set_restorer(&action);
    syscall(SYS_rt_sigaction, LEDGER_CONTROL_SIGNAL, &action, NULL, sizeof action.mask);
}

struct thread_status {
    bool runs_no_code; /* A zombie, or one of the kernel's workers for io_uring. */
    bool blocks_signal;
};

static void read_status_line(const char *line, void *context)
{
    struct thread_status *status = context;
    if (text_starts_with(line, "State:\tZ") || text_starts_with(line, "Name:\tiou-")) {
        status->runs_no_code = true;
    } else if (text_starts_with(line, "SigBlk:\t")) {
        line += strlen("SigBlk:\t");
        status->blocks_signal = text_take_number(&line, 16) & signal_bit(LEDGER_CONTROL_SIGNAL);
    }
}

static struct thread_status status_of(int tid)
{
    char path[48];
    text_put(text_put_number(text_put(path, "/proc/self/task/"), (uint64_t)tid, 10), "/status");
    struct thread_status status = { 0 };
    procfs_each_line(path, read_status_line, &status);
    return status;
}

bool parking_leader_has_ended(void)
{
    return status_of(journal.pid).runs_no_code;
}

struct round {
    struct list stopped; /* Of tids, sorted. */
    uint64_t elapsed;
    size_t awaited;
    size_t given_up;
};

static void ask_thread(int tid, int folder, void *context)
{
    (void)folder;
    struct round *round = context;
    size_t rank = list_rank(&round->stopped, sizeof(uintptr_t), (uintptr_t)tid);
    if (rank && ((uintptr_t *)round->stopped.items)[rank - 1] == (uintptr_t)tid)
        return;
    struct thread_status status = round->elapsed > MILLISECOND ? status_of(tid) : (struct thread_status){ 0 };
    siginfo_t info = { .si_signo = LEDGER_CONTROL_SIGNAL, .si_code = SI_QUEUE };
    if (status.runs_no_code ||
        (syscall(SYS_rt_tgsigqueueinfo, journal.pid, tid, LEDGER_CONTROL_SIGNAL, &info) != 0 &&
         errno == ESRCH))
        return;
    if (round->elapsed > (status.blocks_signal ? patience_with_blockers : patience))
        round->given_up++;
    else
        round->awaited++;
}

static void add_tid(struct list *list, int tid)
{
    uintptr_t *item = list_add(list, sizeof *item);
    if (item)
        *item = (uintptr_t)tid;
}

static void ask_all(struct round *round)
{
    round->stopped.count = round->awaited = round->given_up = 0;
    add_tid(&round->stopped, kernel_tid());
    for (size_t i = 0; i < emulator_threads.count; i++)
        add_tid(&round->stopped, (int)((uintptr_t *)emulator_threads.items)[i]);
    for (const struct parked_thread *thread = parked; thread; thread = thread->next)
        add_tid(&round->stopped, thread->tid);
    list_sort(&round->stopped, sizeof(uintptr_t));
    if (procfs_each_number("/proc/self/task", ask_thread, round) == 0)
        return;
    LOCK_TABLES;
    for (const struct thread *thread = threads_list(); thread; thread = thread->next)
        if (thread->tid && !thread->ended)
            ask_thread(thread->tid, -1, round);
}

size_t parking_stop_others(void)
{
    parking_listen();
    mode = MODE_ASKING;
    struct round round = { 0 };
    uint64_t start = ledger_now();
    for (ask_all(&round); round.awaited; ask_all(&round)) {
        sleep_briefly(lesser(round.elapsed / 16 + 20000, 10 * MILLISECOND));
        round.elapsed = ledger_now() - start;
        if (round.elapsed > patience_with_hooks)
            mode = MODE_INSISTING;
    }
    list_clear(&round.stopped);
    return round.given_up;
}

const struct parked_thread *parking_list(void)
{
    return parked;
}

void parking_release(void)
{
    mode = MODE_OFF;
    wake_waiters(&mode);
    /* The list lives on their stacks, and the next scan must not find a thread still half parked. */
    while (threads_inside)
        sleep_briefly(20000);
    parked = NULL;
}

static void note_emulator_thread(int tid, int folder, void *unused)
{
    (void)folder, (void)unused;
    if (tid != kernel_tid())
        add_tid(&emulator_threads, tid);
}

static int list_emulator_threads(void *unused)
{
    return procfs_each_number("/proc/self/task", note_emulator_thread, unused) != EMFILE;
}

/* The program has one thread as yet, so any other is an emulator's: qemu-user has one that takes no signal.
 */
static void find_emulator_threads(void)
{
    enum { LINKS_WITH_ONE_THREAD = 3 };
    struct stat status;
    emulator_threads = (struct list){ 0 };
    if (syscall(SYS_newfstatat, AT_FDCWD, "/proc/self/task", &status, 0) == 0 &&
        status.st_nlink > LINKS_WITH_ONE_THREAD && !list_emulator_threads(NULL))
        spare_descriptors_call(list_emulator_threads, NULL);
}

bool parking_found_emulator(void)
{
    return emulator_threads.count;
}

void parking_start(void)
{
    find_emulator_threads();
    parking_listen();
}

void parking_reset(void)
{
    if (emulator_threads.count)
        find_emulator_threads();
    mode = MODE_OFF;
    threads_inside = 0;
    parked = NULL;
}
