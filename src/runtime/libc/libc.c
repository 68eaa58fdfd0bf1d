#include "runtime/libc/libc.h"

#include "runtime/core/state.h"
#include "runtime/loader/linking.h"

#include <stdio.h>
#include <stdio_ext.h>

extern char **initial_stack __asm__("__libc_stack_end");
extern FILE *open_streams __asm__("_IO_list_all");

const struct link_map *libc_object(void)
{
    return linking_next("gnu_get_libc_version").object;
}

bool libc_is_musl(void)
{
    return false;
}

int libc_sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    return NEXT(sigaction)(number, action, old);
}

char **libc_initial_stack(void)
{
    return initial_stack;
}

static void call_if_present(const char *name)
{
    void (*function)(void) = linking_next(name).address;
    if (function)
        function();
}

void libc_release_memory(void *unused)
{
    (void)unused;
    if (!session_has(SESSION_SKIP_CXX_RELEASE))
        call_if_present("_ZN9__gnu_cxx9__freeresEv");
    if (session_has(SESSION_SKIP_LIBC_RELEASE))
        return;
    /* libc flushes as it frees, which would print what _exit is meant to drop. */
    for (FILE *stream = open_streams; stream; stream = stream->_chain)
        __fpurge(stream);
    call_if_present("__libc_freeres");
}
