/* The calls that open descriptors. Only the runtime for --track-fds has these hooks. */
#include "runtime/modes/descriptors.h"
#include "runtime/loader/linking.h"

#include <dirent.h>
#include <stdio.h>

/* All of these take at most six arguments in integer registers, so one signature serves. */
typedef long opening_call(long, long, long, long, long, long);

static void note_result(struct call call, enum ledger_function function, long result, const long *arguments)
{
    if (function == FUNCTION_FOPEN || function == FUNCTION_OPENDIR) {
        if (result)
            descriptors_note_opened(
                call, function, function == FUNCTION_FOPEN ? fileno((FILE *)result) : dirfd((DIR *)result));
    } else if (function == FUNCTION_PIPE || function == FUNCTION_SOCKETPAIR) {
        const int *pair = (const int *)arguments[function == FUNCTION_PIPE ? 0 : 3];
        for (int i = 0; (int)result == 0 && i < 2; i++)
            descriptors_note_opened(call, function, pair[i]);
    } else {
        descriptors_note_opened(call, function, (int)result);
    }
}

#define OPENING_HOOK(hook, symbol, function)                                    \
    EXPORT opening_call hook __asm__(symbol);                                   \
    long hook(long a, long b, long c, long d, long e, long f)                   \
    {                                                                           \
        opening_call *real = (opening_call *)NEXT_NAMED(symbol);                \
        long result = real(a, b, c, d, e, f);                                   \
        note_result(THIS_CALL, function, result, (const long[]){ a, b, c, d }); \
        return result;                                                          \
    }

OPENING_HOOK(hook_open, "open", FUNCTION_OPEN)
OPENING_HOOK(hook_open64, "open64", FUNCTION_OPEN)
OPENING_HOOK(hook_openat, "openat", FUNCTION_OPEN)
OPENING_HOOK(hook_openat64, "openat64", FUNCTION_OPEN)
OPENING_HOOK(hook_creat, "creat", FUNCTION_OPEN)
OPENING_HOOK(hook_creat64, "creat64", FUNCTION_OPEN)
OPENING_HOOK(hook_open_2, "__open_2", FUNCTION_OPEN)
OPENING_HOOK(hook_open64_2, "__open64_2", FUNCTION_OPEN)
OPENING_HOOK(hook_fopen, "fopen", FUNCTION_FOPEN)
OPENING_HOOK(hook_fopen64, "fopen64", FUNCTION_FOPEN)
OPENING_HOOK(hook_tmpfile, "tmpfile", FUNCTION_FOPEN)
OPENING_HOOK(hook_tmpfile64, "tmpfile64", FUNCTION_FOPEN)
OPENING_HOOK(hook_opendir, "opendir", FUNCTION_OPENDIR)
OPENING_HOOK(hook_mkstemp, "mkstemp", FUNCTION_MKSTEMP)
OPENING_HOOK(hook_mkstemp64, "mkstemp64", FUNCTION_MKSTEMP)
OPENING_HOOK(hook_mkostemp, "mkostemp", FUNCTION_MKSTEMP)
OPENING_HOOK(hook_socket, "socket", FUNCTION_SOCKET)
OPENING_HOOK(hook_socketpair, "socketpair", FUNCTION_SOCKETPAIR)
OPENING_HOOK(hook_accept, "accept", FUNCTION_ACCEPT)
OPENING_HOOK(hook_accept4, "accept4", FUNCTION_ACCEPT)
OPENING_HOOK(hook_pipe, "pipe", FUNCTION_PIPE)
OPENING_HOOK(hook_pipe2, "pipe2", FUNCTION_PIPE)
OPENING_HOOK(hook_dup, "dup", FUNCTION_DUP)
OPENING_HOOK(hook_dup2, "dup2", FUNCTION_DUP)
OPENING_HOOK(hook_dup3, "dup3", FUNCTION_DUP)
OPENING_HOOK(hook_eventfd, "eventfd", FUNCTION_EVENTFD)
OPENING_HOOK(hook_epoll_create, "epoll_create", FUNCTION_EPOLL_CREATE)
OPENING_HOOK(hook_epoll_create1, "epoll_create1", FUNCTION_EPOLL_CREATE)
OPENING_HOOK(hook_memfd_create, "memfd_create", FUNCTION_MEMFD_CREATE)
