/* What the runtime knows of glibc as a whole. The other files here know its threads, allocator and signals.
 */
#pragma once

#include "runtime/core/support.h"

#include <link.h>
#include <signal.h>
#include <stdbool.h>

const struct link_map *libc_object(void);
/* Only an injected runtime can meet it. */
bool libc_is_musl(void);
/* Not the hook. */
int libc_sigaction(int number, const struct sigaction *action, struct sigaction *old);

/* Where the kernel left the argument count, which is followed by the arguments and the environment. It is
 * known before libc has set `environ`. */
char **libc_initial_stack(void);

/* Has libstdc++ and libc free what they keep for themselves, as the session allows. They are of no use
 * afterwards. */
void libc_release_memory(void *unused);
