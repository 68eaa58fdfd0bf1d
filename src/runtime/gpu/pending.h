/* Commands whose time on the device is not known yet. They wait in order, by queue or stream, and are
 * collected during later calls of the program's: we start no thread, and never wait for the device. */
#pragma once

#include "runtime/gpu/drivers.h"

struct command {
    uintptr_t start, end; /* Events. OpenCL needs only the second. */
    uint64_t issued;
    uint32_t context; /* Of its site. */
};

/* OpenCL's `owner` is the queue, and CUDA's the context. */
struct line {
    const struct driver *driver;
    uintptr_t owner, stream;
};

/* Takes over the command's events. */
void pending_add(struct line line, struct command command);
/* Counts the commands of this driver that have finished. */
void pending_collect(const struct driver *driver);
/* Gives up an owner's commands. Their events are released, unless they have gone with it. */
void pending_drop(const struct driver *driver, uintptr_t owner, bool release);
/* Whether we hold a reference to this OpenCL event. */
bool pending_has(uintptr_t event);

void pending_forget_driver(const struct driver *driver);
void pending_reset(void);
