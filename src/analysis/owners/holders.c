#include "analysis/owners/holders.h"

#include "analysis/profile/top.h"

enum chain { BY_LINE, BY_SITE, CHAIN_COUNT };

struct indexed_scan {
    struct owner_list list;
    struct map firsts[CHAIN_COUNT]; /* Positions in the list's blocks, from 1; */
    size_t *next[CHAIN_COUNT];      /* and so are these. */
};

static uint64_t site_key(uint32_t stack, uint32_t type, uint32_t phase)
{
    return hash_step((uint64_t)stack << 32 | type, phase);
}

static const struct indexed_scan *scan_of(struct holder_index *index, uint32_t id)
{
    struct indexed_scan *scan = (struct indexed_scan *)(uintptr_t)map_get(&index->scans, id);
    if (scan)
        return scan;
    scan = xcalloc(1, sizeof *scan);
    *map_slot(&index->scans, id) = (uintptr_t)scan;
    scan->list = owners_of_scan(&index->query, id);
    for (enum chain chain = 0; chain < CHAIN_COUNT; chain++) {
        scan->next[chain] = xcalloc(scan->list.blocks.count + 1, sizeof(size_t));
        for (size_t i = scan->list.blocks.count; i--;) {
            const struct owned_blocks *owned = &scan->list.blocks.items[i];
            uint64_t *first = map_slot(
                &scan->firsts[chain],
                chain == BY_LINE ? owned->line
                                 : site_key(owned->record.stack, owned->record.type, owned->record.phase));
            scan->next[chain][i] = *first;
            *first = i + 1;
        }
    }
    return scan;
}

static void add_holding(struct holdings *holdings, const struct owner *owner, uint64_t bytes)
{
    size_t at = 0;
    while (at < holdings->held.count && holdings->held.items[at].owner != owner)
        at++;
    struct holding sum = { owner, VECTOR_REACH(&holdings->held, at)->bytes + bytes };
    for (; at && holdings->held.items[at - 1].bytes < sum.bytes; at--)
        holdings->held.items[at] = holdings->held.items[at - 1];
    holdings->held.items[at] = sum;
    holdings->held_bytes += bytes;
}

static bool add_chain(struct holdings *holdings, const struct indexed_scan *scan, enum chain chain,
                      uint64_t key)
{
    for (size_t number = map_get(&scan->firsts[chain], key); number; number = scan->next[chain][number - 1]) {
        const struct owned_blocks *owned = &scan->list.blocks.items[number - 1];
        const struct owner *owner = &scan->list.rows.items[owned->row];
        if (owner->record.kind == OWNER_LOST)
            holdings->lost_bytes += owned->record.bytes;
        else
            add_holding(holdings, owner, owned->record.bytes);
    }
    return scan->list.has_tree;
}

bool holdings_add_line(struct holdings *holdings, struct holder_index *index, uint32_t scan, uint32_t stack)
{
    return add_chain(holdings, scan_of(index, scan), BY_LINE,
                     line_key(own_code_frame(index->query.code, stack)) | 1);
}

void holdings_add_leak(struct holdings *holdings, struct holder_index *index, const struct leak *leak)
{
    if (leak->kind == LEAK_REACHABLE || leak->kind == LEAK_POSSIBLE)
        add_chain(holdings, scan_of(index, leak->scan), BY_SITE,
                  site_key(leak->stack, leak->type, leak->phase));
}

const char *holdings_main_path(const struct holdings *holdings, const char *scanned)
{
    return holdings->held.count ? holdings->held.items->owner->path : scanned;
}

const char *holdings_root(const struct holdings *holdings, const char *scanned, struct arena *arena)
{
    const char *path = holdings_main_path(holdings, NULL);
    /* For a thread's variables, the scan names the thread. */
    if (!path || !scanned || *path == '(' || *path == '{' || strstr(scanned, " of thread "))
        return scanned || !path ? scanned : path;
    const char *name = arena_copy(arena, path, strcspn(path, ".[+ "));
    /* A symbol may have more than the name: "get()::cache", "cache.0". */
    for (const char *at = scanned; (at = strstr(at, name)) && *name; at++)
        if ((at == scanned || strchr(":.", at[-1])) && strchr("+.[", at[strlen(name)]))
            return scanned;
    return name;
}

const struct owner_list *holder_index_list(struct holder_index *index, uint32_t scan)
{
    return &scan_of(index, scan)->list;
}

void drop_holdings(struct holdings *holdings)
{
    free(holdings->held.items);
}

void drop_holder_index(struct holder_index *index)
{
    for (size_t i = 0; i < index->scans.capacity; i++) {
        struct indexed_scan *scan = (struct indexed_scan *)(uintptr_t)index->scans.entries[i].value;
        if (!scan)
            continue;
        drop_owner_list(&scan->list);
        for (enum chain chain = 0; chain < CHAIN_COUNT; chain++) {
            map_clear(&scan->firsts[chain]);
            free(scan->next[chain]);
        }
        free(scan);
    }
    map_clear(&index->scans);
}
