/* Busy and waiting threads, and a main thread that obeys its input: "l" leaks, and any letter is answered. */
#include "scenario.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/socket.h>

static _Atomic int stopping;
static _Atomic long interruptions;
static int never[2], silent[2];

static void *churn(void *unused)
{
    void **volatile list = NULL;
    for (unsigned i = 0; !stopping; i++) {
        void **node = calloc(1, 24 + i % 100);
        *node = list;
        list = realloc(node, 24 + i % 3000);
        for (; i % 64 == 63 && list; free(node))
            list = *(node = list);
        if (i % 256 == 0)
            usleep(200);
    }
    for (void **node; list; free(node))
        list = *(node = list);
    return unused;
}

static void *wait_in_read(void *unused)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    void *volatile held = malloc(7001);
    CHECK(read(never[0], held, 1) == 0);
    free(held);
    return unused;
}

static void *wait_in_poll(void *unused)
{
    while (poll(&(struct pollfd){ never[0], POLLIN, 0 }, 1, -1) < 0)
        interruptions++;
    return unused;
}

static void *wait_in_epoll(void *unused)
{
    int set = epoll_create1(0);
    struct epoll_event event = { .events = EPOLLIN };
    CHECK(epoll_ctl(set, EPOLL_CTL_ADD, never[0], &event) == 0);
    while (epoll_pwait(set, &event, 1, -1, NULL) < 0)
        interruptions++;
    return unused;
}

static void *read_with_timeout(void *unused)
{
    for (char byte; read(silent[0], &byte, 1) < 0;)
        interruptions++;
    return unused;
}

static void *receive_with_timeout(void *unused)
{
    for (char byte; recvfrom(silent[0], &byte, 1, 0, NULL, NULL) < 0;)
        interruptions++;
    return unused;
}

SCENARIO(serve)
{
    void *(*const roles[])(void *) = { churn, churn, wait_in_read, wait_in_poll, wait_in_epoll,
                                       read_with_timeout, receive_with_timeout };
    enum { COUNT = sizeof roles / sizeof *roles };
    pthread_t threads[COUNT];
    CHECK(pipe(never) == 0 && socketpair(AF_UNIX, SOCK_STREAM, 0, silent) == 0);
    struct timeval timeout = { .tv_sec = 1000 };
    CHECK(setsockopt(silent[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout) == 0);
    for (int i = 0; i < COUNT; i++)
        CHECK(pthread_create(&threads[i], NULL, roles[i], NULL) == 0);
    for (int letter; (letter = getchar()) != EOF;) {
        if (letter == 'l')
            lose(1001);
        printf("%d\n", getpid());
        fflush(stdout);
    }
    stopping = 1;
    close(never[1]);
    close(silent[1]);
    for (int i = 0; i < COUNT; i++)
        pthread_join(threads[i], NULL);
    printf("%ld interruptions\n", interruptions);
}

MAIN
