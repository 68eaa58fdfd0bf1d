#include "runtime/heat/clocks.h"

#include "freestanding/kernel.h"
#include "freestanding/time_units.h"
#include "runtime/core/pages.h"
#include "runtime/heat/locate.h"

#include <linux/perf_event.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <time.h>

enum { MOST_TICKS = 4096, SHARE_OF_QUEUE = 64, TIMER_MARK = 0x6d6c7068 };

static _Atomic bool perf_is_refused;

static size_t mapping_size(void)
{
    return 2 * page_size;
}

static int open_event(struct perf_event_attr attributes)
{
    attributes.size = sizeof attributes;
    attributes.exclude_kernel = attributes.exclude_hv = true;
    return (int)syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

static void *map_event(int event)
{
    long start = event < 0
                     ? -1
                     : syscall(SYS_mmap, NULL, mapping_size(), PROT_READ | PROT_WRITE, MAP_SHARED, event, 0);
    return start == -1 ? NULL : (void *)start;
}

static void unmap_event(void **mapping)
{
    if (*mapping)
        syscall(SYS_munmap, *mapping, mapping_size());
    *mapping = NULL;
}

static void *start_clock_event(uint64_t period)
{
    int event = open_event((struct perf_event_attr){ .type = PERF_TYPE_SOFTWARE,
                                                     .config = PERF_COUNT_SW_CPU_CLOCK,
                                                     .sample_period = period,
                                                     .disabled = true });
    perf_is_refused = event < 0 && errno != EMFILE && errno != ENFILE;
    void *mapping = map_event(event);
    struct rlimit queue = { 0 };
    getrlimit(RLIMIT_SIGPENDING, &queue);
    size_t ticks = lesser(queue.rlim_cur / SHARE_OF_QUEUE, MOST_TICKS);
    if (mapping &&
        (ticks < SHARE_OF_QUEUE || syscall(SYS_fcntl, event, F_SETSIG, LEDGER_CONTROL_SIGNAL) != 0 ||
         syscall(SYS_fcntl, event, F_SETOWN_EX, &(struct f_owner_ex){ F_OWNER_TID, kernel_tid() }) != 0 ||
         syscall(SYS_fcntl, event, F_SETFL, O_ASYNC) != 0 ||
         syscall(SYS_ioctl, event, PERF_EVENT_IOC_REFRESH, ticks) != 0))
        unmap_event(&mapping);
    kernel_close(event);
    return mapping;
}

static void *start_address_event(uint64_t period)
{
    int event = open_event((struct perf_event_attr){ .type = (uint32_t)heat_settings.event_type,
                                                     .config = heat_settings.event_config[0],
                                                     .config1 = heat_settings.event_config[1],
                                                     .freq = true,
                                                     .sample_freq = greater(SECOND / period, 1),
                                                     .precise_ip = 2,
                                                     .sample_type = PERF_SAMPLE_ADDR | PERF_SAMPLE_PERIOD |
                                                                    PERF_SAMPLE_WEIGHT });
    void *mapping = map_event(event);
    kernel_close(event);
    return mapping;
}

static void start_timer(struct thread_clock *clock)
{
    struct sigevent notice = { .sigev_notify = SIGEV_THREAD_ID,
                               .sigev_signo = LEDGER_CONTROL_SIGNAL,
                               .sigev_value.sival_int = TIMER_MARK };
    notice._sigev_un._tid = kernel_tid();
    struct timespec period = { (time_t)(clock->period / SECOND), (long)(clock->period % SECOND) };
    clock->has_timer = syscall(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, &notice, &clock->timer) == 0;
    if (clock->has_timer)
        syscall(SYS_timer_settime, clock->timer, 0, &(struct itimerspec){ period, period }, NULL);
}

void clock_start(struct thread_clock *clock, uint64_t period)
{
    KEEP_ERRNO;
    clock_stop(clock);
    clock->period = period;
    /* A seccomp filter may kill for perf_event_open rather than refuse it. */
    if (!perf_is_refused && syscall(SYS_prctl, PR_GET_SECCOMP, 0, 0, 0, 0) == 0)
        clock->event = start_clock_event(period);
    if (!clock->event)
        start_timer(clock);
    else if (heat_settings.has_address_event)
        clock->address_event = start_address_event(period);
}

void clock_stop(struct thread_clock *clock)
{
    KEEP_ERRNO;
    unmap_event(&clock->event);
    unmap_event(&clock->address_event);
    if (clock->has_timer)
        syscall(SYS_timer_delete, clock->timer);
    clock->has_timer = false;
}

bool clock_sent(const siginfo_t *info)
{
    return info->si_code == POLL_IN || info->si_code == POLL_HUP ||
           (info->si_code == SI_TIMER && info->si_value.sival_int == TIMER_MARK);
}

bool clock_has_run_out(const siginfo_t *info)
{
    return info->si_code == POLL_HUP;
}

unsigned clock_periods(const siginfo_t *info)
{
    return info->si_code == SI_TIMER ? 1 + (unsigned)info->si_overrun : 1;
}

void clock_each_address(struct thread_clock *clock, void (*visit)(uintptr_t address, uint64_t latency))
{
    struct perf_event_mmap_page *control = clock->address_event;
    if (!control)
        return;
    const uint64_t *ring = (const uint64_t *)((char *)control + page_size);
    size_t words = page_size / sizeof *ring;
    uint64_t head = __atomic_load_n(&control->data_head, __ATOMIC_ACQUIRE);
    for (uint64_t at = control->data_tail; at < head;) {
        size_t first = at / sizeof *ring;
        struct perf_event_header header;
        memcpy(&header, &ring[first % words], sizeof header);
        /* The address, the period and the latency follow in that order. Newer processors add to the last
         * word. */
        if (header.type == PERF_RECORD_SAMPLE)
            visit(ring[(first + 1) % words],
                  ring[(first + 2) % words] * greater((uint32_t)ring[(first + 3) % words], 1));
        at += greater(header.size, sizeof header);
    }
    __atomic_store_n(&control->data_tail, head, __ATOMIC_RELEASE);
}
