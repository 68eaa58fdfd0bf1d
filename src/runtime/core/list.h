/* A growing array in the runtime's private memory. A zeroed one is empty. */
#pragma once

#include "runtime/core/support.h"

#include <string.h>

struct list {
    void *items;
    size_t count;
    size_t size; /* In bytes. */
};

bool list_grow(struct list *list);
void list_clear(struct list *list);

/* Room for one more item, or NULL. */
static inline void *list_add(struct list *list, size_t item_size)
{
    if (unlikely((list->count + 1) * item_size > list->size) && !list_grow(list))
        return NULL;
    return (char *)list->items + item_size * list->count++;
}

/* Adds a copy of an item. False if there is no room. */
static inline bool list_push(struct list *list, const void *item, size_t item_size)
{
    void *room = list_add(list, item_size);
    if (room)
        memcpy(room, item, item_size);
    return room;
}

/* Sorts items of whole words by their first. qsort may call malloc. */
void list_sort(struct list *list, size_t item_size);
/* In a sorted list, how many items have a first word of at most `key`. */
size_t list_rank(const struct list *list, size_t item_size, uintptr_t key);
