/* The program's threads and where their stacks are. An ended thread stays listed while glibc may be keeping
 * its stack for reuse, since the pointers left there must not hide leaks. A stack that the program supplied
 * is scrubbed instead, since the program may put it to another use. */
#pragma once

#include "runtime/core/support.h"

#include <pthread.h>
#include <signal.h>

/* See heat/clocks.h. A zeroed one is stopped. */
struct thread_clock {
    void *event, *address_event; /* Their mappings, which keep them alive. */
    bool has_timer;
    int timer;
    uint64_t period;
    uint64_t last_tick;
};

struct thread {
    struct thread *next;
    int tid; /* 0 until it starts. */
    bool is_main;
    bool owns_stack; /* False if the program supplied the memory. */
    _Atomic bool ended;
    struct range stack;   /* With glibc's descriptor and thread-local storage. Empty if it is not known. */
    uintptr_t frames_end; /* Below its thread-local storage; 0 unless it came through thread_main. */
    uintptr_t descriptor; /* What pthread_self gives. */
    const int *joinable;  /* glibc's copy of the tid: 0 when the thread has ended, -1 once it is joined. */
    uintptr_t witness,
        testimony; /* A word of its storage, and what that holds until the stack is used again. */
    void *(*start)(void *);
    void *argument;
    void *signal_stack;           /* Ours. */
    void *displaced_signal_stack; /* The program's, while ours is in its place. */
    struct range unscrubbed;      /* What is left to scrub of a supplied stack, once the thread has ended. */
    uint64_t inherited_mask;      /* See process/fault_mask.h. */
    struct lane *lane;
    struct thread_clock clock;
};

/* What the layers above do in the course of a thread's life. */
struct thread_listener {
    void (*started)(void);
    void (*ending)(void);              /* On the thread, which may yet allocate. */
    void (*gone)(struct lane *lane);   /* On another. */
    void (*scrub)(struct range stack); /* Clears the pointers in dead frames. */
};

void threads_start(struct thread_listener listener);
void threads_reset(void);

/* NULL for a thread that has not been listed yet. */
INTERNAL THREAD_LOCAL struct thread *this_thread;

/* Lists a thread that libc started unseen, when it first asks. NULL without memory. */
struct thread *thread_current(void);
/* The first of the list, which changes only under the tables' lock. */
struct thread *threads_list(void);
bool threads_are_several(void);
/* The bytes of static thread-local storage in each thread. */
size_t threads_storage_size(void);
/* The thread-local variables of jemalloc, tcmalloc or mimalloc; empty for any other allocator. */
struct range thread_allocator_storage(const struct thread *thread);

/* `attributes` may be NULL. */
size_t thread_stack_size(const pthread_attr_t *attributes);
/* Have the new thread run thread_main on the result, or call thread_discard if it could not be created. */
struct thread *thread_prepare(void *(*start)(void *), void *argument, const pthread_attr_t *attributes);
void *thread_main(void *prepared);
void thread_discard(struct thread *prepared);
void thread_was_joined(pthread_t id);
