#include "supervisor/image/inherited.h"

#include "recording/writer.h"

static bool forked_among_threads(const struct process_image *image, const struct process_image *owner)
{
    for (; image != owner; image = image->forked_from)
        if (image->forked_among_threads)
            return true;
    return false;
}

static void add(struct site_amount *sum, struct site_amount amount)
{
    sum->bytes += amount.bytes;
    sum->blocks += amount.blocks;
}

void inherited_assign_blame(struct process_image *image, struct process_image *owner, size_t site,
                            struct leak_record *leak)
{
    struct run *run = image->run;
    bool is_lost = leak->kind != LEAK_REACHABLE;
    if (owner == image && is_lost && image->has_children)
        add(&VECTOR_REACH(&image->balances, site)->blamed, (struct site_amount){ leak->bytes, leak->blocks });
    /* Valgrind mode needs the record now, and counts it whoever is to blame. */
    if (owner == image || !is_lost || run->config->valgrind_mode || forked_among_threads(image, owner)) {
        leak->repeated = owner != image;
        RECORDING_ADD(run->recording, leak);
        return;
    }
    struct inherited_leak held = { owner, site, *leak };
    held.leak.root = NULL;
    held.leak.preview = leak->preview ? xstrdup(leak->preview) : NULL;
    VECTOR_PUSH(&run->inherited_leaks, held);
}

/* Groups a scan's leaks by site, the surest kind first. */
static int compare_leaks(const void *left, const void *right)
{
    const struct inherited_leak *a = left;
    const struct inherited_leak *b = right;
    uint64_t keys[][2] = { { a->owner->record.id, b->owner->record.id },
                           { a->site, b->site },
                           { a->leak.kind, b->leak.kind } };
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (keys[i][0] != keys[i][1])
            return keys[i][0] < keys[i][1] ? -1 : 1;
    return 0;
}

static uint64_t unanswered(uint64_t lost, uint64_t live, uint64_t blamed)
{
    uint64_t never_freed = lost < live ? lost : live;
    return never_freed > blamed ? never_freed - blamed : 0;
}

/* `lost` is what this scan has found of the site so far, this leak included. */
static void write_leak(struct run *run, struct inherited_leak *held, struct site_amount lost)
{
    struct site_balance *balance = VECTOR_REACH(&held->owner->balances, held->site);
    struct site_amount own = { unanswered(lost.bytes, balance->live.bytes, balance->blamed.bytes),
                               unanswered(lost.blocks, balance->live.blocks, balance->blamed.blocks) };
    held->leak.repeated = !own.blocks;
    if (own.blocks) {
        add(&balance->blamed, own);
        held->leak.bytes = own.bytes;
        held->leak.blocks = own.blocks;
    }
    RECORDING_ADD(run->recording, &held->leak);
    free((char *)held->leak.preview);
}

static bool are_of_one_site(const struct inherited_leak *a, const struct inherited_leak *b)
{
    return a->leak.scan == b->leak.scan && a->owner == b->owner && a->site == b->site;
}

/* An earlier child that lost as many of a site's blocks will answer for all that anyone can. So the children
 * of a server, which all inherit the same leaks, leave nothing behind. */
void inherited_write_repeats(struct run *run, size_t first)
{
    struct inherited_leak *leaks = run->inherited_leaks.items;
    size_t count = run->inherited_leaks.count;
    if (first == count)
        return;
    qsort(leaks + first, count - first, sizeof *leaks, compare_leaks);
    run->inherited_leaks.count = first;
    for (size_t start = first, end = first; start < count;) {
        uint64_t lost = 0;
        for (; end < count && are_of_one_site(&leaks[start], &leaks[end]); end++)
            lost += leaks[end].leak.blocks;
        struct site_balance *balance = VECTOR_REACH(&leaks[start].owner->balances, leaks[start].site);
        bool are_repeats = lost <= balance->most_lost;
        balance->most_lost = are_repeats ? balance->most_lost : lost;
        for (; start < end; start++) {
            if (are_repeats)
                write_leak(run, &leaks[start], (struct site_amount){ 0 });
            else
                leaks[run->inherited_leaks.count++] = leaks[start];
        }
    }
}

void inherited_write_held_back(struct run *run)
{
    struct site_amount lost = { 0 };
    const struct inherited_leak *previous = NULL;
    VECTOR_EACH (held, &run->inherited_leaks) {
        if (!previous || !are_of_one_site(previous, held))
            lost = (struct site_amount){ 0 };
        add(&lost, (struct site_amount){ held->leak.bytes, held->leak.blocks });
        write_leak(run, held, lost);
        previous = held;
    }
    run->inherited_leaks.count = 0;
}
