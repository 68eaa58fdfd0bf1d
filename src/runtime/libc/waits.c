#include "runtime/libc/waits.h"

#include "freestanding/kernel.h"
#include "freestanding/time_units.h"
#include "runtime/core/state.h"
#include "runtime/libc/libc.h"
#include "runtime/loader/linking.h"

#include <poll.h>
#include <sys/socket.h>
#include <time.h>

enum {
    COARSEST_TICK = 10 * MILLISECOND,
    LIBC_FRAMES = 1024,
};

/* libc's own, since a library that fakes the time may itself read or wait. */
static int (*read_clock)(clockid_t, struct timespec *);
static THREAD_LOCAL struct wait *current;

void waits_start(void)
{
    read_clock = linking_in(libc_object(), "clock_gettime").address;
}

/* Capped at a century, so that sums cannot wrap. */
static uint64_t nanoseconds(time_t seconds, long part)
{
    return lesser((uint64_t)seconds, UINT32_MAX) * SECOND + (uint64_t)part;
}

static uint64_t time_on(clockid_t clock)
{
    struct timespec now = { 0 };
    if (read_clock)
        read_clock(clock, &now);
    return nanoseconds(now.tv_sec, now.tv_nsec);
}

uint64_t waits_now(void)
{
    return time_on(CLOCK_MONOTONIC);
}

static uintptr_t seal_of(const struct wait *wait)
{
    return ~(uintptr_t)wait;
}

bool waits_note_interruption(const ucontext_t *context, uint64_t time)
{
    struct registers registers;
    arch_context_registers(context, &registers);
    struct wait *wait = current;
    long result;
    if ((uintptr_t)wait - registers.value[ARCH_STACK_POINTER] > LIBC_FRAMES || wait->seal != seal_of(wait) ||
        !arch_system_call_result(context, &result))
        return false;
    wait->kernel_result = result;
    wait->interrupted_at = time;
    return true;
}

HOT_INLINE long attempt(struct wait *wait)
{
    const long *a = wait->arguments;
    struct wait *outer = current;
    wait->kernel_result = 0;
    wait->seal = seal_of(wait);
    current = wait;
    atomic_signal_fence(memory_order_seq_cst);
    long result = wait->call(a[0], a[1], a[2], a[3], a[4], a[5], a[6]);
    atomic_signal_fence(memory_order_seq_cst);
    current = outer;
    return result;
}

static bool has_timeout(const struct wait *wait)
{
    long timeout = wait->arguments[wait->timeout_at];
    return wait->form == TIMEOUT_MILLISECONDS ? (int)timeout > 0 : wait->form != TIMEOUT_NONE && timeout;
}

/* The kernel has just read the timeout, so it is readable. */
static uint64_t deadline_of(const struct wait *wait)
{
    const long *timeout = &wait->arguments[wait->timeout_at];
    if (wait->form == TIMEOUT_MILLISECONDS)
        return wait->began + (uint64_t)(int)*timeout * MILLISECOND;
    if (wait->form == TIMEOUT_TIMEVAL) {
        const struct timeval *left = (const struct timeval *)*timeout;
        return wait->interrupted_at + nanoseconds(left->tv_sec, left->tv_usec * MICROSECOND);
    }
    const struct timespec *span = (const struct timespec *)*timeout;
    bool is_overwritten =
        wait->form == TIMEOUT_UPDATED_TIMESPEC || (wait->form == TIMEOUT_SLEEP && timeout[1] == timeout[0]);
    return (is_overwritten ? wait->interrupted_at : wait->began) + nanoseconds(span->tv_sec, span->tv_nsec);
}

static uint64_t time_until(uint64_t deadline)
{
    return deadline - lesser(waits_now(), deadline);
}

static long resume_timed(struct wait *wait, int error_before)
{
    long *timeout = &wait->arguments[wait->timeout_at];
    uint64_t deadline = has_timeout(wait) ? deadline_of(wait) : 0;
    long result;
    do {
        uint64_t left = time_until(deadline);
        struct timespec span = as_timespec(left);
        if (deadline && wait->form == TIMEOUT_MILLISECONDS)
            *timeout = (long)((left + MILLISECOND - 1) / MILLISECOND);
        else if (deadline && wait->form == TIMEOUT_TIMEVAL)
            *(struct timeval *)*timeout = (struct timeval){ span.tv_sec, span.tv_nsec / MICROSECOND };
        else if (deadline)
            *timeout = (long)&span;
        errno = error_before;
        result = attempt(wait);
        *timeout = *timeout == (long)&span ? 0 : *timeout;
    } while (wait->kernel_result == -EINTR);
    return result;
}

static bool read_option(long socket, int option, void *value, socklen_t size)
{
    return syscall(SYS_getsockopt, socket, SOL_SOCKET, option, value, &size) == 0;
}

/* A socket's timeout cannot be shortened for one call, so the rest of it is spent in poll. False, with errno
 * set, if the call is to fail. */
static bool await_socket(const struct wait *wait)
{
    struct timeval timeout;
    if (!read_option(wait->arguments[0], wait->form == TIMEOUT_RECEIVE ? SO_RCVTIMEO : SO_SNDTIMEO, &timeout,
                     sizeof timeout) ||
        !(timeout.tv_sec || timeout.tv_usec))
        return true;
    struct timespec left =
        as_timespec(time_until(wait->began + nanoseconds(timeout.tv_sec, timeout.tv_usec * MICROSECOND)));
    struct pollfd socket = { (int)wait->arguments[0], wait->form == TIMEOUT_RECEIVE ? POLLIN : POLLOUT, 0 };
    int ready = ppoll(&socket, 1, &left, NULL);
    if (!ready)
        errno = wait->form == TIMEOUT_CONNECT ? EINPROGRESS : EAGAIN;
    return ready > 0;
}

bool wait_cut_stream_short(const struct wait *wait)
{
    if (likely(wait->kernel_result <= 0))
        return false;
    KEEP_ERRNO;
    int type = SOCK_STREAM;
    read_option(wait->arguments[0], SO_TYPE, &type, sizeof type);
    return type == SOCK_STREAM;
}

static bool is_unfinished(const struct wait *wait)
{
    return wait->is_whole_transfer && wait->kernel_result < wait->arguments[2] && wait_cut_stream_short(wait);
}

static long resume_transfer(struct wait *wait, long result, int error_before)
{
    long done = 0;
    while (wait->kernel_result == -EINTR || is_unfinished(wait)) {
        long moved = wait->kernel_result > 0 ? wait->kernel_result : 0;
        done += moved;
        wait->arguments[1] += moved;
        wait->arguments[2] -= moved;
        if (!await_socket(wait)) {
            result = -1;
            break;
        }
        errno = error_before;
        result = attempt(wait);
    }
    if (!done && result < 0)
        return result;
    /* Some of these calls return an int, whose upper half may be anything. */
    if (done || (int)result != -1)
        errno = error_before;
    return done && result < 0 ? done : done + result;
}

long wait_through(struct wait *wait)
{
    bool is_transfer = wait->form >= TIMEOUT_RECEIVE;
    if (gate.generation != GATE_CLOSED && is_transfer)
        wait->began = time_on(CLOCK_MONOTONIC_COARSE) + COARSEST_TICK;
    else if (!runtime_has_withdrawn() && !is_transfer && has_timeout(wait))
        wait->began = waits_now();
    int error_before = errno;
    long result = attempt(wait);
    if (likely(!wait->kernel_result))
        return result;
    if (is_transfer)
        return resume_transfer(wait, result, error_before);
    return wait->kernel_result == -EINTR ? resume_timed(wait, error_before) : result;
}
