/* System calls that skip libc's wrappers, which are cancellation points and may be someone else's hooks. */
#pragma once

#include <fcntl.h>
#include <stddef.h>
#include <sys/syscall.h>
#include <unistd.h>

static inline int kernel_open(const char *path, int flags)
{
    return (int)syscall(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC | O_NOCTTY, 0);
}

static inline void kernel_close(int descriptor)
{
    if (descriptor >= 0)
        syscall(SYS_close, descriptor);
}

static inline long kernel_read(int descriptor, void *buffer, size_t size)
{
    return syscall(SYS_read, descriptor, buffer, size);
}

static inline long kernel_read_at(int descriptor, void *buffer, size_t size, size_t offset)
{
    return syscall(SYS_pread64, descriptor, buffer, size, offset);
}

/* The target ends in NUL. Returns its length, or -1. */
static inline long kernel_read_link(const char *path, char *target, size_t size)
{
    long length = syscall(SYS_readlinkat, AT_FDCWD, path, target, size - 1);
    target[length < 0 ? 0 : length] = '\0';
    return length;
}

static inline int kernel_pid(void)
{
    return (int)syscall(SYS_getpid);
}

static inline int kernel_tid(void)
{
    return (int)syscall(SYS_gettid);
}
