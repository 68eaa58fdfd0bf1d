/* Guesses a thread's stack without walking it. A route is a stack that the thread uses often, with the checks
 * that prove it. The place of the call and the thread's last two stacks say which route to try; the second
 * guess is the route that was last taken from that place.
 *
 * Stacks mostly differ near the top, so the outer checks are kept in trunks, which routes share and which
 * therefore stay in the processor's cache. */
#pragma once

#include "runtime/unwind/walker.h"

enum { ROUTE_GROUP = 4, TRUNK_CHECKS = 8, ROUTE_LINE_BITS = 4 };

/* What a stack stands for, to its owner. */
struct site {
    struct ledger_row *row;
    uint64_t label;
};

/* Here checks are innermost first, the order in which they are compared. */
struct trunk {
    const struct trunk *outer;
    struct check checks[TRUNK_CHECKS];
};

struct route {
    uintptr_t place;
    struct site site;
    const struct trunk *outer;
    uint16_t key;
    uint16_t group_count; /* The last check is repeated to fill its group. */
    struct check checks[][ROUTE_GROUP];
};

struct routes {
    uint32_t history; /* From the keys of the last two stacks. */
    uint32_t slot_mask;
    uint16_t last_key;
    /* Positions in `store`, by hashes of all kinds. Whatever a slot leads to is checked before it is trusted.
     */
    uint32_t *slots;
    char *store; /* Position 0 holds a route that never matches. */
    uint32_t *trunk_slots;
    size_t store_size;
    size_t store_used;
    size_t wrong_guesses;
};

/* One call site can reach several hooks, through a pointer. */
static inline uintptr_t route_place(struct call call, unsigned function)
{
    return (uintptr_t)call.record << 8 | function;
}

/* The history alone chooses the cache line of the first guess, so that it can be fetched before the next
 * call. */
HOT_INLINE uint32_t route_line(const struct routes *routes)
{
    return routes->history << ROUTE_LINE_BITS & routes->slot_mask;
}

HOT_INLINE uint32_t route_first_slot(const struct routes *routes, struct call call)
{
    uint64_t mixed = ((uintptr_t)call.record ^ call.record[1] << 4) * HASH_MULTIPLIER;
    return (route_line(routes) + (uint32_t)(mixed >> (64 - ROUTE_LINE_BITS))) & routes->slot_mask;
}

static inline uint32_t route_second_slot(const struct routes *routes, struct call call)
{
    return (uint32_t)((uintptr_t)call.record / 16 ^ call.record[1]) & routes->slot_mask;
}

HOT_INLINE const struct route *route_in(const struct routes *routes, uint32_t slot)
{
    return (const struct route *)(routes->store + routes->slots[slot]);
}

HOT_INLINE bool checks_hold(uintptr_t zone, const struct check *checks, int count)
{
#pragma GCC unroll 8
    for (int i = 0; i < count; i++)
        if (unlikely(check_read(zone, &checks[i]) != checks[i].value))
            return false;
    return true;
}

HOT_INLINE bool route_is_taken(const struct route *route, struct call call, unsigned function)
{
    uintptr_t zone = check_zone(call.stack_pointer);
    if (unlikely(route->place != route_place(call, function) ||
                 !checks_hold(zone, route->checks[0], ROUTE_GROUP)))
        return false;
    for (size_t group = 1; group < route->group_count; group++)
        if (unlikely(!checks_hold(zone, route->checks[group], ROUTE_GROUP)))
            return false;
    for (const struct trunk *trunk = route->outer; trunk; trunk = trunk->outer)
        if (unlikely(!checks_hold(zone, trunk->checks, TRUNK_CHECKS)))
            return false;
    return true;
}

static inline void routes_note_taken(struct routes *routes, uint16_t key)
{
    routes->history = (uint32_t)routes->last_key * 3 + key;
    routes->last_key = key;
    __builtin_prefetch(&routes->slots[route_line(routes)]);
}

HOT_INLINE const struct route *route_guess(struct routes *routes, struct call call, unsigned function)
{
    const struct route *route = route_in(routes, route_first_slot(routes, call));
    if (unlikely(!route_is_taken(route, call, function)))
        return NULL;
    routes_note_taken(routes, route->key);
    return route;
}

const struct route *route_guess_again(struct routes *routes, struct call call, unsigned function);

/* After both have failed, learns from the walk that found the stack `key`. */
void routes_learn(struct routes *routes, const struct walker *walker, struct call call, unsigned function,
                  uint32_t key, struct site site);

/* Leaves the routes empty and ready for use; also for a zeroed one. */
void routes_clear(struct routes *routes);
