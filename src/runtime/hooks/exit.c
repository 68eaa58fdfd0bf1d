/* The ways out of a process that no handler sees, and the order of the handlers for those that one does. */
#include "runtime/core/state.h"
#include "runtime/loader/linking.h"
#include "runtime/process/ending.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

EXPORT int __cxa_atexit(void (*handler)(void *), void *argument, void *library);
EXPORT int __cxa_at_quick_exit(void (*handler)(void *), void *library);

EXPORT void _exit(int status)
{
    ending_by_exit(status, THIS_CALL);
}

EXPORT void _Exit(int status)
{
    ending_by_exit(status, THIS_CALL);
}

EXPORT void quick_exit(int status)
{
    ending_note_quick_exit(status);
    NEXT(quick_exit)(status);
    __builtin_unreachable();
}

/* libc's own ends the parent without passing through _exit above. */
EXPORT int daemon(int keep_folder, int keep_streams)
{
    pid_t child = fork();
    if (child > 0)
        ending_by_exit(0, THIS_CALL);
    if (child < 0 || setsid() < 0)
        return -1;
    if (!keep_folder)
        (void)!chdir("/");
    if (keep_streams)
        return 0;
    int null = open("/dev/null", O_RDWR);
    if (null < 0)
        return -1;
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        dup2(null, stream);
    if (null > STDERR_FILENO)
        close(null);
    return 0;
}

/* Starting the runtime registers its handlers, so these three only make sure that it is first. */

int __cxa_atexit(void (*handler)(void *), void *argument, void *library)
{
    runtime_is_tracking();
    return NEXT(__cxa_atexit)(handler, argument, library);
}

int __cxa_at_quick_exit(void (*handler)(void *), void *library)
{
    runtime_is_tracking();
    return NEXT(__cxa_at_quick_exit)(handler, library);
}

EXPORT int on_exit(void (*handler)(int, void *), void *argument)
{
    runtime_is_tracking();
    return NEXT(on_exit)(handler, argument);
}
