#include "runtime/scan/release.h"

#include "runtime/core/linking.h"
#include "runtime/core/runtime.h"
#include "runtime/scan/guard.h"

#include <stdio.h>
#include <stdio_ext.h>

extern FILE *open_streams __asm__("_IO_list_all");

static void call_if_present(const char *name)
{
    void (*function)(void) = linking_next(name).address;
    if (function)
        function();
}

static void release(void *unused)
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

void release_library_memory(void)
{
    guard_call_briefly(release, NULL);
}
