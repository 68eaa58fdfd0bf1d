/* Starts and joins each thread through us, so that its stack is known. */
#include "runtime/libc/threads.h"
#include "runtime/heap/lane.h"
#include "runtime/libc/control_signal.h"
#include "runtime/loader/linking.h"
#include "runtime/modes/address_space.h"
#include "runtime/process/fault_mask.h"

#include <threads.h>

static bool has_own_mask(const pthread_attr_t *attributes)
{
#if __GLIBC_PREREQ(2, 32)
    sigset_t mask;
    return attributes && pthread_attr_getsigmask_np(attributes, &mask) == 0;
#else
    (void)attributes;
    return false;
#endif
}

static struct thread *prepare(void *start, void *argument, const pthread_attr_t *attributes)
{
    if (!runtime_is_tracking())
        return NULL;
    lane_settle();
    struct thread *thread = thread_prepare((void *(*)(void *))start, argument, attributes);
    if (thread && !has_own_mask(attributes))
        thread->inherited_mask = fault_mask_bequest();
    return thread;
}

static int conclude(struct thread *thread, int failure)
{
    if (failure)
        thread_discard(thread);
    /* glibc installs its own handler for the control signal with the first thread. */
    control_signal_listen();
    return failure;
}

EXPORT int pthread_create(pthread_t *id, const pthread_attr_t *attributes, void *(*start)(void *),
                          void *argument)
{
    struct thread *thread = prepare(start, argument, attributes);
    int failure = thread ? conclude(thread, NEXT(pthread_create)(id, attributes, thread_main, thread))
                         : NEXT(pthread_create)(id, attributes, start, argument);
    if (failure == EAGAIN && address_space_give_way(thread_stack_size(attributes)))
        return NEXT(pthread_create)(id, attributes, start, argument);
    return failure;
}

/* The int that such a thread returns passes through thread_main in the same register as a pointer. */
EXPORT int thrd_create(thrd_t *id, thrd_start_t start, void *argument)
{
    struct thread *thread = prepare(start, argument, NULL);
    if (!thread)
        return NEXT(thrd_create)(id, start, argument);
    return conclude(thread, NEXT(thrd_create)(id, (thrd_start_t)(void *)thread_main, thread));
}

static int after_join(pthread_t id, int failure)
{
    if (!failure)
        thread_was_joined(id);
    return failure;
}

EXPORT int pthread_join(pthread_t id, void **result)
{
    return after_join(id, NEXT(pthread_join)(id, result));
}

EXPORT int pthread_tryjoin_np(pthread_t id, void **result)
{
    return after_join(id, NEXT(pthread_tryjoin_np)(id, result));
}

EXPORT int pthread_timedjoin_np(pthread_t id, void **result, const struct timespec *deadline)
{
    return after_join(id, NEXT(pthread_timedjoin_np)(id, result, deadline));
}

#if __GLIBC_PREREQ(2, 31)
EXPORT int pthread_clockjoin_np(pthread_t id, void **result, clockid_t clock, const struct timespec *deadline)
{
    return after_join(id, NEXT(pthread_clockjoin_np)(id, result, clock, deadline));
}
#endif
