/* What the runtime knows of glibc as a whole. The other files here know its threads, allocator and signals.
 */
#pragma once

#include "runtime/core/support.h"

#include <link.h>

const struct link_map *libc_object(void);

/* Where the kernel left the argument count, which is followed by the arguments and the environment. It is
 * known before libc has set `environ`. */
char **libc_initial_stack(void);

/* Has libstdc++ and libc free what they keep for themselves, as the session allows. They are of no use
 * afterwards. */
void libc_release_memory(void *unused);
