/* The process's threads as the kernel lists them. Under qemu-user some are the emulator's own. */
#pragma once

#include "runtime/core/list.h"

struct task_status {
    bool runs_no_code;  /* A zombie, or one of the kernel's workers for io_uring. */
    bool blocks_signal; /* The control signal. */
};

/* It needs 16 KiB of stack. */
struct task_status task_status_of(int tid);

/* Call while the program has one thread, so that any other is an emulator's. */
void emulator_find_threads(void);
/* Of tids, each in a word. */
const struct list *emulator_threads(void);
bool emulator_is_present(void);
