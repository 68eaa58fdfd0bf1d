/* Guesses a thread's stack without walking it. A route is a stack that the thread uses often, with the checks
 * that prove it. The place of the call and the thread's previous stack say which route to try. */
#pragma once

#include "runtime/unwind/walker.h"

/* What a stack stands for, to its owner. */
struct site {
    struct ledger_row *row;
    uint64_t label;
};

struct route {
    uintptr_t place;
    uint64_t key;
    struct site site;
    size_t check_count;
    struct check checks[];
};

struct routes {
    uint64_t previous; /* The key of the last stack. */
    uint32_t *guesses; /* Positions in `store`. */
    size_t guess_mask;
    char *store; /* Position 0 holds a route that never matches. */
    size_t store_size;
    size_t store_used;
};

/* One call site can reach several hooks, through a pointer. */
static inline uintptr_t route_place(struct call call, unsigned function)
{
    return (uintptr_t)call.record << 6 | function;
}

HOT_INLINE uint32_t *route_guess_slot(const struct routes *routes, struct call call)
{
    uint64_t mixed = ((uintptr_t)call.record + (call.record[1] << 12) + routes->previous) * HASH_MULTIPLIER;
    return &routes->guesses[(mixed >> 48) & routes->guess_mask];
}

HOT_INLINE const struct route *route_guess(struct routes *routes, struct call call, unsigned function)
{
    const struct route *route = (const struct route *)(routes->store + *route_guess_slot(routes, call));
    if (unlikely(route->place != route_place(call, function) ||
                 checks_unproved(route->checks, route->check_count)))
        return NULL;
    routes->previous = route->key;
    return route;
}

/* Learns from a walk that found the stack `key`. `memo` starts at 0, and the owner keeps it with that stack.
 */
void routes_learn(struct routes *routes, const struct walker *walker, struct call call, unsigned function,
                  uint64_t key, struct site site, uint32_t *memo);

/* Leaves the routes empty and ready for use; also for a zeroed one. */
void routes_clear(struct routes *routes);
