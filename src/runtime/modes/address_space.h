/* Under `ulimit -v` or `-d` the block map takes a quarter of what the heap does. When the program is refused
 * memory that it would have had alone, tracking ends, the map goes back to the kernel, and the call is made
 * again. This steps in front of the allocator only once there is a limit, so it is free without one. */
#pragma once

#include "runtime/core/support.h"

/* Asks the kernel. */
bool address_space_has_limits(void);
/* At start-up, and whenever the program may have set a limit. */
void address_space_notice_limits(void);
bool address_space_is_limited(void);

/* After a call for this much has failed. True if it should be made again. */
COLD bool address_space_give_way(size_t wanted);
