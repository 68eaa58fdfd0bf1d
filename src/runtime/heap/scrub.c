#include "runtime/heap/scrub.h"

#include "freestanding/kernel.h"
#include "launch/environment.h"
#include "runtime/core/pages.h"
#include "runtime/core/state.h"
#include "runtime/heap/block_map.h"
#include "runtime/libc/allocator.h"

#include <stdlib.h>

enum {
    LARGEST_ZEROED = 1024,
    /* From this size it pays to ask the kernel which pages exist. */
    SMALLEST_SPARSE = 128 << 10,
    PAGES_AT_ONCE = 256,
    SMALLEST_SCRATCH = 8 << 10,
    BYTES_TO_TRUST = 256 << 20,
    USES_PER_CHECK = 64,
    BUFFERS = 64,
    GLIBC_IS_MAPPED = 2, /* In the size before a block: it is a mapping of its own. */
};

size_t scrub_zeroes_below;

/* Recent large blocks, by a hash of their addresses. Threads that collide only cost each other time. */
static struct buffer {
    _Alignas(64) struct range range;
    size_t size;         /* As it was asked for. */
    uint64_t clean_uses; /* How often in a row it held no pointer. */
    bool was_skipped;
} buffers[BUFFERS];

static bool is_started, may_zero;
static int perturbation;

static int perturbation_in(char **environment)
{
    static const char variable[] = "MALLOC_PERTURB_=";
    static const char tunable[] = "glibc.malloc.perturb=";
    char **tunables = environment_find(environment, "GLIBC_TUNABLES=");
    const char *setting = tunables ? strstr(*tunables, tunable) : NULL;
    if (setting)
        return (int)strtol(setting + strlen(tunable), NULL, 0);
    char **entry = environment_find(environment, variable);
    return entry ? (int)strtol(*entry + strlen(variable), NULL, 0) : 0;
}

void scrub_set_perturbation(int byte)
{
    perturbation = allocator.kind->has_chunks ? byte : 0;
    may_zero = is_started && !allocator.kind->may_fill_blocks && !perturbation && !policy.keeps_contents;
    scrub_zeroes_below = may_zero && !allocator.slack_is_used ? LARGEST_ZEROED + 1 : 0;
}

void scrub_start(char **environment)
{
    is_started = true;
    scrub_set_perturbation(perturbation_in(environment));
}

int scrub_perturbation(void)
{
    return perturbation;
}

void scrub_cover_slack(void)
{
    if (unlikely(!allocator.slack_is_used) && allocator.usable_size) {
        allocator.slack_is_used = true;
        scrub_zeroes_below = 0;
    }
}

/* Tests eight words at once by their high halves, which is all that baseline vector instructions compare. */
static inline bool may_hold_address(const program_word *words, uint32_t lowest, uint32_t span)
{
    typedef uint32_t halves __attribute__((vector_size(16), aligned(8), may_alias));
    typedef uint64_t pair __attribute__((vector_size(16)));
    const halves *at = (const halves *)words;
    pair hits = (pair)((at[0] - lowest <= span) | (at[1] - lowest <= span) | (at[2] - lowest <= span) |
                       (at[3] - lowest <= span));
    return (hits[0] | hits[1]) >> 32;
}

/* It writes only where it must, since a page that is only read costs no memory. */
static bool sift_words(struct range range)
{
    enum { GROUP = 8 };
    uintptr_t lowest = block_map.lowest;
    uintptr_t span = block_map.span;
    uint32_t lowest_half = (uint32_t)(lowest >> 32);
    uint32_t half_span = (uint32_t)((lowest + span) >> 32) - lowest_half;
    bool found = false;
    program_word *end = (program_word *)align_down(range.end, sizeof *end);
    for (program_word *word = (program_word *)range.start; word < end;) {
        if (end - word >= GROUP && !may_hold_address(word, lowest_half, half_span)) {
            word += GROUP;
            continue;
        }
        for (program_word *stop = end - word > GROUP ? word + GROUP : end; word < stop; word++) {
            if (*word - lowest < span) {
                *word = 0;
                found = true;
            }
        }
    }
    return found;
}

__attribute__((noinline)) static bool sift_resident_pages(struct range range)
{
    enum { SMALLEST_PAGE = 4096 };
    KEEP_ERRNO;
    bool found = false;
    /* An emulator's pages may be larger than the kernel's, which answers for each of its own. */
    size_t stride = (size_t)PAGES_AT_ONCE * SMALLEST_PAGE;
    for (uintptr_t base = align_down(range.start, page_size); base < range.end; base += stride) {
        uint8_t resident[PAGES_AT_ONCE];
        size_t size = lesser(stride, range.end - base);
        if (page_size != SMALLEST_PAGE || syscall(SYS_mincore, base, size, resident) != 0)
            memset(resident, 1, sizeof resident);
        for (size_t at = 0; at < size; at += SMALLEST_PAGE)
            if (resident[at / SMALLEST_PAGE] & 1)
                found |= sift_words((struct range){ greater(base + at, range.start),
                                                    lesser(base + at + SMALLEST_PAGE, range.end) });
    }
    return found;
}

bool scrub_sift(struct range range)
{
    return range.end - range.start < SMALLEST_SPARSE ? sift_words(range) : sift_resident_pages(range);
}

static bool is_live_and_skipped(const struct buffer *buffer)
{
    const uint64_t *slot = buffer->was_skipped ? block_map_slot(buffer->range.start) : NULL;
    return slot && slot_is_live(*slot) && block_map_size(buffer->range.start, *slot) == buffer->size;
}

void scrub_each_skipped(void (*visit)(struct range))
{
    for (const struct buffer *buffer = buffers; buffer < buffers + BUFFERS; buffer++)
        if (is_live_and_skipped(buffer))
            visit(buffer->range);
}

/* A loop that takes and frees one large buffer would spend its time here. Once the buffer has long held no
 * pointer it is read only now and then, while its site holds no other block. */
static void sift_buffer(const struct ledger_row *site_row, struct range block, size_t size)
{
    struct buffer *buffer = &buffers[hash_mix(0, block.start) % BUFFERS];
    if (buffer->range.start != block.start && is_live_and_skipped(buffer)) {
        scrub_sift(block);
        return;
    }
    uint64_t uses = buffer->range.start == block.start ? buffer->clean_uses : 0;
    bool skips = uses * size > BYTES_TO_TRUST && uses % USES_PER_CHECK &&
                 site_row->allocations > USES_PER_CHECK && site_row->allocations == site_row->frees;
    *buffer = (struct buffer){ block, size, !skips && scrub_sift(block) ? 0 : uses + 1, skips };
}

void scrub_rest(const struct ledger_row *site_row, struct range block, size_t kept)
{
    if (!is_started)
        return;
    size_t size = allocator_size_in_use(block.start, block.end - block.start);
    struct range rest = { block.start + align_up(kept, sizeof(uintptr_t)), block.start + size };
    if (rest.start >= rest.end)
        return;
    size = rest.end - rest.start;
    if (may_zero && size <= LARGEST_ZEROED)
        memset((void *)rest.start, 0, size);
    else if (size < SMALLEST_SCRATCH || kept)
        scrub_sift(rest);
    else if (!allocator.kind->has_chunks || allocator.placement.end ||
             !(word_at(block.start - sizeof(size_t)) & GLIBC_IS_MAPPED))
        sift_buffer(site_row, rest, block.end - block.start);
}
