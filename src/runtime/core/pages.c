#include "runtime/core/pages.h"

#include "freestanding/kernel.h"
#include "runtime/core/lock.h"

#include <string.h>
#include <sys/mman.h>

enum { OWNED_LIMIT = 1 << 16, SMALLEST_CLASS = 6, CHUNK_SIZE = 2 << 20, LARGE_TABLE = CHUNK_SIZE / 2 };

size_t page_size;

static struct range owned[OWNED_LIMIT];
static size_t owned_count;
static void *free_lists[64];
static struct range chunk;
static bool avoids_locking;
static size_t in_large_tables;

void pages_avoid_locking(void)
{
    avoids_locking = true;
}

/* A mapping that grows keeps its flags, so it is made small, unlocked, and then grown. */
static long map_unlocked(size_t size)
{
    long start = syscall(SYS_mmap, NULL, avoids_locking ? page_size : size, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, (off_t)0);
    if (start == -1 || !avoids_locking)
        return start;
    syscall(SYS_munlock, start, page_size);
    long grown = syscall(SYS_mremap, start, page_size, size, MREMAP_MAYMOVE, NULL);
    if (grown == -1)
        syscall(SYS_munmap, start, page_size);
    return grown;
}

void pages_unmap(void *memory)
{
    LOCK_TABLES;
    for (size_t i = 0; i < owned_count; i++) {
        if (owned[i].start == (uintptr_t)memory) {
            syscall(SYS_munmap, memory, owned[i].end - owned[i].start);
            owned[i] = owned[--owned_count];
            return;
        }
    }
}

void pages_unmap_all(void)
{
    while (owned_count--)
        syscall(SYS_munmap, owned[owned_count].start, owned[owned_count].end - owned[owned_count].start);
    owned_count = 0;
    pages_reset();
}

void *pages_map(size_t size)
{
    KEEP_ERRNO;
    LOCK_TABLES;
    if (owned_count == OWNED_LIMIT)
        return NULL;
    size = align_up(size, page_size);
    long start = map_unlocked(size);
    if (start == -1)
        return NULL;
    /* Our tables are sparse: where huge pages are the default, one touch would cost megabytes. */
    syscall(SYS_madvise, start, size, MADV_NOHUGEPAGE);
    owned[owned_count] = (struct range){ (uintptr_t)start, (uintptr_t)start + size };
    owned_count++;
    return (void *)start;
}

void *pages_reserve(size_t size)
{
    KEEP_ERRNO;
    LOCK_TABLES;
    long start = owned_count < OWNED_LIMIT
                     ? syscall(SYS_mmap, NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE,
                               -1, (off_t)0)
                     : -1;
    if (start == -1)
        return NULL;
    owned[owned_count++] = (struct range){ (uintptr_t)start, (uintptr_t)start + size };
    return (void *)start;
}

bool pages_renew(struct range pages, int protection)
{
    KEEP_ERRNO;
    size_t size = pages.end - pages.start;
    if (syscall(SYS_mmap, pages.start, size, protection,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, (off_t)0) == -1)
        return false;
    if (avoids_locking)
        syscall(SYS_munlock, pages.start, size);
    return true;
}

void pages_unmap_part(struct range part)
{
    LOCK_TABLES;
    for (size_t i = 0; i < owned_count && owned_count < OWNED_LIMIT; i++) {
        if (range_has(owned[i], part.start)) {
            syscall(SYS_munmap, part.start, part.end - part.start);
            owned[owned_count++] = (struct range){ part.end, owned[i].end };
            owned[i].end = part.start;
            return;
        }
    }
}

static unsigned size_class(size_t size)
{
    return size <= 1 << SMALLEST_CLASS ? SMALLEST_CLASS : 64 - (unsigned)__builtin_clzl(size - 1);
}

size_t pages_size_of(size_t size)
{
    return (size_t)1 << size_class(size);
}

static void *take(size_t size)
{
    unsigned class = size_class(size);
    void **reused = free_lists[class];
    if (reused) {
        free_lists[class] = *reused;
        *reused = NULL;
        return reused;
    }
    size = (size_t)1 << class;
    if (size >= LARGE_TABLE)
        return pages_map(size);
    uintptr_t start = align_up(chunk.start, lesser(size, page_size));
    if (start + size > chunk.end) {
        start = (uintptr_t)pages_map(CHUNK_SIZE);
        if (!start)
            return NULL;
        chunk.end = start + CHUNK_SIZE;
    }
    chunk.start = start + size;
    return (void *)start;
}

void *pages_take(size_t size)
{
    LOCK_TABLES;
    void *memory = take(size);
    if (memory && pages_size_of(size) >= LARGE_TABLE)
        in_large_tables += pages_size_of(size);
    return memory;
}

void pages_give(void *memory, size_t size)
{
    if (!memory)
        return;
    KEEP_ERRNO;
    unsigned class = size_class(size);
    size = (size_t)1 << class;
    /* Dropping pages fails if the program has locked them by a direct system call. */
    if (size <= page_size || syscall(SYS_madvise, memory, size, MADV_DONTNEED) != 0)
        memset(memory, 0, size);
    LOCK_TABLES;
    in_large_tables -= size >= LARGE_TABLE ? size : 0;
    *(void **)memory = free_lists[class];
    free_lists[class] = memory;
}

size_t pages_in_large_tables(void)
{
    return in_large_tables;
}

void pages_will_fill(void *memory, size_t size)
{
    KEEP_ERRNO;
    if (size >= HUGE_PAGE)
        syscall(SYS_madvise, memory, size, MADV_HUGEPAGE);
}

size_t pages_owned(const struct range **ranges)
{
    *ranges = owned;
    return owned_count;
}

void pages_reset(void)
{
    memset(free_lists, 0, sizeof free_lists);
    chunk = (struct range){ 0 };
}

bool address_is_readable(uintptr_t address)
{
    /* The kernel reads the set before it looks at the operation, which is invalid. */
    KEEP_ERRNO;
    address = align_down(address, sizeof(uint64_t));
    return address && syscall(SYS_rt_sigprocmask, -1, address, NULL, sizeof(uint64_t)) != 0 &&
           errno == EINVAL;
}
