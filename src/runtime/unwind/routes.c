#include "runtime/unwind/routes.h"

#include "ledger/functions.h"

#include <string.h>

enum {
    /* A memo counts walks up to this, and from there on is a position in the store. */
    WALKS_PER_ROUTE = 32,
    FIRST_GUESSES = 256,
    MOST_GUESSES = 16384,
    STORE_PER_GUESS = 128,
};

_Static_assert(WALKS_PER_ROUTE < sizeof(struct route), "a memo would be ambiguous");
_Static_assert(FUNCTION_COUNT <= 64, "route_place has six bits for the function");

static uint32_t no_guesses[1];
static struct route no_route;

void routes_clear(struct routes *routes)
{
    if (routes->store_size) {
        pages_give(routes->guesses, (routes->guess_mask + 1) * sizeof *routes->guesses);
        pages_give(routes->store, routes->store_size);
    }
    *routes = (struct routes){ .guesses = no_guesses, .store = (char *)&no_route };
}

/* Tables start small, so that a thread pays for them only if it allocates a lot. */
COLD static void start_over(struct routes *routes, size_t guess_count)
{
    routes_clear(routes);
    uint32_t *guesses = pages_take(guess_count * sizeof *guesses);
    char *store = guesses ? pages_take(guess_count * STORE_PER_GUESS) : NULL;
    if (!store) {
        pages_give(guesses, guess_count * sizeof *guesses);
        return;
    }
    *routes = (struct routes){ .guesses = guesses,
                               .guess_mask = guess_count - 1,
                               .store = store,
                               .store_size = guess_count * STORE_PER_GUESS,
                               .store_used = sizeof(struct route) };
}

/* Returns its position, or 0 if there was no room. */
__attribute__((noinline)) static uint32_t add_route(struct routes *routes, const struct walker *walker,
                                                    struct call call, const struct route *head)
{
    const struct step *innermost = &walker->steps[walker->depth];
    size_t count = innermost->check_count;
    size_t size = sizeof *head + (count + 2) * sizeof(struct check);
    if (routes->store_used + size > routes->store_size) {
        size_t guess_count = routes->guess_mask + 1;
        if (guess_count < MOST_GUESSES) {
            start_over(routes, greater(4 * guess_count, FIRST_GUESSES));
        } else {
            memset(routes->guesses, 0, guess_count * sizeof *routes->guesses);
            memset(routes->store, 0, routes->store_used);
            routes->store_used = sizeof(struct route);
        }
        if (routes->store_used + size > routes->store_size)
            return 0;
    }
    size_t position = routes->store_used;
    struct route *route = (struct route *)(routes->store + position);
    *route = *head;
    memcpy(route->checks, walker->checks, count * sizeof(struct check));
    if (innermost->needs_frame_pointer)
        route->checks[count++] = (struct check){ (uintptr_t)&call.record[0], call.record[0] };
    route->checks[count++] = (struct check){ (uintptr_t)&call.record[1], call.record[1] };
    route->check_count = count;
    routes->store_used += sizeof *head + count * sizeof(struct check);
    return (uint32_t)position;
}

/* The store may have been emptied since the memo was written, or the stack may now lie elsewhere. */
static bool holds_route(const struct routes *routes, uint32_t position, const struct route *head)
{
    const struct route *route = (const struct route *)(routes->store + position);
    return position + sizeof *route <= routes->store_used && route->key == head->key &&
           route->place == head->place;
}

void routes_learn(struct routes *routes, const struct walker *walker, struct call call, unsigned function,
                  uint64_t key, struct site site, uint32_t *memo)
{
    struct route head = { .place = route_place(call, function), .key = key, .site = site };
    if (*memo > WALKS_PER_ROUTE && !holds_route(routes, *memo, &head))
        *memo = 0;
    if (*memo < WALKS_PER_ROUTE)
        ++*memo;
    else if (*memo == WALKS_PER_ROUTE && walker->provable)
        *memo = add_route(routes, walker, call, &head);
    if (*memo > WALKS_PER_ROUTE)
        *route_guess_slot(routes, call) = *memo;
    routes->previous = key;
}
