#include "runtime/core/list.h"

#include "runtime/core/pages.h"

#include <string.h>

enum { FIRST_SIZE = 4096 };

bool list_grow(struct list *list)
{
    size_t size = list->size ? 2 * list->size : FIRST_SIZE;
    void *items = pages_take(size);
    if (!items)
        return false;
    struct list old = *list;
    if (old.items)
        memcpy(items, old.items, old.size);
    list->items = items;
    list->size = size;
    pages_give(old.items, old.size);
    return true;
}

void list_clear(struct list *list)
{
    pages_give(list->items, list->size);
    *list = (struct list){ 0 };
}

static program_word *item_at(const struct list *list, size_t item_size, size_t index)
{
    return (program_word *)((char *)list->items + index * item_size);
}

static void swap_items(program_word *a, program_word *b, size_t item_size)
{
    for (size_t i = 0; i < item_size / sizeof *a; i++) {
        uintptr_t kept = a[i];
        a[i] = b[i];
        b[i] = kept;
    }
}

static void sift_down(struct list *list, size_t item_size, size_t parent, size_t count)
{
    for (size_t child; (child = 2 * parent + 1) < count; parent = child) {
        if (child + 1 < count && *item_at(list, item_size, child + 1) > *item_at(list, item_size, child))
            child++;
        if (*item_at(list, item_size, parent) >= *item_at(list, item_size, child))
            return;
        swap_items(item_at(list, item_size, parent), item_at(list, item_size, child), item_size);
    }
}

void list_sort(struct list *list, size_t item_size)
{
    for (size_t parent = list->count / 2; parent--;)
        sift_down(list, item_size, parent, list->count);
    for (size_t count = list->count; count-- > 1;) {
        swap_items(item_at(list, item_size, 0), item_at(list, item_size, count), item_size);
        sift_down(list, item_size, 0, count);
    }
}

size_t list_rank(const struct list *list, size_t item_size, uintptr_t key)
{
    size_t low = 0;
    for (size_t high = list->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (*item_at(list, item_size, middle) <= key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
