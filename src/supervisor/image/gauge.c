#include "supervisor/image/gauge.h"

#include "freestanding/time_units.h"
#include "ledger/ledger.h"
#include "ledger/message.h"
#include "supervisor/proc.h"

#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/queue.h>

enum {
    PAUSE = SECOND / 100,
    IDLE_PER_ROUND = 20,
    STACK_SIZE = 256 * 1024,
};

struct gauge {
    LIST_ENTRY(gauge) link;
    int pid;
    struct ledger_header *header; /* A mapping of its own, since the supervisor's moves. */
    struct readings waiting;
};

/* Guards the list, the readings that wait, and `is_wanted`. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, gauge) gauges;
static pthread_cond_t dismissal;
static pthread_t stand_in;
static bool is_wanted;
static _Atomic uint64_t busy_since;

static void take_lock(void)
{
    pthread_mutex_lock(&lock);
}

static void release_lock(void)
{
    pthread_mutex_unlock(&lock);
}

struct gauge *gauge_open(int pid, int ledger)
{
    struct ledger_header *header = mmap(NULL, sizeof *header, PROT_READ | PROT_WRITE, MAP_SHARED, ledger, 0);
    if (header == MAP_FAILED)
        return NULL;
    struct gauge *gauge = xmalloc(sizeof *gauge);
    *gauge = (struct gauge){ .pid = pid, .header = header };
    take_lock();
    LIST_INSERT_HEAD(&gauges, gauge, link);
    release_lock();
    return gauge;
}

void gauge_close(struct gauge *gauge)
{
    if (!gauge)
        return;
    take_lock();
    LIST_REMOVE(gauge, link);
    release_lock();
    munmap(gauge->header, sizeof *gauge->header);
    free(gauge->waiting.items);
    free(gauge);
}

static void read_gauge(struct gauge *gauge)
{
    uint64_t resident = proc_resident(gauge->pid);
    if (!resident)
        return;
    struct reading reading = { .moment = ledger_now(), .resident = resident };
    reading.highest = atomic_exchange(&gauge->header->highest, 0);
    reading.heap = gauge->header->rough_heap;
    VECTOR_PUSH(&gauge->waiting, reading);
}

struct readings gauge_take(struct gauge *gauge, bool afresh)
{
    take_lock();
    if (afresh)
        read_gauge(gauge);
    struct readings readings = gauge->waiting;
    gauge->waiting = (struct readings){ 0 };
    release_lock();
    return readings;
}

static void *stand_in_while_busy(void *unused)
{
    take_lock();
    for (uint64_t started = ledger_now(); is_wanted;) {
        uint64_t since = busy_since;
        uint64_t now = ledger_now();
        struct gauge *gauge;
        if (since && now - since > PAUSE / 2)
            LIST_FOREACH(gauge, &gauges, link)
        if (gauge->header->state == LEDGER_RUNNING)
            read_gauge(gauge);
        /* A long run has longer intervals between its samples, and many processes take long to read. */
        uint64_t due = now + PAUSE + (now - started) / 1000 + (ledger_now() - now) * IDLE_PER_ROUND;
        pthread_cond_timedwait(&dismissal, &lock,
                               &(struct timespec){ (time_t)(due / SECOND), (long)(due % SECOND) });
    }
    release_lock();
    return unused;
}

void gauges_start_stand_in(void)
{
    pthread_condattr_t clock;
    pthread_condattr_init(&clock);
    pthread_condattr_setclock(&clock, CLOCK_MONOTONIC);
    pthread_cond_init(&dismissal, &clock);
    pthread_condattr_destroy(&clock);
    /* A forked copy must not inherit the lock from a thread that it does not have. */
    pthread_atfork(take_lock, release_lock, release_lock);

    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    take_lock();
    is_wanted = pthread_create(&stand_in, &attributes, stand_in_while_busy, NULL) == 0;
    release_lock();
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
}

void gauges_stop_stand_in(void)
{
    if (!is_wanted)
        return;
    take_lock();
    is_wanted = false;
    pthread_cond_signal(&dismissal);
    release_lock();
    pthread_join(stand_in, NULL);
}

void gauges_set_busy(bool is_busy)
{
    busy_since = is_busy ? ledger_now() : 0;
}
