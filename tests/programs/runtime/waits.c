/* Threads wait in every way that a signal handler disturbs, while the main thread has the process scanned again
 * and again for longer than any timeout. A wait that starts over at each scan would outlast the scans. */
#include "memloupe.h"
#include "scenario.h"

#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <threads.h>
#include <time.h>

enum { MILLISECONDS = 300, LARGE = 4 << 20 };

#define SPAN (&(struct timespec){ 0, MILLISECONDS * 1000000 })
#define FAILS_WITH(call, error) ((call) == -1 && errno == (error))

static int quiet_socket(int option)
{
    int ends[2];
    CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    CHECK(!setsockopt(*ends, SOL_SOCKET, option, &(struct timeval){ 0, MILLISECONDS * 1000 }, sizeof(struct timeval)));
    while (option == SO_SNDTIMEO && send(*ends, ends, 1, MSG_DONTWAIT) > 0)
        continue;
    return *ends;
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e3 + time.tv_nsec / 1e6;
}

static int times_out_on_semaphore(void)
{
    sem_t never;
    struct timespec end;
    sem_init(&never, 0, 0);
    clock_gettime(CLOCK_REALTIME, &end);
    end.tv_sec++;
    return FAILS_WITH(sem_timedwait(&never, &end), ETIMEDOUT);
}

static void *drain_slowly(void *file)
{
    static char bytes[LARGE];
    usleep(MILLISECONDS * 1000);
    struct iovec parts[] = { { bytes, 10 }, { bytes + 10, LARGE / 2 - 10 } };
    CHECK(recv((int)(long)file, bytes, LARGE / 2, MSG_WAITALL) == LARGE / 2);
    CHECK(recvmsg((int)(long)file, &(struct msghdr){ .msg_iov = parts, .msg_iovlen = 2 }, MSG_WAITALL) == LARGE / 2);
    return NULL;
}

static int writes_all(long form)
{
    static char bytes[LARGE];
    struct iovec parts[] = { { bytes, 10 }, { bytes, LARGE / 2 - 10 }, { bytes, LARGE / 2 } };
    int ends[2];
    pthread_t reader;
    CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends) &&
          !pthread_create(&reader, NULL, drain_slowly, (void *)(long)ends[1]));
    long written = form == 0   ? write(*ends, bytes, LARGE)
                   : form == 1 ? writev(*ends, parts, 3)
                               : sendmsg(*ends, &(struct msghdr){ .msg_iov = parts, .msg_iovlen = 3 }, 0);
    return written == LARGE && !pthread_join(reader, NULL);
}

static int ends_as_alone(long way)
{
    struct timespec span = *SPAN;
    struct epoll_event event;
    sigset_t set;
    int word = 0;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR2);
    switch (way) {
    case 0: return poll(NULL, 0, MILLISECONDS) == 0;
    case 1: return ppoll(NULL, 0, SPAN, NULL) == 0;
    case 2: return select(0, NULL, NULL, NULL, &(struct timeval){ 0, MILLISECONDS * 1000 }) == 0;
    case 3: return pselect(0, NULL, NULL, NULL, SPAN, NULL) == 0;
    case 4: return epoll_wait(epoll_create1(0), &event, 1, MILLISECONDS) == 0;
    case 5: return nanosleep(SPAN, NULL) == 0;
    case 6: return nanosleep(&span, &span) == 0;
    case 7: return clock_nanosleep(CLOCK_MONOTONIC, 0, SPAN, NULL) == 0;
    case 8: return usleep(MILLISECONDS * 1000) == 0;
    case 9: return sleep(1) == 0;
    case 10: return thrd_sleep(SPAN, NULL) == 0;
    case 11: return FAILS_WITH(sigtimedwait(&set, NULL, SPAN), EAGAIN);
    case 12: return FAILS_WITH(syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, SPAN), ETIMEDOUT);
    case 13: return FAILS_WITH(recv(quiet_socket(SO_RCVTIMEO), &word, 1, 0), EAGAIN);
    case 14: return FAILS_WITH(read(quiet_socket(SO_RCVTIMEO), &word, 1), EAGAIN);
    case 15: return FAILS_WITH(send(quiet_socket(SO_SNDTIMEO), &word, 1, 0), EAGAIN);
    case 16: return times_out_on_semaphore();
    case 17: return syscall(SYS_ppoll, NULL, 0, &span, NULL, 8) == 0;
    case 18: return syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, SPAN, NULL) == 0;
    default: return writes_all(way - 19);
    }
}

enum { WAYS = 22 };
static atomic_int unfinished = WAYS;

static void *wait_once(void *way)
{
    double start = now();
    if (!ends_as_alone((long)way))
        printf("way %ld failed: %s\n", (long)way, strerror(errno));
    else if (now() - start < MILLISECONDS - 10) /* A socket's timeout is in ticks. */
        printf("way %ld ended early\n", (long)way);
    unfinished--;
    return NULL;
}

SCENARIO(under_scans)
{
    pthread_t thread;
    for (long way = 0; way < WAYS; way++)
        CHECK(!pthread_create(&thread, NULL, wait_once, (void *)way));
    for (double start = now(); unfinished && now() - start < 60000; usleep(20000))
        memloupe_check_leaks();
    printf("%d unfinished\n", unfinished);
}

static void on_alarm(int number) { (void)number; }

SCENARIO(own_signal)
{
    struct timespec left;
    sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_alarm }, NULL);
    ualarm(20000, 20000);
    CHECK(FAILS_WITH(poll(NULL, 0, 100000), EINTR));
    CHECK(FAILS_WITH(nanosleep(&(struct timespec){ 1000, 0 }, &left), EINTR) && left.tv_sec > 900);
    CHECK(sleep(1000) > 900);
}

MAIN
