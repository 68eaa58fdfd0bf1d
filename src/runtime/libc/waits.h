/* Keeps a scan from showing in the calls that it interrupts.
 *
 * The signal that parks a thread makes a wait fail with EINTR, or a transfer end short. Only the caller knows
 * how much of a timeout was left. So a hook announces each such call, the handler notes that it was the one
 * to end it, and the hook makes the call again for what is left. */
#pragma once

#include "arch/arch.h"
#include "runtime/core/support.h"

/* Every such call takes at most six integers or pointers. */
enum { WAIT_ARGUMENTS = 7 }; /* One more, for libc's syscall. */
typedef long waiting_call(long, long, long, long, long, long, long);

enum timeout_form {
    TIMEOUT_NONE, /* Or an absolute one. */
    TIMEOUT_MILLISECONDS,
    TIMEOUT_TIMESPEC,
    TIMEOUT_SLEEP, /* A timespec, followed by one that gets what is left. */
    /* These two get what is left. */
    TIMEOUT_UPDATED_TIMESPEC,
    TIMEOUT_TIMEVAL,
    /* These have the socket's own, and a descriptor as the first argument. */
    TIMEOUT_RECEIVE,
    TIMEOUT_SEND,
    TIMEOUT_CONNECT,
};

struct wait {
    waiting_call *call;
    long arguments[WAIT_ARGUMENTS];
    enum timeout_form form;
    unsigned timeout_at;
    bool is_whole_transfer; /* It moves all the bytes that its second and third arguments describe. */

    uintptr_t seal; /* Tells a running call from one that a longjmp has left. */
    uint64_t began;
    volatile uint64_t interrupted_at;
    volatile long kernel_result;
};

void waits_start(void);
/* Makes the call. Only the members above `seal` need be set. */
long wait_through(struct wait *wait);
/* Afterwards: whether a scan may have ended a transfer on a stream before all was moved. */
bool wait_cut_stream_short(const struct wait *wait);

uint64_t waits_now(void);
/* From the handler. False if no hook is going to deal with the interruption. */
bool waits_note_interruption(const ucontext_t *context, uint64_t time);
