#include "placement/serving.h"

#include "placement/blocks.h"
#include "placement/matching.h"
#include "placement/tier.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static struct plan plan;
static struct loaded_modules loaded;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct tier_spec spec;
static _Atomic bool is_serving;
static _Thread_local bool is_inside;
static uint64_t static_bytes;

static void complain(const char *subject, const char *cause)
{
    dprintf(STDERR_FILENO, "memloupe-place: %s%s%s; using ordinary memory\n", subject, *subject ? ": " : "",
            cause);
}

/* Not before it is needed: the shell that starts the program must not take it. */
static bool open_tier(void)
{
    if (tier.start || !is_serving)
        return is_serving;
    const char *cause = tier_spec_check(&spec, plan.budget);
    cause = cause ? cause : tier_open(&spec, plan.budget);
    cause = cause || blocks_start(&plan) ? cause : strerror(ENOMEM);
    is_serving = !cause;
    if (cause)
        complain(*spec.path ? spec.path : "the fast memory", cause);
    return !cause;
}

void *serve_block(uintptr_t caller, size_t size, size_t alignment)
{
    if (!is_serving || is_inside)
        return NULL;
    int saved = errno;
    is_inside = true;
    int site = matching_site(&plan, &loaded, caller, size);
    void *block = NULL;
    if (site != NO_SITE) {
        pthread_mutex_lock(&lock);
        block = open_tier() ? blocks_allocate((unsigned)site, size, alignment) : NULL;
        pthread_mutex_unlock(&lock);
    }
    is_inside = false;
    errno = saved;
    return block;
}

void serve_free(void *block)
{
    int saved = errno;
    pthread_mutex_lock(&lock);
    blocks_free(block);
    pthread_mutex_unlock(&lock);
    errno = saved;
}

static void before_fork(void)
{
    pthread_mutex_lock(&lock);
    tier_before_fork();
}

static void after_fork_in_parent(void)
{
    tier_after_fork(false);
    pthread_mutex_unlock(&lock);
}

static void after_fork_in_child(void)
{
    tier_after_fork(true);
    pthread_mutex_unlock(&lock);
}

static void lend_pages(char *start, size_t size, int protection)
{
    size_t page = (size_t)getpagesize();
    size_t before = (uintptr_t)start % page;
    size = (before + size + page - 1) & -page;
    if (open_tier() && tier_lend(start - before, size, protection, true))
        static_bytes += size;
    else if (is_serving)
        complain("a section or a part of a global", "the fast memory is full, or cannot be mapped that way");
}

/* Inwards, so that the pages hold nothing but the one array, and one protection suits them. */
static void lend_range(const struct plan_span *range)
{
    uintptr_t page = (uintptr_t)getpagesize();
    uintptr_t start = (loaded.biases[range->module] + (uintptr_t)range->start + page - 1) & -page;
    uintptr_t end = (loaded.biases[range->module] + (uintptr_t)range->end) & -page;
    if (loaded.is_loaded[range->module] && start < end && msync((void *)start, end - start, MS_ASYNC) == 0)
        lend_pages((char *)start, end - start, PROT_READ | PROT_WRITE);
}

static void start_serving(const char *path, const char *memory)
{
    char failure[PLAN_FAILURE_SIZE];
    const char *cause = memory ? tier_spec_parse(&spec, memory) : "it is not set";
    if (cause || !plan_load(&plan, path, failure)) {
        complain(cause ? "MEMLOUPE_FAST_MEMORY" : "", cause ? cause : failure);
        return;
    }
    modules_find(&loaded, &plan);
    if (loaded.other_build)
        complain(loaded.other_build, "the plan is for another build of it; see `memloupe place --for`");
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
    is_inside = true;
    is_serving = true;
    modules_each_fast_section(lend_pages);
    for (unsigned i = 0; i < plan.ranges.count; i++)
        lend_range(&plan.spans[plan.ranges.first + i]);
    is_inside = false;
}

__attribute__((constructor)) static void start(void)
{
    int saved = errno;
    if (secure_getenv("MEMLOUPE_PLAN"))
        start_serving(secure_getenv("MEMLOUPE_PLAN"), secure_getenv("MEMLOUPE_FAST_MEMORY"));
    errno = saved;
}

__attribute__((destructor)) static void report(void)
{
    if (!tier.start || !secure_getenv("MEMLOUPE_PLACE_REPORT"))
        return;
    if (static_bytes)
        dprintf(STDERR_FILENO, "memloupe-place: globals and code had %" PRIu64 " bytes\n", static_bytes);
    for (unsigned i = 0; i < plan.site_count; i++)
        dprintf(STDERR_FILENO,
                "memloupe-place: site %u had up to %" PRIu64 " of its %" PRIu64 " bytes; %" PRIu64
                " blocks did not fit\n",
                i + 1, blocks_use(i)->most_used, plan.sites[i].limit, blocks_use(i)->refusals);
}
