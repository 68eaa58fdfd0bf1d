/* The calls that a signal handler disturbs in spite of SA_RESTART; see signal(7) and process/waits.h. */
#include "runtime/libc/waits.h"
#include "runtime/hooks/hooks.h"
#include "runtime/loader/linking.h"

#include <linux/futex.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>

/* Weak, since the runtime for --track-fds has its own for some. */
#define WAITING_HOOK(name, ...)                                                                              \
    EXPORT __attribute__((weak)) long hook_##name(long, long, long, long, long, long) __asm__(#name);        \
    long hook_##name(long a, long b, long c, long d, long e, long f)                                         \
    {                                                                                                        \
        return wait_through(&(struct wait){ NEXT_NAMED(#name), { a, b, c, d, e, f }, .form = __VA_ARGS__ }); \
    }

static bool is_relative_sleep(long clock, long flags)
{
    return !(flags & TIMER_ABSTIME) &&
           ((int)clock == CLOCK_REALTIME || (int)clock == CLOCK_MONOTONIC || (int)clock == CLOCK_BOOTTIME);
}

static bool waits_for_all(long flags)
{
    return (flags & (MSG_WAITALL | MSG_PEEK | MSG_TRUNC)) == MSG_WAITALL;
}

WAITING_HOOK(poll, TIMEOUT_MILLISECONDS, 2)
WAITING_HOOK(__poll_chk, TIMEOUT_MILLISECONDS, 2)
WAITING_HOOK(epoll_wait, TIMEOUT_MILLISECONDS, 3)
WAITING_HOOK(epoll_pwait, TIMEOUT_MILLISECONDS, 3)
WAITING_HOOK(ppoll, TIMEOUT_TIMESPEC, 2)
WAITING_HOOK(__ppoll_chk, TIMEOUT_TIMESPEC, 2)
WAITING_HOOK(pselect, TIMEOUT_TIMESPEC, 4)
WAITING_HOOK(sigtimedwait, TIMEOUT_TIMESPEC, 2)
WAITING_HOOK(semtimedop, TIMEOUT_TIMESPEC, 3)
WAITING_HOOK(select, TIMEOUT_TIMEVAL, 4)
WAITING_HOOK(nanosleep, TIMEOUT_SLEEP, 0)
WAITING_HOOK(thrd_sleep, TIMEOUT_SLEEP, 0)
WAITING_HOOK(clock_nanosleep, is_relative_sleep(a, b) ? TIMEOUT_SLEEP : TIMEOUT_NONE, 2)
WAITING_HOOK(pause, TIMEOUT_NONE)
WAITING_HOOK(sigsuspend, TIMEOUT_NONE)
WAITING_HOOK(sigwaitinfo, TIMEOUT_NONE)
WAITING_HOOK(sem_timedwait, TIMEOUT_NONE)
WAITING_HOOK(semop, TIMEOUT_NONE)
WAITING_HOOK(msgrcv, TIMEOUT_NONE)
WAITING_HOOK(msgsnd, TIMEOUT_NONE)
#if __GLIBC_PREREQ(2, 35)
WAITING_HOOK(sem_clockwait, TIMEOUT_NONE)
WAITING_HOOK(epoll_pwait2, TIMEOUT_TIMESPEC, 3)
#endif

WAITING_HOOK(accept, TIMEOUT_RECEIVE)
WAITING_HOOK(accept4, TIMEOUT_RECEIVE)
WAITING_HOOK(read, TIMEOUT_RECEIVE)
WAITING_HOOK(__read_chk, TIMEOUT_RECEIVE)
WAITING_HOOK(readv, TIMEOUT_RECEIVE)
WAITING_HOOK(recv, TIMEOUT_RECEIVE, .is_whole_transfer = waits_for_all(d))
WAITING_HOOK(__recv_chk, TIMEOUT_RECEIVE, .is_whole_transfer = waits_for_all(e))
WAITING_HOOK(recvfrom, TIMEOUT_RECEIVE, .is_whole_transfer = waits_for_all(d))
WAITING_HOOK(__recvfrom_chk, TIMEOUT_RECEIVE)
WAITING_HOOK(recvmmsg, TIMEOUT_RECEIVE)
WAITING_HOOK(connect, TIMEOUT_CONNECT)
WAITING_HOOK(write, TIMEOUT_SEND, .is_whole_transfer = true)
WAITING_HOOK(send, TIMEOUT_SEND, .is_whole_transfer = true)
WAITING_HOOK(sendto, TIMEOUT_SEND, .is_whole_transfer = true)
WAITING_HOOK(sendmmsg, TIMEOUT_SEND)

/* Moves the rest of a vector of which a scan let only `done` bytes through, one part at a time. */
COLD static long finish_vector(long (*move)(long, long, long, long, long, long), long file,
                               const struct iovec *parts, size_t count, long flags, long done)
{
    KEEP_ERRNO;
    size_t skipped = (size_t)done;
    for (const struct iovec *part = parts; part < parts + count; part++) {
        size_t start = lesser(skipped, part->iov_len);
        long rest = (long)(part->iov_len - start);
        long moved = rest ? move(file, (long)part->iov_base + (long)start, rest, flags, 0, 0) : 0;
        skipped -= start;
        done += moved > 0 ? moved : 0;
        if (moved != rest)
            break;
    }
    return done;
}

EXPORT long hook_writev(long file, const struct iovec *parts, long count) __asm__("writev");
EXPORT long hook_sendmsg(long file, const struct msghdr *message, long flags) __asm__("sendmsg");
EXPORT long hook_recvmsg(long file, const struct msghdr *message, long flags) __asm__("recvmsg");

long hook_writev(long file, const struct iovec *parts, long count)
{
    struct wait wait = { NEXT_NAMED("writev"), { file, (long)parts, count }, .form = TIMEOUT_SEND };
    long done = wait_through(&wait);
    return wait_cut_stream_short(&wait) ? finish_vector(hook_write, file, parts, (size_t)(int)count, 0, done)
                                        : done;
}

long hook_sendmsg(long file, const struct msghdr *message, long flags)
{
    struct wait wait = { NEXT_NAMED("sendmsg"), { file, (long)message, flags }, .form = TIMEOUT_SEND };
    long done = wait_through(&wait);
    return wait_cut_stream_short(&wait)
               ? finish_vector(hook_send, file, message->msg_iov, message->msg_iovlen, flags, done)
               : done;
}

long hook_recvmsg(long file, const struct msghdr *message, long flags)
{
    struct wait wait = { NEXT_NAMED("recvmsg"), { file, (long)message, flags }, .form = TIMEOUT_RECEIVE };
    long done = wait_through(&wait);
    return waits_for_all(flags) && wait_cut_stream_short(&wait) && !message->msg_controllen
               ? finish_vector(hook_recv, file, message->msg_iov, message->msg_iovlen, flags, done)
               : done;
}

/* libc's own two reach nanosleep without passing its hook. */

EXPORT int usleep(useconds_t microseconds);
EXPORT unsigned sleep(unsigned seconds);

int usleep(useconds_t microseconds)
{
    struct timespec span = { microseconds / 1000000, microseconds % 1000000 * 1000L };
    return (int)hook_nanosleep((long)&span, 0, 0, 0, 0, 0);
}

unsigned sleep(unsigned seconds)
{
    struct timespec span = { seconds, 0 };
    return (int)hook_nanosleep((long)&span, (long)&span, 0, 0, 0, 0) ? (unsigned)span.tv_sec : 0;
}

enum { EPOLL_PWAIT2 = 441 }; /* Older headers lack it. */

/* The positions count the call's number too. */
static const struct direct_wait {
    long number;
    enum timeout_form form;
    unsigned timeout_at;
} direct_waits[] = {
    { SYS_futex, TIMEOUT_TIMESPEC, 4 },         { SYS_epoll_pwait, TIMEOUT_MILLISECONDS, 4 },
    { SYS_io_getevents, TIMEOUT_TIMESPEC, 5 },  { SYS_rt_sigtimedwait, TIMEOUT_TIMESPEC, 3 },
    { SYS_nanosleep, TIMEOUT_SLEEP, 1 },        { SYS_clock_nanosleep, TIMEOUT_SLEEP, 3 },
    { SYS_ppoll, TIMEOUT_UPDATED_TIMESPEC, 3 }, { SYS_pselect6, TIMEOUT_UPDATED_TIMESPEC, 5 },
    { EPOLL_PWAIT2, TIMEOUT_TIMESPEC, 4 },
#ifdef SYS_poll /* Newer processors lack the oldest calls. */
    { SYS_poll, TIMEOUT_MILLISECONDS, 3 },      { SYS_epoll_wait, TIMEOUT_MILLISECONDS, 4 },
    { SYS_select, TIMEOUT_TIMEVAL, 5 },
#endif
};

static const struct direct_wait *direct_wait_of(long number)
{
    for (size_t i = 0; i < COUNT_OF(direct_waits); i++)
        if (direct_waits[i].number == number)
            return &direct_waits[i];
    return NULL;
}

bool hooks_system_call_may_wait(long number)
{
    return direct_wait_of(number);
}

long hooks_wait_in_system_call(void *next, long number, long a, long b, long c, long d, long e, long f)
{
    const struct direct_wait *kind = direct_wait_of(number);
    bool is_relative = kind && (number != SYS_futex || (b & FUTEX_CMD_MASK) == FUTEX_WAIT) &&
                       (number != SYS_clock_nanosleep || is_relative_sleep(a, b));
    return wait_through(&(struct wait){ next,
                                        { number, a, b, c, d, e, f },
                                        .form = is_relative ? kind->form : TIMEOUT_NONE,
                                        .timeout_at = is_relative ? kind->timeout_at : 0 });
}
