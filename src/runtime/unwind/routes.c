#include "runtime/unwind/routes.h"

#include "ledger/functions.h"

#include <string.h>

enum {
    FIRST_SLOTS = 256,
    ROOMY_SLOTS = 4096, /* Enough that a handful of busy routes do not collide. */
    MOST_SLOTS = 16384, /* More would guess better, but not stay in the processor's cache. */
    BYTES_PER_SLOT = HUGE_PAGE / MOST_SLOTS,
    WRONG_GUESSES_PER_SLOT = 16,
};

_Static_assert(FUNCTION_COUNT <= 256, "route_place has eight bits for the function");

static uint32_t no_slots[1];
static struct route no_route;

static size_t slot_count(const struct routes *routes)
{
    return (size_t)routes->slot_mask + 1;
}

void routes_clear(struct routes *routes)
{
    if (routes->store_size)
        pages_give(routes->store, slot_count(routes) * BYTES_PER_SLOT);
    *routes = (struct routes){ .slots = no_slots, .store = (char *)&no_route };
}

/* Tables start small, so that a thread pays for them only if it has many stacks that it uses often. They
 * share one piece of memory, which at its largest is a huge page. */
COLD static void start_over(struct routes *routes)
{
    size_t count = lesser(greater(4 * slot_count(routes), FIRST_SLOTS), MOST_SLOTS);
    size_t slots_size = 2 * count * sizeof(uint32_t);
    if (count == slot_count(routes)) {
        memset(routes->slots, 0, slots_size);
        routes->store_used = sizeof(struct route);
        return;
    }
    routes_clear(routes);
    char *memory = pages_take(count * BYTES_PER_SLOT);
    if (!memory)
        return;
    pages_will_fill(memory, count * BYTES_PER_SLOT);
    size_t store_size = count * BYTES_PER_SLOT - slots_size;
    uint32_t *slots = (uint32_t *)(memory + store_size);
    *routes = (struct routes){ .slot_mask = (uint32_t)count - 1,
                               .slots = slots,
                               .trunk_slots = slots + count,
                               .store = memory,
                               .store_size = store_size,
                               .store_used = sizeof(struct route) };
}

static uint32_t reserve(struct routes *routes, size_t size)
{
    routes->store_used += size;
    return (uint32_t)(routes->store_used - size);
}

/* `checks` are the walker's, outermost first. */
static const struct trunk *share_trunk(struct routes *routes, const struct trunk *outer,
                                       const struct check *checks)
{
    struct trunk wanted = { .outer = outer };
    uint64_t hash = (uintptr_t)outer;
    for (size_t i = 0; i < TRUNK_CHECKS; i++) {
        wanted.checks[TRUNK_CHECKS - 1 - i] = checks[i];
        hash = hash * 31 + checks[i].value;
    }
    uint32_t *slot = &routes->trunk_slots[hash_mix(hash, 0) & routes->slot_mask];
    if (*slot && memcmp(routes->store + *slot, &wanted, sizeof wanted) == 0)
        return (const struct trunk *)(routes->store + *slot);
    *slot = reserve(routes, sizeof wanted);
    return memcpy(routes->store + *slot, &wanted, sizeof wanted);
}

/* Returns its position, or 0 if there was no room. All but its checks are left for the caller to fill in. */
__attribute__((noinline)) static uint32_t add_route(struct routes *routes, const struct walker *walker,
                                                    struct call call)
{
    const struct step *innermost = &walker->steps[walker->depth];
    size_t trunk_count = innermost->check_count / TRUNK_CHECKS;
    size_t most = sizeof(struct route) + (trunk_count + 2) * sizeof(struct trunk);
    if (routes->store_used + most > routes->store_size)
        start_over(routes);
    if (routes->store_used + most > routes->store_size)
        return 0;
    const struct trunk *outer = NULL;
    for (size_t i = 0; i < trunk_count; i++)
        outer = share_trunk(routes, outer, &walker->checks[i * TRUNK_CHECKS]);

    struct check checks[TRUNK_CHECKS + ROUTE_GROUP];
    size_t count = 0;
    checks[count++] = check_of((uintptr_t)&call.record[1], call.record[1]);
    if (innermost->needs_frame_pointer)
        checks[count++] = check_of((uintptr_t)&call.record[0], call.record[0]);
    for (size_t i = innermost->check_count; i > trunk_count * TRUNK_CHECKS; i--)
        checks[count++] = walker->checks[i - 1];
    for (; count % ROUTE_GROUP; count++)
        checks[count] = checks[count - 1];

    uint32_t position = reserve(routes, sizeof(struct route) + count * sizeof *checks);
    struct route *route = (struct route *)(routes->store + position);
    *route = (struct route){ .outer = outer, .group_count = (uint16_t)(count / ROUTE_GROUP) };
    memcpy(route->checks, checks, count * sizeof *checks);
    return position;
}

const struct route *route_guess_again(struct routes *routes, struct call call, unsigned function)
{
    if (unlikely(++routes->wrong_guesses == WRONG_GUESSES_PER_SLOT * slot_count(routes)) &&
        routes->store_size && slot_count(routes) < ROOMY_SLOTS)
        start_over(routes);
    uint32_t first = route_first_slot(routes, call);
    uint32_t second = route_second_slot(routes, call);
    const struct route *route = route_in(routes, second);
    if (routes->slots[first] == routes->slots[second] || !route_is_taken(route, call, function))
        return NULL;
    routes->slots[first] = routes->slots[second];
    routes_note_taken(routes, route->key);
    return route;
}

void routes_learn(struct routes *routes, const struct walker *walker, struct call call, unsigned function,
                  uint32_t key, struct site site)
{
    uint32_t position = routes->slots[key & routes->slot_mask];
    struct route *route = (struct route *)(routes->store + position);
    /* The slot may have gone to another route, or the stack may now lie elsewhere, as a coroutine's does. */
    if (route->place != route_place(call, function) || route->site.label != site.label) {
        position = walker->provable && !walker_excess(walker) ? add_route(routes, walker, call) : 0;
        if (!position)
            return;
        route = (struct route *)(routes->store + position);
        route->place = route_place(call, function);
        route->site = site;
        route->key = (uint16_t)key;
    }
    routes->slots[key & routes->slot_mask] = position;
    routes->slots[route_first_slot(routes, call)] = position;
    routes->slots[route_second_slot(routes, call)] = position;
}
