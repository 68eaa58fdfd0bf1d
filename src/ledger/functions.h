/* The functions that a site's stack can start in. */
#pragma once

#include "ledger/gpu_functions.h"

#include <stdbool.h>

enum { HOOKED_FUNCTION_LIMIT = 16 };

enum ledger_function {
    FUNCTION_MALLOC,
    FUNCTION_CALLOC,
    FUNCTION_REALLOC,
    FUNCTION_REALLOC_NULL, /* Valgrind calls this one malloc. */
    FUNCTION_MEMALIGN,
    FUNCTION_POSIX_MEMALIGN,
    FUNCTION_ALIGNED_ALLOC,
    FUNCTION_VALLOC,
    FUNCTION_PVALLOC,
    FUNCTION_FREE,
    FUNCTION_MALLOCX,
    FUNCTION_RALLOCX,
    FUNCTION_XALLOCX,
    FUNCTION_DALLOCX,
    FUNCTION_SDALLOCX,
    FUNCTION_POOL_ALLOC,
    FUNCTION_POOL_FREE,
    FUNCTION_PY_OBJECT_MALLOC,
    FUNCTION_PY_OBJECT_REALLOC,
    FUNCTION_PY_MEM_MALLOC,
    FUNCTION_PY_MEM_REALLOC,
    FUNCTION_PY_FREE,
    FUNCTION_ACCESS, /* No call: an instruction, or one of the functions that the checks of the heap watch. */
    FUNCTION_MMAP,
    FUNCTION_MREMAP,
    FUNCTION_SBRK,
    FUNCTION_BRK,

    FUNCTION_OPEN,
    FUNCTION_FOPEN,
    FUNCTION_OPENDIR,
    FUNCTION_MKSTEMP,
    FUNCTION_SOCKET,
    FUNCTION_SOCKETPAIR,
    FUNCTION_ACCEPT,
    FUNCTION_PIPE,
    FUNCTION_DUP,
    FUNCTION_EVENTFD,
    FUNCTION_EPOLL_CREATE,
    FUNCTION_MEMFD_CREATE,

    FUNCTION_HOOKED, /* The first allocating one that --hook names; the others follow. */
    FUNCTION_GPU =
        FUNCTION_HOOKED + HOOKED_FUNCTION_LIMIT, /* The first row of gpu_functions; the others follow. */

    FUNCTION_NEW = FUNCTION_GPU + GPU_FUNCTION_COUNT,
    FUNCTION_NEW_NOTHROW,
    FUNCTION_NEW_ALIGNED,
    FUNCTION_NEW_ALIGNED_NOTHROW,
    FUNCTION_DELETE,
    FUNCTION_DELETE_NOTHROW,
    FUNCTION_DELETE_SIZED,
    FUNCTION_DELETE_ALIGNED,
    FUNCTION_DELETE_ALIGNED_NOTHROW,
    FUNCTION_DELETE_SIZED_ALIGNED,

    FUNCTION_NEW_ARRAY,
    FUNCTION_NEW_ARRAY_NOTHROW,
    FUNCTION_NEW_ARRAY_ALIGNED,
    FUNCTION_NEW_ARRAY_ALIGNED_NOTHROW,
    FUNCTION_DELETE_ARRAY,
    FUNCTION_DELETE_ARRAY_NOTHROW,
    FUNCTION_DELETE_ARRAY_SIZED,
    FUNCTION_DELETE_ARRAY_ALIGNED,
    FUNCTION_DELETE_ARRAY_ALIGNED_NOTHROW,
    FUNCTION_DELETE_ARRAY_SIZED_ALIGNED,

    FUNCTION_COUNT,
};

_Static_assert(FUNCTION_COUNT <= 256, "a site's key has a byte for the function");

static inline bool ledger_function_is_hooked(unsigned function)
{
    return function - FUNCTION_HOOKED < HOOKED_FUNCTION_LIMIT;
}

static inline bool ledger_function_is_gpu(unsigned function)
{
    return function - FUNCTION_GPU < GPU_FUNCTION_COUNT;
}

static inline bool ledger_function_is_pythons(unsigned function)
{
    return function >= FUNCTION_PY_OBJECT_MALLOC && function <= FUNCTION_PY_FREE;
}

static inline const char *ledger_function_symbol(enum ledger_function function)
{
    static const char symbols[FUNCTION_COUNT][40] = {
        [FUNCTION_MALLOC] = "malloc",
        [FUNCTION_CALLOC] = "calloc",
        [FUNCTION_REALLOC] = "realloc",
        [FUNCTION_REALLOC_NULL] = "realloc",
        [FUNCTION_MEMALIGN] = "memalign",
        [FUNCTION_POSIX_MEMALIGN] = "posix_memalign",
        [FUNCTION_ALIGNED_ALLOC] = "aligned_alloc",
        [FUNCTION_VALLOC] = "valloc",
        [FUNCTION_PVALLOC] = "pvalloc",
        [FUNCTION_FREE] = "free",
        [FUNCTION_MALLOCX] = "mallocx",
        [FUNCTION_RALLOCX] = "rallocx",
        [FUNCTION_XALLOCX] = "xallocx",
        [FUNCTION_DALLOCX] = "dallocx",
        [FUNCTION_SDALLOCX] = "sdallocx",
        [FUNCTION_POOL_ALLOC] = "memloupe_pool_alloc",
        [FUNCTION_POOL_FREE] = "memloupe_pool_free",
        [FUNCTION_PY_OBJECT_MALLOC] = "PyObject_Malloc",
        [FUNCTION_PY_OBJECT_REALLOC] = "PyObject_Realloc",
        [FUNCTION_PY_MEM_MALLOC] = "PyMem_Malloc",
        [FUNCTION_PY_MEM_REALLOC] = "PyMem_Realloc",
        [FUNCTION_PY_FREE] = "PyObject_Free",
        [FUNCTION_ACCESS] = "[access]",
        [FUNCTION_MMAP] = "mmap",
        [FUNCTION_MREMAP] = "mremap",
        [FUNCTION_SBRK] = "sbrk",
        [FUNCTION_BRK] = "brk",
        [FUNCTION_OPEN] = "open",
        [FUNCTION_FOPEN] = "fopen",
        [FUNCTION_OPENDIR] = "opendir",
        [FUNCTION_MKSTEMP] = "mkstemp",
        [FUNCTION_SOCKET] = "socket",
        [FUNCTION_SOCKETPAIR] = "socketpair",
        [FUNCTION_ACCEPT] = "accept",
        [FUNCTION_PIPE] = "pipe",
        [FUNCTION_DUP] = "dup",
        [FUNCTION_EVENTFD] = "eventfd",
        [FUNCTION_EPOLL_CREATE] = "epoll_create",
        [FUNCTION_MEMFD_CREATE] = "memfd_create",
        [FUNCTION_NEW] = "_Znwm",
        [FUNCTION_NEW_NOTHROW] = "_ZnwmRKSt9nothrow_t",
        [FUNCTION_NEW_ALIGNED] = "_ZnwmSt11align_val_t",
        [FUNCTION_NEW_ALIGNED_NOTHROW] = "_ZnwmSt11align_val_tRKSt9nothrow_t",
        [FUNCTION_DELETE] = "_ZdlPv",
        [FUNCTION_DELETE_NOTHROW] = "_ZdlPvRKSt9nothrow_t",
        [FUNCTION_DELETE_SIZED] = "_ZdlPvm",
        [FUNCTION_DELETE_ALIGNED] = "_ZdlPvSt11align_val_t",
        [FUNCTION_DELETE_ALIGNED_NOTHROW] = "_ZdlPvSt11align_val_tRKSt9nothrow_t",
        [FUNCTION_DELETE_SIZED_ALIGNED] = "_ZdlPvmSt11align_val_t",
        [FUNCTION_NEW_ARRAY] = "_Znam",
        [FUNCTION_NEW_ARRAY_NOTHROW] = "_ZnamRKSt9nothrow_t",
        [FUNCTION_NEW_ARRAY_ALIGNED] = "_ZnamSt11align_val_t",
        [FUNCTION_NEW_ARRAY_ALIGNED_NOTHROW] = "_ZnamSt11align_val_tRKSt9nothrow_t",
        [FUNCTION_DELETE_ARRAY] = "_ZdaPv",
        [FUNCTION_DELETE_ARRAY_NOTHROW] = "_ZdaPvRKSt9nothrow_t",
        [FUNCTION_DELETE_ARRAY_SIZED] = "_ZdaPvm",
        [FUNCTION_DELETE_ARRAY_ALIGNED] = "_ZdaPvSt11align_val_t",
        [FUNCTION_DELETE_ARRAY_ALIGNED_NOTHROW] = "_ZdaPvSt11align_val_tRKSt9nothrow_t",
        [FUNCTION_DELETE_ARRAY_SIZED_ALIGNED] = "_ZdaPvmSt11align_val_t",
    };
    return ledger_function_is_gpu(function) ? gpu_functions[function - FUNCTION_GPU].name : symbols[function];
}
