/* Pointers that only the kernel keeps, and hands back later: the data of epoll sets, the values of timers,
 * and the requests of io_uring. Signal stacks are among the threads' roots. */
#pragma once

#include "runtime/core/support.h"

/* Marks all that they reach. False if memory ran out. */
bool kernel_roots_mark(void);
/* Once the marking is over. */
void kernel_roots_clear(void);
