#include "runtime/modes/guard_area.h"

#include "freestanding/kernel.h"
#include "runtime/core/lock.h"
#include "runtime/core/pages.h"

#include <sys/mman.h>

enum {
    LONGEST_MARKED = 512 << 10,
    MARKED_AT_ONCE = 1 << 20,
};

struct range guard_area;

static struct range unused;
static uintptr_t marked_end;
static bool has_markers;

static bool protect(struct range pages, int protection)
{
    return syscall(SYS_mprotect, pages.start, pages.end - pages.start, protection) == 0;
}

static bool advise(struct range pages, int advice)
{
    return syscall(SYS_madvise, pages.start, pages.end - pages.start, advice) == 0;
}

static bool mark_more(void)
{
    struct range more = { marked_end, marked_end + MARKED_AT_ONCE };
    if (more.end > unused.end || !advise(more, INSTALL_MARKERS) || !protect(more, PROT_READ | PROT_WRITE))
        return false;
    marked_end = more.end;
    return true;
}

bool guard_area_start(void)
{
    KEEP_ERRNO;
    uintptr_t start = (uintptr_t)pages_reserve(GUARD_AREA_SIZE);
    if (!start)
        return false;
    guard_area = (struct range){ start, start + GUARD_AREA_SIZE };
    unused = (struct range){ start + page_size, guard_area.end };
    marked_end = start;
    /* An emulator may accept the advice and do nothing. */
    has_markers = mark_more() && !address_is_readable(start);
    if (!has_markers)
        marked_end = start;
    return has_markers || protect(guard_area, PROT_NONE);
}

void guard_area_shrink(void)
{
    LOCK_TABLES;
    /* The lowest run from the top keeps a closed page before it. */
    struct range spare = { greater(unused.start, marked_end), unused.end - page_size };
    if (unused.start < unused.end && spare.start < spare.end)
        pages_unmap_part(spare);
    unused.end = unused.start;
}

bool guard_area_splits_for(size_t size)
{
    return !has_markers || size > LONGEST_MARKED;
}

uintptr_t guard_area_carve(size_t size)
{
    if (unused.end - unused.start < size + 2 * (size_t)MARKED_AT_ONCE)
        return 0;
    if (guard_area_splits_for(size))
        return unused.end -= size;
    if (unused.start + size > marked_end && !mark_more())
        return 0;
    unused.start += size;
    return unused.start - size;
}

bool guard_area_open(struct range pages, bool is_as_left)
{
    bool is_marked = pages.start < marked_end;
    return pages.start == pages.end ||
           ((!is_marked || advise(pages, REMOVE_MARKERS)) &&
            ((is_marked && is_as_left) || protect(pages, PROT_READ | PROT_WRITE)));
}

bool guard_area_close(struct range pages, bool is_as_opened)
{
    if (pages.start == pages.end)
        return true;
    if (pages.start < marked_end)
        return (is_as_opened || pages_renew(pages, PROT_READ | PROT_WRITE)) && advise(pages, INSTALL_MARKERS);
    /* A new mapping also joins its closed neighbours, which one that has had contents may not. */
    return pages_renew(pages, PROT_NONE);
}

void guard_area_protect(struct range pages)
{
    protect(pages, PROT_NONE);
}
