/* The calls by which a program limits or locks its own memory, which must not count ours. */
#include "freestanding/kernel.h"
#include "freestanding/text.h"
#include "runtime/core/list.h"
#include "runtime/core/lock.h"
#include "runtime/core/pages.h"
#include "runtime/core/procfs.h"
#include "runtime/core/state.h"
#include "runtime/hooks/hooks.h"
#include "runtime/loader/linking.h"
#include "runtime/modes/address_space.h"
#include "runtime/modes/guarded.h"

#include <sys/mman.h>
#include <sys/resource.h>

typedef int limit_call(long, long, long, long);

static void notice_limits(void)
{
    address_space_notice_limits();
    if (address_space_is_limited())
        guarded_give_back();
}

#define LIMIT_HOOK(name)                            \
    EXPORT limit_call hook_##name __asm__(#name);   \
    int hook_##name(long a, long b, long c, long d) \
    {                                               \
        limit_call *next = NEXT_NAMED(#name);       \
        int result = next(a, b, c, d);              \
        KEEP_ERRNO;                                 \
        if (runtime_owns_ledger())                  \
            notice_limits();                        \
        return result;                              \
    }

LIMIT_HOOK(setrlimit)
LIMIT_HOOK(setrlimit64)
LIMIT_HOOK(prlimit)
LIMIT_HOOK(prlimit64)

struct locking {
    int flags;
    struct list ours, programs; /* Of ranges. */
    size_t programs_size;
    int failure;
};

static void add_range(struct list *list, struct range range)
{
    if (range.start < range.end)
        list_push(list, &range, sizeof range);
}

/* "START-END rwxp OFFSET DEVICE INODE NAME" */
static void note_mapping(const char *line, void *context)
{
    struct locking *locking = context;
    struct range range = { .start = text_take_number(&line, 16) };
    range.end = text_take_number(&line, 16);
    const char *name = procfs_skip_fields(line, 4);
    if (!text_starts_with(name, "[vsyscall]"))
        add_range(text_starts_with(name, "/memfd:" LEDGER_FILE_PREFIX) ? &locking->ours : &locking->programs,
                  range);
}

static bool list_memory(struct locking *locking)
{
    if (procfs_each_line("/proc/thread-self/maps", note_mapping, locking) != 0)
        return false;
    struct range own = linking_own_extent();
    add_range(&locking->ours, (struct range){ own.start, align_up(own.end, page_size) });
    const struct range *owned;
    for (size_t i = 0; i < pages_owned(&owned); i++)
        add_range(&locking->ours, owned[i]);
    list_sort(&locking->ours, sizeof(struct range));
    return true;
}

/* The kernel joins our mappings to their neighbours, so they are cut out. */
static void each_part(struct locking *locking, void (*visit)(struct locking *, struct range))
{
    const struct range *ours = locking->ours.items;
    for (size_t i = 0; i < locking->programs.count; i++) {
        struct range rest = ((const struct range *)locking->programs.items)[i];
        for (size_t next = list_rank(&locking->ours, sizeof *ours, rest.start); rest.start < rest.end;
             next++) {
            rest.start = next ? greater(rest.start, ours[next - 1].end) : rest.start;
            uintptr_t end = next < locking->ours.count ? lesser(ours[next].start, rest.end) : rest.end;
            if (rest.start < end)
                visit(locking, (struct range){ rest.start, end });
            if (end == rest.end)
                break;
        }
    }
}

static void measure_part(struct locking *locking, struct range part)
{
    locking->programs_size += part.end - part.start;
}

/* As in mlockall, pages that cannot be read in are no failure. */
static void lock_part(struct locking *locking, struct range part)
{
    if (locking->flags & MCL_ONFAULT)
        syscall(SYS_mlock2, part.start, part.end - part.start, MLOCK_ONFAULT);
    else
        syscall(SYS_mlock, part.start, part.end - part.start);
}

/* The kernel would hold our sparse tables against the program's limit, and make all of them resident. */
static int lock_programs_memory(struct locking *locking)
{
    struct rlimit limit = { 0 };
    getrlimit(RLIMIT_MEMLOCK, &limit);
    each_part(locking, measure_part);
    /* Only with the privilege can this succeed. */
    if (locking->programs_size > limit.rlim_cur && syscall(SYS_mlockall, MCL_CURRENT | MCL_ONFAULT) != 0)
        return errno;
    syscall(SYS_munlockall);
    each_part(locking, lock_part);
    return locking->flags & MCL_FUTURE && syscall(SYS_mlockall, locking->flags & ~MCL_CURRENT) != 0 ? errno
                                                                                                    : 0;
}

static void lock_all(void *argument)
{
    KEEP_ERRNO;
    struct locking *locking = argument;
    bool is_valid = !(locking->flags & ~(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT));
    if (is_valid && locking->flags & MCL_CURRENT && list_memory(locking))
        locking->failure = lock_programs_memory(locking);
    else
        locking->failure = syscall(SYS_mlockall, locking->flags) != 0 ? errno : 0;
    if (!locking->failure && locking->flags & MCL_FUTURE)
        pages_avoid_locking();
    list_clear(&locking->ours);
    list_clear(&locking->programs);
}

EXPORT int mlockall(int flags)
{
    if (!runtime_owns_ledger())
        return NEXT(mlockall)(flags);
    struct locking locking = { .flags = flags };
    call_with_tables(lock_all, &locking);
    if (!locking.failure)
        return 0;
    errno = locking.failure;
    return -1;
}
