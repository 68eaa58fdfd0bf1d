/* Sorting a vector, and comparisons for qsort that cannot overflow. */
#pragma once

#include <stdint.h>
#include <stdlib.h>

/* qsort must not be given the NULL of an empty vector. */
#define VECTOR_SORT(vector, compare)                                                                \
    do {                                                                                            \
        if ((vector)->count > 1)                                                                    \
            qsort((vector)->items, (vector)->count, sizeof(__typeof__(*(vector)->items)), compare); \
    } while (0)

static inline int compare_numbers(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static inline int compare_reals(double a, double b)
{
    return (a > b) - (a < b);
}
