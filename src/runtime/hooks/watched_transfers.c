/* libc's functions that hand a buffer or a path to the kernel, and those that set the signal mask.
 *
 * The kernel answers a closed page with EFAULT and no signal. So the pages that a bad buffer reaches are
 * opened first, and the call does what it would alone. A pointer may be any number here, so nothing is read
 * through one that has not been found in a block. */
#include "runtime/hooks/watched.h"

#include "runtime/core/pages.h"
#include "runtime/modes/guarded.h"
#include "runtime/process/fault_mask.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/uio.h>

enum { READ = false, WRITTEN = true, MOST_OPENED = 1 << 20, MOST_PARTS = 1024 };

static void open_closed_pages(uintptr_t start, uintptr_t end)
{
    KEEP_ERRNO;
    struct range opened;
    for (uintptr_t at = start; at < end && at - start < MOST_OPENED && guarded_has(at);
         at = align_down(at, page_size) + page_size)
        if (guarded_is_closed(at))
            guarded_open(at, &opened);
}

static bool is_doubtful(uintptr_t start, size_t size)
{
    return size && bounds_may_apply(start) && bounds_are_unknown(start, size);
}

static void check_buffer(const struct watched_call *call, const char *argument, bool is_written,
                         uintptr_t start, size_t size)
{
    uintptr_t bad = is_doubtful(start, size)
                        ? watched_check(call, &(struct watched_range){ CALL_BAD_BUFFER, start, size, 0,
                                                                       argument, is_written })
                        : 0;
    if (unlikely(bad))
        open_closed_pages(bad, start + size);
}

static void check_path(const struct watched_call *call, const char *argument, uintptr_t path)
{
    struct trespass whole = bounds_may_apply(path) && watched_is_programs()
                                ? bounds_find_trespass(path, PATH_MAX)
                                : (struct trespass){ 0 };
    size_t room = whole.bytes.start - path;
    if (whole.bytes.end && strnlen((const char *)path, room) == room)
        check_buffer(call, argument, READ, path, room + 1);
}

static bool can_read(uintptr_t start, size_t size)
{
    return size && address_is_readable(start) && address_is_readable(start + size - 1);
}

static void check_parts(const struct watched_call *call, const char *argument, bool is_written,
                        uintptr_t parts, size_t count)
{
    if (count > MOST_PARTS || !watched_is_programs())
        return;
    check_buffer(call, "vector", READ, parts, count * sizeof(struct iovec));
    const struct iovec *part = (const struct iovec *)parts;
    for (size_t i = can_read(parts, count * sizeof *part) ? count : 0; i--; part++)
        check_buffer(call, argument, is_written, (uintptr_t)part->iov_base, part->iov_len);
}

static void check_message(const struct watched_call *call, bool is_written, uintptr_t address)
{
    const struct msghdr *message = (const struct msghdr *)address;
    if (!watched_is_programs())
        return;
    check_buffer(call, "msg", READ, address, sizeof *message);
    if (can_read(address, sizeof *message))
        check_parts(call, "msg.msg_iov[0]", is_written, (uintptr_t)message->msg_iov, message->msg_iovlen);
}

/* `shown` is Valgrind's name for the system call. All arguments travel as integers, also the variadic ones.
 */
#define TRANSFER(name, shown, check)                                                                  \
    WATCHED(long, name, uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, uintptr_t f) \
    {                                                                                                 \
        const struct watched_call *call = &(struct watched_call){ THIS_CALL, shown };                 \
        check;                                                                                        \
        return real_##name(a, b, c, d, e, f);                                                         \
    }

/* clang-format off */
#define EACH_TRANSFER(X) \
    X(read, "read", check_buffer(call, "buf", WRITTEN, b, c)) \
    X(__read_chk, "read", check_buffer(call, "buf", WRITTEN, b, c)) \
    X(pread, "pread64", check_buffer(call, "buf", WRITTEN, b, c)) \
    X(pread64, "pread64", check_buffer(call, "buf", WRITTEN, b, c)) \
    X(recv, "recvfrom", check_buffer(call, "buf", WRITTEN, b, c)) \
    X(recvfrom, "recvfrom", check_buffer(call, "buf", WRITTEN, b, c)) \
    X(write, "write", check_buffer(call, "buf", READ, b, c)) \
    X(pwrite, "pwrite64", check_buffer(call, "buf", READ, b, c)) \
    X(pwrite64, "pwrite64", check_buffer(call, "buf", READ, b, c)) \
    X(send, "sendto", check_buffer(call, "msg", READ, b, c)) \
    X(sendto, "sendto", check_buffer(call, "msg", READ, b, c)) \
    X(readv, "readv", check_parts(call, "vector[...]", WRITTEN, b, (unsigned)c)) \
    X(writev, "writev", check_parts(call, "vector[...]", READ, b, (unsigned)c)) \
    X(recvmsg, "recvmsg", check_message(call, WRITTEN, b)) \
    X(sendmsg, "sendmsg", check_message(call, READ, b)) \
    X(getcwd, "getcwd", check_buffer(call, "buf", WRITTEN, a, b)) \
    X(getrandom, "getrandom", check_buffer(call, "cpu", WRITTEN, a, b)) \
    X(readlink, "readlink", check_path(call, "path", a); check_buffer(call, "buf", WRITTEN, b, c)) \
    X(open, "openat", check_path(call, "filename", a)) \
    X(open64, "openat", check_path(call, "filename", a)) \
    X(openat, "openat", check_path(call, "filename", b)) \
    X(openat64, "openat", check_path(call, "filename", b)) \
    X(fopen, "openat", check_path(call, "filename", a)) \
    X(fopen64, "openat", check_path(call, "filename", a)) \
    X(opendir, "openat", check_path(call, "filename", a)) \
    X(stat, "fstatat", check_path(call, "file_name", a)) \
    X(stat64, "fstatat", check_path(call, "file_name", a)) \
    X(lstat, "fstatat", check_path(call, "file_name", a)) \
    X(lstat64, "fstatat", check_path(call, "file_name", a)) \
    X(access, "access", check_path(call, "pathname", a)) \
    X(unlink, "unlink", check_path(call, "pathname", a)) \
    X(remove, "unlink", check_path(call, "pathname", a)) \
    X(mkdir, "mkdir", check_path(call, "pathname", a)) \
    X(rmdir, "rmdir", check_path(call, "pathname", a)) \
    X(chdir, "chdir", check_path(call, "path", a)) \
    X(rename, "rename", check_path(call, "oldpath", a); check_path(call, "newpath", b))
/* clang-format on */

EACH_TRANSFER(TRANSFER)

/* stdio copies small amounts, which the watched memcpy sees, and hands large ones to the kernel. A short
 * file makes too large a count harmless, so only what was read is checked. */
WATCHED(size_t, fread, void *buffer, size_t size, size_t count, FILE *stream)
{
    uintptr_t start = (uintptr_t)buffer;
    if (size * count < page_size || !watched_is_programs() || !is_doubtful(start, size * count))
        return real_fread(buffer, size, count, stream);
    struct trespass possible = bounds_find_trespass(start, size * count);
    open_closed_pages(possible.bytes.start, possible.bytes.end);
    size_t done = real_fread(buffer, size, count, stream);
    if (possible.bytes.end && done)
        watched_check(&(struct watched_call){ THIS_CALL, "fread" },
                      &(struct watched_range){ CALL_BAD_WRITE, start, size * done, .is_written = true });
    return done;
}

WATCHED(size_t, fwrite, const void *buffer, size_t size, size_t count, FILE *stream)
{
    if (size * count >= page_size)
        check_buffer(&(struct watched_call){ THIS_CALL, "write" }, "buf", READ, (uintptr_t)buffer,
                     size * count);
    return real_fwrite(buffer, size, count, stream);
}

WATCHED(int, sigprocmask, int how, const sigset_t *set, sigset_t *old)
{
    return guard_area.end ? fault_mask_change(real_sigprocmask, how, set, old)
                          : real_sigprocmask(how, set, old);
}

WATCHED(int, pthread_sigmask, int how, const sigset_t *set, sigset_t *old)
{
    return guard_area.end ? fault_mask_change(real_pthread_sigmask, how, set, old)
                          : real_pthread_sigmask(how, set, old);
}

#define TRANSFER_ROW(name, shown, check) WATCHED_ROW(name),

const struct watched_function watched_transfers[] = {
    WATCHED_ROW(fread),
    WATCHED_ROW(fwrite),
    WATCHED_ROW(sigprocmask),
    WATCHED_ROW(pthread_sigmask),
    EACH_TRANSFER(TRANSFER_ROW){ 0 },
};
