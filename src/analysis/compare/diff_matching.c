/* Sites are paired in rounds, from strong evidence to weak, and always within one function name. In a round,
 * the sites that agree in its traits are paired in the order of their lines, but only if both sides have as
 * many: otherwise there is no telling which one is new. */
#include "analysis/compare/diff_matching.h"

#include "base/scoped.h"
#include "base/sort.h"

enum trait {
    BY_FILE = 1 << 0,
    BY_LINE = 1 << 1,
    BY_CALLEE = 1 << 2,
    BY_TYPE = 1 << 3,
    BY_SIZE = 1 << 4,
    BY_CALLS = 1 << 5,
    BY_FUNCTION_FIGURES = 1 << 6,
    BY_FUNCTION_SHAPE = 1 << 7,
    ONLY_SAME_BUILD = 1 << 8,
    BY_KIND = BY_CALLEE | BY_TYPE,
    BY_FIGURES = BY_KIND | BY_SIZE | BY_CALLS,
};

static const unsigned rounds[] = {
    BY_FILE | BY_LINE | ONLY_SAME_BUILD,
    BY_FILE | BY_FIGURES | BY_FUNCTION_FIGURES, /* The function does what it did, perhaps in another order. */
    BY_FILE | BY_KIND | BY_FUNCTION_SHAPE,      /* It makes the same calls, with other figures. */
    BY_FILE | BY_FIGURES,
    BY_FILE | BY_KIND | BY_SIZE,
    BY_FILE | BY_KIND | BY_CALLS,
    BY_FILE | BY_KIND,
    BY_FILE | BY_KIND | BY_LINE,
    BY_FIGURES, /* The function has moved to another file. */
    BY_KIND,
    BY_SIZE | BY_CALLS, /* Another optimisation level can change the callee, and the evidence for a type. */
    BY_CALLEE,
    BY_TYPE,
    BY_CALLS,
};

static uint64_t key_of(const struct diff_site *site, unsigned traits)
{
    uint64_t calls = site->metrics[METRIC_ALLOCATIONS];
    /* In the order of enum trait. */
    const uint64_t values[] = { site->file,
                                site->line,
                                site->callee,
                                site->type,
                                calls ? site->metrics[METRIC_ALLOCATED] / calls : 0,
                                calls,
                                site->function_figures,
                                site->function_shape };
    uint64_t key = site->function;
    for (size_t i = 0; i < COUNT_OF(values); i++)
        key = traits & 1U << i ? hash_step(key, values[i]) : key;
    return key;
}

static int compare_places(const void *first, const void *second)
{
    const struct diff_site *a = first;
    const struct diff_site *b = second;
    int order = compare_numbers(a->function, b->function);
    order = order ? order : compare_numbers(a->file, b->file);
    return order ? order : compare_numbers(a->line, b->line);
}

static void describe_functions(struct diff_sites *sites)
{
    VECTOR_SORT(sites, compare_places);
    for (size_t start = 0, end = 0; start < sites->count; start = end) {
        struct diff_site *items = sites->items;
        uint64_t figures = 0;
        uint64_t shape = 0;
        for (; end < sites->count && key_of(&items[end], BY_FILE) == key_of(&items[start], BY_FILE); end++) {
            figures += key_of(&items[end], BY_FIGURES);
            shape = hash_step(shape, key_of(&items[end], BY_KIND));
        }
        for (size_t i = start; i < end; i++) {
            items[i].function_figures = figures;
            items[i].function_shape = shape;
        }
    }
}

struct entry {
    uint64_t key;
    bool is_new;
    struct diff_site *site;
};

struct entries {
    struct entry *items;
    size_t count, capacity;
};

static void add_unpaired(struct entries *entries, struct diff_sites *sites, unsigned traits, bool is_new)
{
    /* In one build, a line that only one run reached is simply another line. */
    VECTOR_EACH (site, sites)
        if (!site->partner && site->is_same_build == !!(traits & ONLY_SAME_BUILD))
            VECTOR_PUSH(entries, (struct entry){ key_of(site, traits), is_new, site });
}

static int compare_entries(const void *first, const void *second)
{
    const struct entry *a = first;
    const struct entry *b = second;
    int order = compare_numbers(a->key, b->key);
    order = order ? order : a->is_new - b->is_new;
    return order ? order : compare_places(a->site, b->site);
}

static void play_round(struct diff_sites *old, struct diff_sites *new, unsigned traits)
{
    SCOPED(drop_vector) struct entries entries = { 0 };
    add_unpaired(&entries, old, traits, false);
    add_unpaired(&entries, new, traits, true);
    VECTOR_SORT(&entries, compare_entries);
    for (size_t start = 0, end = 0; start < entries.count; start = end) {
        size_t olds = 0;
        for (; end < entries.count && entries.items[end].key == entries.items[start].key; end++)
            olds += !entries.items[end].is_new;
        for (size_t i = start; 2 * olds == end - start && i < start + olds; i++) {
            entries.items[i].site->partner = entries.items[i + olds].site;
            entries.items[i + olds].site->partner = entries.items[i].site;
        }
    }
}

void diff_match(struct diff_sites *old, struct diff_sites *new)
{
    describe_functions(old);
    describe_functions(new);
    for (size_t i = 0; i < COUNT_OF(rounds); i++)
        play_round(old, new, rounds[i]);
}
