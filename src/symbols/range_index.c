#include "symbols/range_index.h"

#include "base/assertion.h"

void range_index_add(struct range_index *index, uint64_t start, uint64_t end, size_t value)
{
    if (start < end)
        VECTOR_PUSH(&index->ranges, (struct range){ .start = start, .end = end, .value = value });
}

static void sort_by_byte(const struct range *from, struct range *to, size_t count, unsigned shift)
{
    size_t next[UINT8_MAX + 2] = { 0 };
    for (size_t i = 0; i < count; i++)
        next[(uint8_t)(from[i].start >> shift) + 1]++;
    for (size_t byte = 1; byte <= UINT8_MAX; byte++)
        next[byte] += next[byte - 1];
    for (size_t i = 0; i < count; i++)
        to[next[(uint8_t)(from[i].start >> shift)]++] = from[i];
}

/* A radix sort: it is stable, and qsort on a library's symbols would be much of a short run's cost. */
void range_index_sort(struct range_index *index)
{
    size_t count = index->ranges.count;
    struct range *sorted = index->ranges.items;
    uint64_t varying_bits = 0;
    for (size_t i = 0; i < count; i++)
        varying_bits |= sorted[i].start ^ sorted[0].start;

    struct range *spare = xcalloc(count + 1, sizeof *spare);
    for (unsigned shift = 0; shift < 64; shift += 8) {
        if (!(uint8_t)(varying_bits >> shift))
            continue;
        struct range *unsorted = sorted;
        sort_by_byte(unsorted, spare, count, shift);
        sorted = spare;
        spare = unsorted;
    }
    free(spare);
    index->ranges.items = sorted;
    index->ranges.capacity = count;

    uint64_t reach = 0;
    for (size_t i = 0; i < count; i++) {
        ASSERT(i == 0 || sorted[i - 1].start <= sorted[i].start);
        reach = sorted[i].end > reach ? sorted[i].end : reach;
        sorted[i].reach = reach;
    }
}

const struct range *range_index_find(const struct range_index *index, uint64_t address)
{
    const struct range *ranges = index->ranges.items;
    size_t low = 0;
    for (size_t high = index->ranges.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (ranges[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }

    const struct range *found = NULL;
    for (; low > 0 && ranges[low - 1].reach > address; low--) {
        const struct range *range = &ranges[low - 1];
        if (found && range->start != found->start)
            break;
        if (range->end > address)
            found = range;
    }
    return found;
}

const struct range *range_index_next_twin(const struct range_index *index, const struct range *range,
                                          uint64_t address)
{
    const struct range *end = index->ranges.items + index->ranges.count;
    for (const struct range *next = range + 1; next < end && next->start == range->start; next++)
        if (next->end > address)
            return next;
    return NULL;
}

void range_index_clear(struct range_index *index)
{
    free(index->ranges.items);
    *index = (struct range_index){ 0 };
}
