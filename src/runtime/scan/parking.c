#include "runtime/scan/parking.h"

#include "freestanding/kernel.h"
#include "launch/wait_mark.h"
#include "ledger/message.h"
#include "runtime/core/ledger_writer.h"
#include "runtime/core/list.h"
#include "runtime/core/lock.h"
#include "runtime/core/procfs.h"
#include "runtime/core/tasks.h"
#include "runtime/heap/lane.h"
#include "runtime/libc/control_signal.h"
#include "runtime/libc/threads.h"

#define MILLISECOND ((uint64_t)1000 * 1000)

/* A thread is asked again until it is outside our hooks, unless it seems to be stuck in one. */
static const uint64_t patience_with_hooks = 300 * MILLISECOND;
static const uint64_t patience_with_blockers = 200 * MILLISECOND;
static const uint64_t patience = 3000 * MILLISECOND;

enum mode { MODE_OFF, MODE_ASKING, MODE_INSISTING };

static _Atomic uint32_t mode;
static _Atomic int parker; /* The tid of the thread that stops the others. */
static _Atomic uint32_t threads_inside;
static struct parked_thread *_Atomic parked;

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

bool parking_serve(const ucontext_t *context)
{
    threads_inside++;
    bool is_wanted = mode != MODE_OFF && parker != kernel_tid();
    if (is_wanted)
        park(context);
    threads_inside--;
    return is_wanted;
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
    struct task_status status =
        round->elapsed > MILLISECOND ? task_status_of(tid) : (struct task_status){ 0 };
    siginfo_t info = { .si_signo = LEDGER_CONTROL_SIGNAL, .si_code = SI_QUEUE };
    if (MEMLOUPE_INJECTED)
        info.si_ptr = (void *)wait_mark_make("/proc/self/task", tid);
    if (status.runs_no_code ||
        (syscall(SYS_rt_tgsigqueueinfo, ledger.pid, tid, LEDGER_CONTROL_SIGNAL, &info) != 0 &&
         errno == ESRCH))
        return;
    if (round->elapsed > (status.blocks_signal ? patience_with_blockers : patience))
        round->given_up++;
    else
        round->awaited++;
}

static void add_tid(struct list *list, int tid)
{
    list_push(list, &(uintptr_t){ (uintptr_t)tid }, sizeof(uintptr_t));
}

static void ask_all(struct round *round)
{
    round->stopped.count = round->awaited = round->given_up = 0;
    add_tid(&round->stopped, kernel_tid());
    for (size_t i = 0; i < emulator_threads()->count; i++)
        add_tid(&round->stopped, (int)((uintptr_t *)emulator_threads()->items)[i]);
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
    control_signal_listen();
    parker = kernel_tid();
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

void parking_reset(void)
{
    mode = MODE_OFF;
    threads_inside = 0;
    parked = NULL;
}
