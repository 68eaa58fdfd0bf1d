#include "runtime/heap/scrub.h"

#include "freestanding/disguised.h"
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
    FEWEST_USES = 64,
    BUFFERS = 64,
};

size_t scrub_zeroes_below;

/* Recent large blocks, by a hash of their addresses. Threads that collide only cost each other time. */
static struct buffer {
    _Alignas(64) struct range range;
    size_t size; /* As it was asked for. */
    uint64_t uses;
    bool was_skipped;
} buffers[BUFFERS];

static bool is_started, is_checked, allocator_may_fill, may_zero;
static int perturbation;
static int chosen_fill = -1, fill = -1;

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
    /* A guarded block is not glibc's, which would have filled it. */
    fill = chosen_fill < 0 && is_checked && perturbation ? ~perturbation & UINT8_MAX : chosen_fill;
    may_zero = is_started && !allocator_may_fill && !perturbation && fill < 0 &&
               (is_checked || !policy.keeps_contents);
    scrub_zeroes_below = may_zero && !allocator.slack_is_used ? LARGEST_ZEROED + 1 : 0;
}

void scrub_read_environment(char **environment)
{
    const char *setting = allocator.kind->fill_setting;
    allocator_may_fill =
        !allocator.kind->frees_any_block || (setting && environment_find(environment, setting));
    scrub_set_perturbation(perturbation_in(environment));
}

void scrub_start(bool checked, int new_fill)
{
    is_started = true;
    is_checked = checked;
    chosen_fill = new_fill;
    scrub_set_perturbation(perturbation);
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

static bool is_block_start(uintptr_t address)
{
    const uint64_t *slot = address - block_map.lowest < block_map.span ? block_map_slot(address) : NULL;
    return slot && *slot && block_map_starts_at(*slot, address);
}

/* Whether the scan could take the word for a pointer. */
static bool may_point(const program_word *word, const program_word *end)
{
    if (*word - block_map.lowest < block_map.span)
        return true;
    uintptr_t readings[DISGUISES];
    disguised_readings(*word, word + 1 < end ? word[1] : 0, readings);
    for (size_t i = 0; i < DISGUISES; i++)
        if (is_block_start(readings[i]))
            return true;
    return false;
}

/* It writes only where it must, since a page that is only read costs no memory. */
static void sift_words(struct range range, bool keeps_other_words)
{
    enum { GROUP = 8 };
    program_word *end = (program_word *)align_down(range.end, sizeof *end);
    for (program_word *word = (program_word *)range.start; word < end;) {
        if (end - word >= GROUP &&
            !(word[0] | word[1] | word[2] | word[3] | word[4] | word[5] | word[6] | word[7])) {
            word += GROUP;
        } else if (keeps_other_words) {
            for (program_word *stop = end - word > GROUP ? word + GROUP : end; word < stop; word++) {
                /* Clearing a word may turn the one before it into an unaligned pointer. */
                for (program_word *at = word; (uintptr_t)at >= range.start && *at && may_point(at, end); at--)
                    *at = 0;
            }
        } else {
            /* The page has been written, so the rest of it can be cleared without looking. */
            uintptr_t stop =
                lesser(align_down((uintptr_t)word, SMALLEST_PAGE) + SMALLEST_PAGE, (uintptr_t)end);
            memset(word, 0, stop - (uintptr_t)word);
            word = (program_word *)stop;
        }
    }
}

__attribute__((noinline)) static void sift_resident_pages(struct range range, bool keeps_other_words)
{
    KEEP_ERRNO;
    /* An emulator's pages may be larger than the kernel's, which answers for each of its own. */
    size_t stride = (size_t)PAGES_AT_ONCE * SMALLEST_PAGE;
    for (uintptr_t base = align_down(range.start, page_size); base < range.end; base += stride) {
        uint8_t resident[PAGES_AT_ONCE];
        size_t size = lesser(stride, range.end - base);
        if (page_size != SMALLEST_PAGE || syscall(SYS_mincore, base, size, resident) != 0)
            memset(resident, 1, sizeof resident);
        for (size_t at = 0; at < size; at += SMALLEST_PAGE)
            if (resident[at / SMALLEST_PAGE] & 1)
                sift_words((struct range){ greater(base + at, range.start),
                                           lesser(base + at + SMALLEST_PAGE, range.end) },
                           keeps_other_words);
    }
}

static void sift(struct range range, bool keeps_other_words)
{
    if (range.end - range.start < SMALLEST_SPARSE)
        sift_words(range, keeps_other_words);
    else
        sift_resident_pages(range, keeps_other_words);
}

void scrub_sift(struct range range)
{
    sift(range, true);
}

static struct buffer *buffer_for(uintptr_t start)
{
    return &buffers[hash_mix(0, start) % BUFFERS];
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

void scrub_follow_move(struct range old, struct range moved)
{
    struct buffer *buffer = buffer_for(old.start);
    if (!buffer->was_skipped || buffer->range.start != old.start || buffer->size != old.end - old.start)
        return;
    buffer->was_skipped = false;
    *buffer_for(moved.start) = (struct buffer){ moved, moved.end - moved.start, .was_skipped = true };
}

/* A loop that takes and frees one large buffer would spend its time here. So after a while the buffer is
 * left as it is, as long as its site holds no other block. */
static void sift_buffer(const struct ledger_row *site_row, struct range block, size_t size)
{
    struct buffer *buffer = buffer_for(block.start);
    bool is_same = buffer->range.start == block.start;
    bool skips = is_same && buffer->uses * size > BYTES_TO_TRUST && site_row->allocations > FEWEST_USES &&
                 site_row->allocations == site_row->frees;
    if (is_same || !is_live_and_skipped(buffer))
        *buffer = (struct buffer){ block, size, is_same ? buffer->uses + 1 : 1, skips };
    if (!skips)
        sift(block, !may_zero);
}

void scrub_rest(const struct ledger_row *site_row, struct range block, size_t kept)
{
    if (!is_started)
        return;
    if (unlikely(fill >= 0)) {
        memset((char *)block.start + kept, fill, block.end - block.start - kept);
        return;
    }
    size_t size = allocator_size_in_use(block.start, block.end - block.start);
    struct range rest = { block.start + align_up(kept, sizeof(uintptr_t)), block.start + size };
    if (rest.start >= rest.end)
        return;
    size = rest.end - rest.start;
    if (may_zero && size <= LARGEST_ZEROED)
        memset((void *)rest.start, 0, size);
    else if (size < SMALLEST_SCRATCH || kept || is_checked)
        sift(rest, !may_zero);
    else if (!allocator_chunk_is_mapping(block.start))
        sift_buffer(site_row, rest, block.end - block.start);
}
