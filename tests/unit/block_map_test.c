/* The runtime's block map, against a plain list of the same blocks. No block is real, so any address will do.
 */
#include "runtime/heap/block_map.h"

#include "runtime/core/costs.h"
#include "runtime/core/pages.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#include <cmocka.h>

enum { BLOCKS = 3000, ROUNDS = 30000 };

static struct expected {
    uintptr_t start;
    size_t size;
    bool is_live;
} blocks[BLOCKS];

static unsigned seed = 1;

/* There is no ledger to note it in. */
void costs_add_memory(size_t size)
{
    (void)size;
}

static size_t below(size_t limit)
{
    return (((size_t)rand_r(&seed) << 31) + (size_t)rand_r(&seed)) % limit;
}

/* In order of address: tightly packed, around the size at which a slot overflows, and far apart. */
static void lay_out(uintptr_t address, size_t alignment, size_t least_spacing)
{
    for (struct expected *block = blocks; block < blocks + BLOCKS; block++) {
        size_t kind = below(500);
        size_t size = kind == 0  ? ((size_t)4 << 30) + below(1000)
                      : kind < 9 ? SLOT_HUGE - 2 + below(5)
                                 : below(kind < 50 ? 70000 : 60);
        *block = (struct expected){ address, size, false };
        address += align_up(greater(size, least_spacing), alignment);
        /* Such regions compete for one place in the table. */
        if (!below(300))
            address += (uintptr_t)REGION_SIZE * REGION_LIMIT;
    }
}

static void check_address(uintptr_t address)
{
    const struct expected *holder = NULL;
    for (const struct expected *block = blocks; block < blocks + BLOCKS && block->start <= address; block++)
        holder = block->is_live && address - block->start < block->size ? block : NULL;
    struct block found;
    assert_int_equal(block_map_containing(address, &found), holder != NULL);
    if (holder) {
        assert_int_equal(found.start, holder->start);
        assert_int_equal(found.size, holder->size);
        assert_int_equal(slot_context(*found.slot), holder - blocks);
    }
}

static const struct expected *next_live(const struct expected *block)
{
    while (block < blocks + BLOCKS && !block->is_live)
        block++;
    return block;
}

static void check_visit(const struct block *block, void *context)
{
    const struct expected **next = context;
    assert_true(*next < blocks + BLOCKS);
    assert_int_equal(block->start, (*next)->start);
    assert_int_equal(block->size, (*next)->size);
    *next = next_live(*next + 1);
}

static void check_random_use(void)
{
    block_map.indexes_huge = true;
    for (int round = 0; round < ROUNDS; round++) {
        struct expected *block = &blocks[below(BLOCKS)];
        uint64_t label = SLOT_LIVE | (uint64_t)(block - blocks) << SLOT_CONTEXT_SHIFT;
        if (block->is_live)
            *block_map_slot(block->start) &= ~(uint64_t)SLOT_STATE_BITS;
        else
            assert_true(block_map_put(block->start, block->size, label));
        block->is_live = !block->is_live;

        const struct expected *near = &blocks[below(BLOCKS)];
        const uintptr_t offsets[] = { -(uintptr_t)1, 0, below(near->size + 1), near->size - 1, near->size };
        check_address(near->start + offsets[below(5)]);
    }
    const struct expected *next = next_live(blocks);
    block_map_each((struct range){ blocks[0].start, blocks[BLOCKS - 1].start + 1 }, check_visit, &next);
    assert_ptr_equal(next, blocks + BLOCKS);
}

static void agrees_with_a_list_at_eight_bytes_apart(void **state)
{
    (void)state;
    block_map_start(false, false, 0);
    lay_out((uintptr_t)1 << 46, 8, 8);
    check_random_use();
}

static void agrees_with_a_list_at_glibcs_spacing(void **state)
{
    (void)state;
    block_map_start(true, false, 0);
    lay_out(((uintptr_t)1 << 32) - 4080, 16, GRANULE);
    check_random_use();
}

static void covers_blocks_that_reach_past_the_last_region(void **state)
{
    (void)state;
    uintptr_t start = ((uintptr_t)1 << 47) - 4080;
    struct block found;
    assert_true(block_map_put(start, 300000, SLOT_LIVE));
    assert_true(block_map_containing(start + 299999, &found));
    assert_int_equal(found.start, start);

    block_map.indexes_huge = false; /* As for a scan without --heat. */
    assert_true(block_map_put(start, (size_t)1 << 30, SLOT_LIVE));
    assert_true(start + ((size_t)1 << 30) - 1 - block_map.lowest < block_map.span);
}

int main(void)
{
    page_size = (size_t)sysconf(_SC_PAGESIZE);
    const struct CMUnitTest tests[] = { cmocka_unit_test(agrees_with_a_list_at_eight_bytes_apart),
                                        cmocka_unit_test(agrees_with_a_list_at_glibcs_spacing),
                                        cmocka_unit_test(covers_blocks_that_reach_past_the_last_region) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
