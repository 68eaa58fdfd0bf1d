/* A growing array of any type. A zeroed one is empty; free its `items`, or use SCOPED(drop_vector). */
#pragma once

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

#define VECTOR(type)     \
    struct {             \
        type *items;     \
        size_t count;    \
        size_t capacity; \
    }

#define VECTOR_RESERVE(vector, wanted) \
    ((vector)->items =                 \
         vector_reserve((vector)->items, &(vector)->capacity, wanted, sizeof(__typeof__(*(vector)->items))))

/* The item must not point into the vector, which may move first. */
#define VECTOR_PUSH(vector, ...)                          \
    do {                                                  \
        VECTOR_RESERVE(vector, (vector)->count + 1);      \
        (vector)->items[(vector)->count] = (__VA_ARGS__); \
        (vector)->count++;                                \
    } while (0)

/* Lengthens the vector with zeroed items until `index` exists, and gives that item's address. */
#define VECTOR_REACH(vector, index)                                                                     \
    (VECTOR_RESERVE(vector, (size_t)(index) + 1),                                                       \
     vector_zero_up_to((vector)->items, &(vector)->count, index, sizeof(__typeof__(*(vector)->items))), \
     &(vector)->items[index])

/* Declares `item`, a pointer to each item in turn. */
#define VECTOR_EACH(item, vector)                              \
    for (__typeof__(*(vector)->items) *item = (vector)->items; \
         item && item < (vector)->items + (vector)->count; item++)

static inline void *vector_reserve(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    if (items && wanted <= *capacity)
        return items;
    *capacity = wanted > 2 * *capacity + 8 ? wanted : 2 * *capacity + 8;
    return xreallocarray(items, *capacity, item_size);
}

static inline void vector_zero_up_to(void *items, size_t *count, size_t index, size_t item_size)
{
    if (index >= *count) {
        memset((char *)items + *count * item_size, 0, (index + 1 - *count) * item_size);
        *count = index + 1;
    }
}

static inline void drop_vector(void *vector)
{
    void *items;
    memcpy(&items, vector, sizeof items);
    free(items);
}
