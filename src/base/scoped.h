/* Clean-up at scope exit: `SCOPED(drop_memory) char *name = xstrdup(...);`. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define SCOPED(function) __attribute__((cleanup(function)))

/* Hands a scoped pointer over, leaving NULL behind. */
#define TAKE(pointer)                        \
    ({                                       \
        __typeof__(pointer) taken = pointer; \
        (pointer) = NULL;                    \
        taken;                               \
    })

static inline void drop_memory(void *pointer)
{
    free(*(void **)pointer);
}

static inline void close_descriptor(const int *descriptor)
{
    if (*descriptor >= 0)
        close(*descriptor);
}
