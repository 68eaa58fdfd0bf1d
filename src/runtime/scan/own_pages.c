#include "runtime/scan/own_pages.h"

#include "arch/arch.h"
#include "runtime/core/ledger_writer.h"
#include "runtime/core/pages.h"
#include "runtime/core/procfs.h"
#include "runtime/core/tasks.h"
#include "runtime/memory/mappings.h"

enum { GENERATIONS = 4, LEAST_INHERITED = 2 << 20 };

/* Each generation writes a page here that its descendants do not. If that one does not look written, the
 * kernel does not tell, or a fork has passed none of our hooks. */
static _Alignas(ARCH_LARGEST_PAGE) volatile char witnesses[GENERATIONS][ARCH_LARGEST_PAGE];
static unsigned generation;

static struct list ranges;
static size_t own_size;
static bool incomplete;

void own_pages_note_birth(void)
{
    if (generation < GENERATIONS)
        *witnesses[generation] = true;
    generation++;
}

static void add_range(struct range range, void *unused)
{
    (void)unused;
    struct range *last = ranges.count ? (struct range *)ranges.items + ranges.count - 1 : NULL;
    if (last && last->end == range.start)
        last->end = range.end;
    else
        incomplete |= !list_push(&ranges, &range, sizeof range);
}

static void add_private_range(struct range range, void *unused)
{
    own_size += range.end - range.start;
    add_range(range, unused);
}

static void note_count(const char *line, void *is_some)
{
    *(bool *)is_some |= *line != '0';
}

/* The first file is only in Linux 5.19 and later, and a container may lack the second. */
static bool kernel_merges_pages(void)
{
    bool merges = false;
    if (procfs_each_line("/proc/self/ksm_merging_pages", note_count, &merges) != 0)
        procfs_each_line("/sys/kernel/mm/ksm/pages_shared", note_count, &merges);
    return merges;
}

bool own_pages_open(void)
{
    if (!generation || generation > GENERATIONS || ledger.header->forks_begun || emulator_is_present())
        return false;
    incomplete = false;
    own_size = 0;
    size_t inherited_size = 0;
    const struct mapping *mappings;
    for (size_t i = 0; i < mappings_all(&mappings); i++) {
        const struct mapping *mapping = &mappings[i];
        if (mapping->kind == MAPPING_SHARED)
            add_range(mapping->range, NULL);
        else if (mapping_may_hold_pointers(mapping))
            inherited_size += mappings_each_unshared(mapping->range, add_private_range, NULL);
    }
    uintptr_t witness = (uintptr_t)witnesses[generation - 1];
    return !incomplete && inherited_size > greater(2 * own_size, LEAST_INHERITED) &&
           own_pages_overlap((struct range){ witness, witness + 1 }) && !kernel_merges_pages();
}

void own_pages_close(void)
{
    list_clear(&ranges);
}

static size_t first_to_end_after(uintptr_t address)
{
    size_t rank = list_rank(&ranges, sizeof(struct range), address);
    return rank && ((const struct range *)ranges.items)[rank - 1].end > address ? rank - 1 : rank;
}

void own_pages_each(struct range range, void (*visit)(struct range, void *), void *context)
{
    const struct range *items = ranges.items;
    for (size_t i = first_to_end_after(range.start); i < ranges.count && items[i].start < range.end; i++)
        visit((struct range){ greater(items[i].start, range.start), lesser(items[i].end, range.end) },
              context);
}

bool own_pages_overlap(struct range range)
{
    size_t first = first_to_end_after(range.start);
    return first < ranges.count && ((const struct range *)ranges.items)[first].start < range.end;
}
