/* Starts each thread through us, so that its stack is known. */
#include "runtime/process/threads.h"
#include "runtime/core/linking.h"
#include "runtime/heap/lane.h"
#include "runtime/scan/parking.h"

#include <threads.h>

static struct thread *prepare(void *start, void *argument, const pthread_attr_t *attributes)
{
    if (!runtime_is_tracking())
        return NULL;
    lane_settle();
    return thread_prepare((void *(*)(void *))start, argument, attributes);
}

static int conclude(struct thread *thread, int failure)
{
    if (failure)
        thread_discard(thread);
    /* glibc installs its own handler for the control signal with the first thread. */
    parking_listen();
    return failure;
}

EXPORT int pthread_create(pthread_t *id, const pthread_attr_t *attributes, void *(*start)(void *),
                          void *argument)
{
    struct thread *thread = prepare(start, argument, attributes);
    if (!thread)
        return NEXT(pthread_create)(id, attributes, start, argument);
    return conclude(thread, NEXT(pthread_create)(id, attributes, thread_main, thread));
}

/* The int that such a thread returns passes through thread_main in the same register as a pointer. */
EXPORT int thrd_create(thrd_t *id, thrd_start_t start, void *argument)
{
    struct thread *thread = prepare(start, argument, NULL);
    if (!thread)
        return NEXT(thrd_create)(id, start, argument);
    return conclude(thread, NEXT(thrd_create)(id, (thrd_start_t)(void *)thread_main, thread));
}
