#include "runtime/resident/untouched.h"

#include "freestanding/kernel.h"
#include "runtime/core/ledger_writer.h"
#include "runtime/core/list.h"
#include "runtime/core/lock.h"
#include "runtime/core/pages.h"
#include "runtime/core/state.h"
#include "runtime/heap/slot.h"
#include "runtime/resident/tally.h"

enum { FIRST_BLOCKS = 16, FEW_BLOCKS = 256, KEPT_LIMIT = 4096, RESIDENCY_SIZE = 256 };

struct freed_block {
    uint32_t context;
    size_t size, untouched;
};

static struct list freed_blocks;

static size_t count_untouched(struct range range)
{
    size_t untouched = 0;
    /* The answer has a byte for each of the kernel's pages, which under an emulator may be the smallest. */
    size_t step = align_down((size_t)RESIDENCY_SIZE * SMALLEST_PAGE, page_size);
    for (uintptr_t start = range.start; start < range.end; start += step) {
        uint8_t residency[RESIDENCY_SIZE];
        size_t size = lesser(step, range.end - start);
        if (syscall(SYS_mincore, start, size, residency) != 0)
            return 0;
        for (size_t i = 0; i < size / page_size; i++)
            untouched += residency[i] & 1 ? 0 : page_size;
    }
    return untouched;
}

static void note_free(uintptr_t address, size_t size, uint64_t slot)
{
    uint32_t context = slot_context(slot);
    if (!context || context < ledger.first_context || ledger_row_at(context)->frees >= FIRST_BLOCKS ||
        ledger_row_at(context)->allocations > FEW_BLOCKS || freed_blocks.count == KEPT_LIMIT)
        return;
    KEEP_ERRNO;
    size_t untouched = count_untouched(
        (struct range){ align_up(address, page_size), align_down(address + size, page_size) });
    if (2 * untouched <= size)
        return;
    LOCK_TABLES;
    struct freed_block *block =
        freed_blocks.count < KEPT_LIMIT ? list_add(&freed_blocks, sizeof *block) : NULL;
    if (block)
        *block = (struct freed_block){ context, size, untouched };
}

void untouched_tally(void)
{
    const struct freed_block *blocks = freed_blocks.items;
    for (size_t i = 0; i < freed_blocks.count; i++) {
        if (blocks[i].context < ledger.first_context)
            continue;
        struct share *share =
            tally_share((struct share_key){ SHARE_UNTOUCHED_FREED, .context = blocks[i].context });
        share->size += blocks[i].untouched;
        share->bytes += blocks[i].size;
        share->count++;
    }
}

/* It holds nothing, but this is the call that comes for a free alone, while the block is still mapped. */
static bool look_at_freed(struct heap_call call, const struct counted_block *block,
                          const struct ledger_row *row)
{
    (void)call, (void)row;
    if (block->size >= SLOT_HUGE)
        note_free(block->address, block->size, block->slot);
    return false;
}

const struct block_mode untouched_mode = { .hold = look_at_freed };
