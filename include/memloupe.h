/* Optional calls from a program to memloupe. For C and C++; there is nothing to link.
 * When the program is not being recorded, each costs a load and a branch and does nothing. */
#ifndef MEMLOUPE_H
#define MEMLOUPE_H

#include <errno.h>
#include <stddef.h>
#include <unistd.h>

/* memloupe answers this query to sysconf with the address of its entry point; libc refuses it. */
#define MEMLOUPE_SYSCONF_NAME 0x6d6c7031

/* These numbers never change. A release answers 0 to those that it does not know. */
enum memloupe_request {
    MEMLOUPE_REQUEST_IS_RUNNING = 1,
    MEMLOUPE_REQUEST_IGNORE = 2,
    MEMLOUPE_REQUEST_CHECK_LEAKS = 3,
    MEMLOUPE_REQUEST_POOL_ALLOC = 4,
    MEMLOUPE_REQUEST_POOL_FREE = 5,
    MEMLOUPE_REQUEST_POOL_FREE_ALL = 6,
    MEMLOUPE_REQUEST_NAME_TYPE = 7,
    MEMLOUPE_REQUEST_RESET = 8,
    MEMLOUPE_REQUEST_MARK = 9,
    MEMLOUPE_REQUEST_PAUSE = 10,
    MEMLOUPE_REQUEST_RESUME = 11
};

typedef long memloupe_entry(int request, const void *first, const void *second, size_t size);

#ifdef __cplusplus
#define MEMLOUPE_AS_ENTRY(address) reinterpret_cast<memloupe_entry *>(address)
#define MEMLOUPE_AS_INT(number) static_cast<int>(number)
#else
#define MEMLOUPE_AS_ENTRY(address) ((memloupe_entry *)(address))
#define MEMLOUPE_AS_INT(number) ((int)(number))
#endif

#define MEMLOUPE_INLINE static __inline__ __attribute__((__always_inline__, __artificial__, __unused__))

MEMLOUPE_INLINE long memloupe_request(int request, const void *first, const void *second, size_t size)
{
    static long known;
    long entry = __atomic_load_n(&known, __ATOMIC_RELAXED);
    if (!entry) {
        int saved = errno;
        entry = sysconf(MEMLOUPE_SYSCONF_NAME);
        errno = saved;
        __atomic_store_n(&known, entry, __ATOMIC_RELAXED);
    }
    if (entry == -1)
        return 0;
    entry = MEMLOUPE_AS_ENTRY(entry)(request, first, second, size);
    /* Prevents a tail call, which would take the caller out of the stack. */
    __asm__ __volatile__("");
    return entry;
}

/* Non-zero if the program is being recorded. */
MEMLOUPE_INLINE int memloupe_is_running(void)
{
    return MEMLOUPE_AS_INT(memloupe_request(MEMLOUPE_REQUEST_IS_RUNNING, NULL, NULL, 0));
}

/* The block that `pointer` points into is no leak, and neither is anything that it holds. */
MEMLOUPE_INLINE void memloupe_ignore(const void *pointer)
{
    memloupe_request(MEMLOUPE_REQUEST_IGNORE, pointer, NULL, 0);
}

/* Scans now and has memloupe print the leaks. Returns the number of leaks that count as errors. */
MEMLOUPE_INLINE int memloupe_check_leaks(void)
{
    return MEMLOUPE_AS_INT(memloupe_request(MEMLOUPE_REQUEST_CHECK_LEAKS, NULL, NULL, 0));
}

/* A pool of the program's own has handed out a block. `pool` is any address that names the pool. */
MEMLOUPE_INLINE void memloupe_pool_alloc(const void *pool, const void *block, size_t size)
{
    memloupe_request(MEMLOUPE_REQUEST_POOL_ALLOC, pool, block, size);
}

MEMLOUPE_INLINE void memloupe_pool_free(const void *pool, const void *block)
{
    memloupe_request(MEMLOUPE_REQUEST_POOL_FREE, pool, block, 0);
}

/* The pool has been reset or destroyed, with every block in it. */
MEMLOUPE_INLINE void memloupe_pool_free_all(const void *pool)
{
    memloupe_request(MEMLOUPE_REQUEST_POOL_FREE_ALL, pool, NULL, 0);
}

/* The block, of the heap or of a pool, holds this type, such as "node" or "float[]". The name is copied. */
MEMLOUPE_INLINE void memloupe_name_type(const void *block, const char *type)
{
    memloupe_request(MEMLOUPE_REQUEST_NAME_TYPE, block, type, 0);
}

/* The figures start again from nothing. Like the next three, it is for all threads of the process, and leaves
 * the leak check as it is. */
MEMLOUPE_INLINE void memloupe_reset(void)
{
    memloupe_request(MEMLOUPE_REQUEST_RESET, NULL, NULL, 0);
}

/* Blocks from now on belong to this phase. The first 63 bytes of the name are copied. */
MEMLOUPE_INLINE void memloupe_mark(const char *phase)
{
    memloupe_request(MEMLOUPE_REQUEST_MARK, phase, NULL, 0);
}

/* Blocks from now until memloupe_resume are left out of the figures. */
MEMLOUPE_INLINE void memloupe_pause(void)
{
    memloupe_request(MEMLOUPE_REQUEST_PAUSE, NULL, NULL, 0);
}

MEMLOUPE_INLINE void memloupe_resume(void)
{
    memloupe_request(MEMLOUPE_REQUEST_RESUME, NULL, NULL, 0);
}

#endif
