/* A site is one stack in one lane, with a row of counters in the ledger. The row's number is called a
 * context, and each block carries it. A stack is logged when it is first seen, and afterwards found by a
 * guess or by its hash. */
#pragma once

#include "runtime/heap/lane.h"
#include "runtime/heap/window.h"

/* Tells the sites that are a GPU vendor's own business. NULL until such a library is loaded. */
struct site_judge {
    bool (*claims)(const struct walker *stack, uint32_t context, bool is_device);
    void (*derive)(uint32_t base, uint32_t variant);
};

INTERNAL const struct site_judge *site_judge;

struct site_stack {
    const uint32_t *frames; /* Outermost first. */
    size_t depth;
    bool is_cut;
    enum ledger_function function;
};

/* Adds an interpreter's own frames to the walker's. NULL unless the process has one. */
struct site_interpreter {
    /* Returns their hash. The next is about the frames that were read last. */
    uint64_t (*read_frames)(struct lane *lane, struct call call, enum ledger_function function);
    struct site_stack (*describe_site)(struct lane *lane, uint32_t context, enum ledger_function function);
    void (*derive)(uint32_t base, uint32_t variant);
};

INTERNAL const struct site_interpreter *site_interpreter;

/* A site is found in two steps, so that other work can hide the wait for the lane's large table. In between,
 * a site that is not known yet has no row, and its stack's key as its label. */
struct site site_after_wrong_guess(struct lane *lane, struct call call, enum ledger_function function);
struct site site_look_up(struct lane *lane, struct call call, enum ledger_function function, uint64_t key);
void site_crosscheck(struct lane *lane, struct call call, enum ledger_function function, struct site site);

HOT_INLINE struct site site_begin(struct lane *lane, struct call call, enum ledger_function function)
{
    if (unlikely(window_has_orders()))
        lane_obey(lane);
    const struct route *route = route_guess(&lane->routes, call, function);
    return likely(route) ? route->site : site_after_wrong_guess(lane, call, function);
}

/* The label has the context, the family and SLOT_KEPT. It never fails: once tracking has stopped, the row is
 * a spare one and the context is 0. */
HOT_INLINE struct site site_finish(struct lane *lane, struct call call, enum ledger_function function,
                                   struct site site)
{
    if (unlikely(!site.row))
        site = site_look_up(lane, call, function, site.label);
    if (MEMLOUPE_CHECKED)
        site_crosscheck(lane, call, function, site);
    return site;
}

HOT_INLINE struct site site_of_call(struct lane *lane, struct call call, enum ledger_function function)
{
    return site_finish(lane, call, function, site_begin(lane, call, function));
}

/* From SIDE_ROW_BAD_CALL on, they have a number added. */
enum side_row_use {
    SIDE_ROW_DEBIT = 1,
    SIDE_ROW_MAPPED,
    SIDE_ROW_BAD_CALL,
    SIDE_ROW_LIFETIME = 1 << 8,
    SIDE_ROW_SIZE = 1 << 9,
    SIDE_ROW_TYPE = 1 << 30,
};

/* A further row that the lane keeps about a context, as a context of its own; 0 if there is no room. */
uint32_t site_side_row(struct lane *lane, uint32_t context, unsigned use, bool *is_new);

/* Where this lane counts what it frees of another lane's context. */
struct ledger_row *site_debit_row(struct lane *lane, uint32_t context);

/* Whether malloc has been called from the program's side of the runtime. */
bool sites_have_seen_malloc(void);
