#include "placement/tier.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { HUGE_PAGE = 2 << 20, LOAN_LIMIT = 1024, NODE_LIMIT = 1024, POLICY_PREFERRED = 1, MOVE_PAGES = 2 };

struct loan {
    char *start, *pages;
    size_t size;
    int protection;
};

struct tier tier;

static struct tier_spec source;
static unsigned char *taken; /* For each page. */
static size_t first_free;
static struct loan loans[LOAN_LIMIT];
static size_t loan_count;
static char *fork_copy;
static bool is_private_copy;

void *map_ordinary(size_t size)
{
    void *start =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return start == MAP_FAILED ? NULL : start;
}

static bool advise(char *start, size_t size)
{
    if (source.kind == TIER_HUGE_PAGES)
        return madvise(start, size, MADV_HUGEPAGE) == 0;
    unsigned long nodes[NODE_LIMIT / (8 * sizeof(long))] = { 0 };
    nodes[source.number / (8 * sizeof(long))] = 1UL << source.number % (8 * sizeof(long));
    return syscall(SYS_mbind, start, size, POLICY_PREFERRED, nodes, NODE_LIMIT + 1UL, MOVE_PAGES) == 0;
}

/* The mapping keeps the lock, which stops two processes from using the same bytes. */
static char *map_file(char *wish, size_t size, size_t offset, int protection)
{
    int file = open(source.path, O_RDWR | O_CLOEXEC);
    if (file < 0)
        return NULL;
    void *start = MAP_FAILED;
    if (wish || flock(file, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
        start = mmap(wish, size, protection, MAP_SHARED | (wish ? MAP_FIXED : 0), file,
                     (off_t)(source.number + offset));
    int failure = errno;
    close(file);
    errno = failure;
    return start == MAP_FAILED ? NULL : start;
}

static char *map_advised(size_t size)
{
    size = (size + tier.alignment - 1) & -tier.alignment;
    char *start = map_ordinary(size + tier.alignment);
    start = start ? start + (-(uintptr_t)start & (tier.alignment - 1)) : NULL;
    return start && advise(start, size) ? start : NULL;
}

const char *tier_open(const struct tier_spec *spec, uint64_t size)
{
    source = *spec;
    tier.page = (size_t)getpagesize();
    tier.alignment = spec->kind == TIER_HUGE_PAGES ? HUGE_PAGE : tier.page;
    size -= size % tier.page;
    if (!size || size > SIZE_MAX / 2)
        return "the budget is less than a page, or more than the address space";
    taken = map_ordinary((size_t)size / tier.page);
    char *start = !taken                    ? NULL
                  : spec->kind == TIER_FILE ? map_file(NULL, (size_t)size, 0, PROT_READ | PROT_WRITE)
                                            : map_advised((size_t)size);
    if (!start)
        return errno == EWOULDBLOCK ? "another process is using it" : strerror(errno);
    tier.start = start;
    tier.size = (size_t)size;
    return NULL;
}

char *tier_take(size_t size)
{
    size_t count = size / tier.page;
    size_t total = tier.size / tier.page;
    while (first_free < total && taken[first_free])
        first_free++;
    for (size_t first = first_free; count <= total && first <= total - count;) {
        const unsigned char *in_the_way = memrchr(taken + first, true, count);
        if (!in_the_way) {
            memset(taken + first, true, count);
            return tier.start + first * tier.page;
        }
        first = (size_t)(in_the_way - taken) + 1;
    }
    return NULL;
}

void tier_give(const char *pages, size_t size)
{
    size_t first = (size_t)(pages - tier.start) / tier.page;
    memset(taken + first, false, size / tier.page);
    first_free = first < first_free ? first : first_free;
}

/* A failed MAP_FIXED may have unmapped the range, so the mapping is tried elsewhere first. */
static bool can_map(int protection)
{
    int file = open(source.path, O_RDWR | O_CLOEXEC);
    void *trial =
        file < 0 ? MAP_FAILED : mmap(NULL, tier.page, protection, MAP_SHARED, file, (off_t)source.number);
    if (file >= 0)
        close(file);
    return trial != MAP_FAILED && munmap(trial, tier.page) == 0;
}

static bool replace_with_advised(char *start, size_t size, int protection)
{
    char *copy = map_ordinary(size);
    if (!copy)
        return false;
    advise(copy, size);
    memcpy(copy, start, size);
    __builtin___clear_cache(copy, copy + size);
    if (mprotect(copy, size, protection) == 0 &&
        mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) != MAP_FAILED)
        return true;
    munmap(copy, size);
    return false;
}

static bool back(const struct loan *loan, bool readable)
{
    if (source.kind != TIER_FILE)
        return readable ? replace_with_advised(loan->start, loan->size, loan->protection)
                        : advise(loan->start, loan->size);
    if (is_private_copy || !can_map(loan->protection))
        return false;
    if (readable)
        memcpy(loan->pages, loan->start, loan->size);
    if (loan->protection & PROT_EXEC)
        __builtin___clear_cache(loan->pages, loan->pages + loan->size);
    return map_file(loan->start, loan->size, (size_t)(loan->pages - tier.start), loan->protection);
}

bool tier_lend(char *start, size_t size, int protection, bool readable)
{
    struct loan loan = { start, loan_count < LOAN_LIMIT ? tier_take(size) : NULL, size, protection };
    if (loan.pages && back(&loan, readable)) {
        loans[loan_count++] = loan;
        return true;
    }
    if (loan.pages)
        tier_give(loan.pages, size);
    return false;
}

void tier_take_back(const char *start, size_t size)
{
    for (size_t i = loan_count; i--;) {
        if ((size_t)(loans[i].start - start) < size) {
            tier_give(loans[i].pages, loans[i].size);
            loans[i] = loans[--loan_count];
        }
    }
}

void tier_before_fork(void)
{
    fork_copy = tier.start && source.kind == TIER_FILE && !is_private_copy ? map_ordinary(tier.size) : NULL;
    for (size_t at = 0; fork_copy && at < tier.size; at += tier.page)
        if (taken[at / tier.page])
            memcpy(fork_copy + at, tier.start + at, tier.page);
}

void tier_after_fork(bool in_child)
{
    if (!fork_copy)
        return;
    if (!in_child) {
        munmap(fork_copy, tier.size);
        return;
    }
    for (const struct loan *loan = loans; loan < loans + loan_count; loan++) {
        char *pages = fork_copy + (loan->pages - tier.start);
        __builtin___clear_cache(pages, pages + loan->size);
        mprotect(pages, loan->size, loan->protection);
        mremap(pages, loan->size, loan->size, MREMAP_MAYMOVE | MREMAP_FIXED, loan->start);
    }
    /* Moving the loans has left holes in the copy, so the rest is copied, not moved. */
    if (mmap(tier.start, tier.size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) ==
        MAP_FAILED)
        return;
    while (loan_count)
        tier_take_back(loans[0].start, 1);
    for (size_t at = 0; at < tier.size; at += tier.page)
        if (taken[at / tier.page])
            memcpy(tier.start + at, fork_copy + at, tier.page);
    munmap(fork_copy, tier.size);
    is_private_copy = true;
}
