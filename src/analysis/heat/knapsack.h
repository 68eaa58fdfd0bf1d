/* The 0-1 knapsack problem, solved exactly for weights of any size. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct knapsack_item {
    uint64_t weight; /* Above 0. */
    double worth;
    size_t owner; /* The caller's. */
    bool is_chosen;
};

/* Reorders the items, marks the best set that fits, and returns its worth. */
double knapsack_solve(struct knapsack_item *items, size_t count, uint64_t capacity);
