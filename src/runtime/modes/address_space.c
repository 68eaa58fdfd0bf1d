#include "runtime/modes/address_space.h"

#include "freestanding/kernel.h"
#include "freestanding/text.h"
#include "freestanding/time_units.h"
#include "runtime/core/lock.h"
#include "runtime/core/procfs.h"
#include "runtime/heap/block_map.h"
#include "runtime/heap/lane.h"
#include "runtime/libc/allocator.h"
#include "runtime/libc/threads.h"

#include <sys/resource.h>

enum {
    /* An allocator asks the kernel for more than it was asked for. */
    ALLOCATOR_MARGIN = 64 << 20,
    PATIENCE = 2000,
};

static struct allocator real; /* As it was before we stepped in. */
static _Atomic bool is_limited;
static _Atomic bool is_giving, has_given;
static THREAD_LOCAL bool has_retried;

struct usage {
    size_t size, data;
};

static void read_usage_line(const char *line, void *context)
{
    struct usage *usage = context;
    const char *kibibytes = line + strcspn(line, "0123456789");
    if (text_starts_with(line, "VmSize:"))
        usage->size = text_take_number(&kibibytes, 10) << 10;
    else if (text_starts_with(line, "VmData:"))
        usage->data = text_take_number(&kibibytes, 10) << 10;
}

static void read_usage(void *usage)
{
    procfs_each_line("/proc/thread-self/status", read_usage_line, usage);
}

static size_t limit_of(int resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 ? limit.rlim_cur : RLIM_INFINITY;
}

static size_t reserved_size(void)
{
    LOCK_TABLES;
    size_t size = 0;
    const struct range *owned;
    for (size_t i = 0; i < pages_owned(&owned); i++)
        size += owned[i].end - owned[i].start;
    return size;
}

/* Programs also try sizes that they could never have. `used` is 0 if it could not be read. */
static bool is_our_fault(int resource, size_t used, size_t wanted)
{
    size_t limit = limit_of(resource);
    if (limit == RLIM_INFINITY || wanted > limit)
        return false;
    return !used || (used + wanted + ALLOCATOR_MARGIN > limit && used + wanted <= limit + reserved_size());
}

static bool map_is_in_use(void)
{
    LOCK_TABLES;
    for (const struct thread *thread = threads_list(); thread; thread = thread->next)
        for (const struct lane *lane = thread->lane; lane; lane = lane->nested)
            if (lane->entered && !lane->awaits_memory)
                return true;
    return false;
}

static void unmap_tables(void)
{
    LOCK_TABLES;
    block_map_unmap();
    for (const struct thread *thread = threads_list(); thread; thread = thread->next)
        if (thread->lane && !thread->lane->entered)
            lane_unmap(thread->lane);
}

static void give_back_map(void)
{
    runtime_stop(TROUBLE_GAVE_WAY);
    block_map_close();
    /* A hook that starts from now on finds the map empty. Those that are running have to end first. */
    for (int round = 0; round < PATIENCE; round++) {
        sleep_briefly(MILLISECOND);
        if (!map_is_in_use()) {
            unmap_tables();
            break;
        }
    }
}

bool address_space_give_way(size_t wanted)
{
    KEEP_ERRNO;
    if (!is_limited || has_retried || !runtime_owns_ledger())
        return false;
    struct usage usage = { 0 };
    call_with_tables(read_usage, &usage);
    if (!is_our_fault(RLIMIT_AS, usage.size, wanted) && !is_our_fault(RLIMIT_DATA, usage.data, wanted) &&
        !is_giving)
        return false;
    lane_await_memory(true);
    if (!atomic_exchange(&is_giving, true)) {
        give_back_map();
        has_given = true;
    }
    for (int round = 0; !has_given && round < 2 * PATIENCE; round++)
        sleep_briefly(MILLISECOND);
    lane_await_memory(false);
    return has_retried = true;
}

/* The second call leaves errno as one that succeeded at once would have. */
#define OR_AFTER_GIVING_WAY(size, call)                                    \
    ({                                                                     \
        int error_before = errno;                                          \
        void *result = call;                                               \
        if (unlikely(!result) && (size) && address_space_give_way(size)) { \
            errno = error_before;                                          \
            result = call;                                                 \
        }                                                                  \
        result;                                                            \
    })

static void *yielding_malloc(size_t size)
{
    return OR_AFTER_GIVING_WAY(size, real.malloc(size));
}

static void *yielding_calloc(size_t count, size_t size)
{
    size_t total;
    if (__builtin_mul_overflow(count, size, &total))
        total = SIZE_MAX;
    return OR_AFTER_GIVING_WAY(total, real.calloc(count, size));
}

/* A block may grow in place, so it needs at least the difference. */
static void *yielding_realloc(void *block, size_t size)
{
    return OR_AFTER_GIVING_WAY(
        size - (block && size && real.usable_size ? lesser(real.usable_size(block), size - 1) : 0),
        real.realloc(block, size));
}

static int yielding_posix_memalign(void **result, size_t alignment, size_t size)
{
    int failure = real.posix_memalign(result, alignment, size);
    return failure == ENOMEM && address_space_give_way(size) ? real.posix_memalign(result, alignment, size)
                                                             : failure;
}

static void *yielding_aligned_alloc(size_t alignment, size_t size)
{
    return OR_AFTER_GIVING_WAY(size, real.aligned_alloc(alignment, size));
}

static void *yielding_memalign(size_t alignment, size_t size)
{
    return OR_AFTER_GIVING_WAY(size, real.memalign(alignment, size));
}

static void *yielding_valloc(size_t size)
{
    return OR_AFTER_GIVING_WAY(size, real.valloc(size));
}

static void *yielding_pvalloc(size_t size)
{
    return OR_AFTER_GIVING_WAY(size, real.pvalloc(size));
}

bool address_space_has_limits(void)
{
    return limit_of(RLIMIT_AS) != RLIM_INFINITY || limit_of(RLIMIT_DATA) != RLIM_INFINITY;
}

void address_space_notice_limits(void)
{
    if (!address_space_has_limits() || atomic_exchange(&is_limited, true))
        return;
    real = allocator;
    atomic_thread_fence(memory_order_seq_cst);
    allocator.malloc = yielding_malloc;
    allocator.calloc = yielding_calloc;
    allocator.realloc = yielding_realloc;
    allocator.posix_memalign = yielding_posix_memalign;
    allocator.aligned_alloc = yielding_aligned_alloc;
    allocator.memalign = yielding_memalign;
    allocator.valloc = yielding_valloc;
    allocator.pvalloc = yielding_pvalloc;
}

bool address_space_is_limited(void)
{
    return is_limited;
}
