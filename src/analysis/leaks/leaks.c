#include "analysis/leaks/leaks.h"

#include "analysis/gpu/pools.h"
#include "analysis/valgrind/stack.h"
#include "base/scoped.h"
#include "base/sort.h"

/* Gathers the rows of one process. */
struct gatherer {
    struct recording *recording;
    struct filter *filter;
    struct rules *rules;
    const struct suppressions *program_rules;
    const struct leak_query *query;
    struct leak_list *list;
    const struct process_record *process;
    bool has_exited;
    struct map rows;       /* Key to row number, from 1. */
    struct map holders;    /* The same without type and phase, which a holder is known without. */
    struct map leak_lines; /* Stack to its `leak:` line, or to NOT_SUPPRESSED. */
    VECTOR(struct leak_record) indirect;
};

enum { NOT_SUPPRESSED = 1 };

static void add(struct amount *amount, uint64_t bytes, uint64_t blocks)
{
    amount->bytes += bytes;
    amount->blocks += blocks;
}

uint64_t stack_key(struct recording *recording, uint32_t stack, unsigned depth)
{
    if (!depth)
        return stack;
    uint64_t key = 0;
    struct stack_walk walk = recording_walk(recording, stack);
    for (unsigned skipped = valgrind_stack_start(recording, stack); skipped; skipped--)
        stack_walk_next_id(&walk);
    for (uint32_t frame; depth-- && (frame = stack_walk_next_id(&walk));)
        key = hash_step(key, frame);
    return key;
}

static struct suppression *match(struct gatherer *gatherer, enum suppression_target target,
                                 enum leak_kind kind, uint32_t stack)
{
    struct suppression_subject subject = { target, kind, stack, .depth = gatherer->query->match_depth };
    struct suppression *found =
        suppressions_match(&gatherer->rules->suppressions, gatherer->recording, &subject);
    if (!found && gatherer->program_rules)
        found = suppressions_match(gatherer->program_rules, gatherer->recording, &subject);
    return found;
}

static struct suppression *leak_line_of(struct gatherer *gatherer, uint32_t stack)
{
    uint64_t *slot = map_slot(&gatherer->leak_lines, stack);
    if (!*slot) {
        struct suppression *found = match(gatherer, SUPPRESS_LEAK_AND_HELD, LEAK_DEFINITE, stack);
        *slot = found ? (uintptr_t)found : NOT_SUPPRESSED;
    }
    return *slot == NOT_SUPPRESSED ? NULL : (struct suppression *)(uintptr_t)*slot;
}

static uint64_t row_key(struct gatherer *gatherer, enum leak_kind kind, uint32_t stack, uint32_t thread,
                        const struct suppression *inherited)
{
    uint64_t key = hash_step(kind, stack_key(gatherer->recording, stack, gatherer->query->merge_depth));
    /* A `leak:` line sees the whole stack, and must not hide another that merely starts alike. */
    if (gatherer->query->merge_depth)
        key = hash_step(key, (uintptr_t)leak_line_of(gatherer, stack));
    return hash_step(hash_step(key, gatherer->query->by_thread ? thread : 0), (uintptr_t)inherited);
}

static bool is_vendors(const struct gatherer *gatherer, const struct leak_record *record)
{
    const struct process_record *process = gatherer->process;
    const struct vendor_options *options = &gatherer->rules->vendor;
    /* Reading the stack of every reachable block would slow down programs that have no GPU. */
    bool may_be = process->has_vendor || options->libraries.count || LEAK_BIT(record->kind) & LEAKS_LOST;
    return record->is_vendors || process->is_vendors ||
           (may_be && vendor_owns_stack(gatherer->recording, options, record->stack, record->space));
}

static void gather(struct gatherer *gatherer, struct leak_record *record)
{
    struct leak_list *list = gatherer->list;
    if (record->repeated && !gatherer->query->with_repeated)
        return;
    bool has_contents = LEAK_BIT(record->kind) & LEAKS_CERTAIN;
    bool vendors = is_vendors(gatherer, record);
    const char *pool =
        record->space != SPACE_HOST && !vendors ? pool_of_stack(gatherer->recording, record->stack) : NULL;
    vendors |= pool != NULL;
    pool = gatherer->query->as_valgrind ? NULL : pool;
    bool unreleased = record->space != SPACE_HOST && gatherer->has_exited && !vendors;
    if (unreleased && gatherer->query->as_valgrind) {
        record->kind = record->kind == LEAK_INDIRECT ? LEAK_INDIRECT : LEAK_DEFINITE;
        unreleased = false;
    }
    bool held = record->kind == LEAK_INDIRECT && record->holder;
    if (held)
        VECTOR_PUSH(&gatherer->indirect, *record);
    unsigned listed = gatherer->query->kinds | gatherer->rules->errors.kinds;
    if (!(listed & LEAK_BIT(record->kind)) && !unreleased && !pool) {
        add(vendors ? &list->vendors : &list->totals[record->kind], record->bytes, record->blocks);
        return;
    }
    struct suppression *inherited = held ? leak_line_of(gatherer, record->holder) : NULL;
    uint64_t stack = row_key(gatherer, record->kind, record->stack, record->thread, inherited);
    /* Valgrind knows neither types nor phases. */
    uint64_t traits = gatherer->query->merge_depth ? 0
                                                   : hash_step(hash_step(record->type, record->phase),
                                                               gatherer->query->by_thread ? record->size : 0);
    uint64_t *number = map_slot(&gatherer->rows, hash_step(stack, traits + vendors));
    if (!*number) {
        VECTOR_PUSH(&list->rows, (struct leak){ .process = gatherer->process->id,
                                                .scan = record->scan,
                                                .thread = record->thread,
                                                .stack = record->stack,
                                                .type = record->type,
                                                .phase = record->phase,
                                                .space = record->space,
                                                .size = record->size,
                                                .kind = record->kind,
                                                .is_unreleased = unreleased,
                                                .is_vendors = vendors,
                                                .pool = pool,
                                                .suppression = vendors ? NULL : inherited });
        *number = list->rows.count;
        *map_slot(&gatherer->holders, stack) = list->rows.count;
    }
    struct leak *leak = &list->rows.items[*number - 1];
    leak->bytes += record->bytes;
    leak->blocks += record->blocks;
    /* Older recordings also have text from blocks that were still in use. */
    if (!leak->preview && has_contents)
        leak->preview = arena_text(&list->arena, record->preview);
    leak->root = leak->root ? leak->root : arena_text(&list->arena, record->root);
}

static void gather_scan(struct gatherer *gatherer, uint32_t scan)
{
    struct leak_record record;
    SCOPED(drop_cursor)
    struct record_cursor *records = FILTERED_READ(gatherer->recording, gatherer->filter, &record, scan);
    while (cursor_next(records))
        gather(gatherer, &record);
    VECTOR_EACH (held, &gatherer->indirect) {
        uint64_t number =
            map_get(&gatherer->holders, row_key(gatherer, LEAK_DEFINITE, held->holder, held->thread, NULL));
        if (number)
            add(&gatherer->list->rows.items[number - 1].held, held->bytes, held->blocks);
    }
}

static void add_rings(struct gatherer *gatherer, uint32_t scan, size_t first_row)
{
    struct leak_list *list = gatherer->list;
    SCOPED(drop_vector) VECTOR(struct ring_record) rings = { 0 };
    SCOPED(map_clear) struct map numbers = { 0 };
    struct ring_record ring;
    SCOPED(drop_cursor) struct record_cursor *records = RECORDING_READ(gatherer->recording, &ring, scan);
    while (cursor_next(records)) {
        ring.members = arena_text(&list->arena, ring.members);
        VECTOR_PUSH(&rings, ring);
        *map_slot(&numbers, ring.stack) = rings.count;
    }
    for (size_t i = first_row; rings.count && i < list->rows.count; i++) {
        struct leak *leak = &list->rows.items[i];
        uint64_t number = LEAK_BIT(leak->kind) & LEAKS_CERTAIN ? map_get(&numbers, leak->stack) : 0;
        if (number) {
            leak->ring = rings.items[number - 1].members;
            leak->ring_kind = rings.items[number - 1].kind;
        }
    }
}

static void gather_unscanned(struct gatherer *gatherer)
{
    struct site_record site;
    SCOPED(drop_cursor)
    struct record_cursor *sites =
        FILTERED_READ(gatherer->recording, gatherer->filter, &site, gatherer->process->id);
    cursor_skip_idle_sites(sites);
    while (cursor_next(sites))
        if (site.live_blocks)
            gather(gatherer, &(struct leak_record){ .thread = site.thread,
                                                    .stack = site.stack,
                                                    .kind = LEAK_UNSCANNED,
                                                    .bytes = site.live,
                                                    .blocks = site.live_blocks,
                                                    .type = site.type,
                                                    .space = site.space,
                                                    .phase = site.phase,
                                                    .size = site.size,
                                                    .is_vendors = site.is_vendors });
}

static void add_to_totals(struct leak_list *list, const struct leak *leak)
{
    if (leak->pool)
        return;
    if (leak->is_vendors)
        add(&list->vendors, leak->bytes, leak->blocks);
    else if (leak->hidden_by)
        add(&list->hidden, leak->bytes, leak->blocks);
    else if (leak->is_unreleased && !leak->bytes)
        list->unreleased_objects += leak->blocks;
    else
        add(leak->is_unreleased ? &list->unreleased : &list->totals[leak->kind], leak->bytes, leak->blocks);
    if (leak->hidden_by && !leak->is_vendors && leak_is_lost(leak))
        add(&list->hidden_lost, leak->bytes, leak->blocks);
    if (!leak->hidden_by && leak->is_doubtful)
        add(&list->doubtful, leak->bytes, leak->blocks);
}

/* Where a stack loses blocks for certain, a pointer into another of its blocks is most likely chance. */
static void mark_doubtful(struct leak *leaks, size_t count, bool has_stacks)
{
    enum { LOSES = 1, LOSES_UNSUPPRESSED = 2 };
    SCOPED(map_clear) struct map stacks = { 0 };
    for (const struct leak *leak = leaks; leak < leaks + count; leak++)
        if (has_stacks && leak_kinds(leak) & LEAKS_CERTAIN)
            *map_slot(&stacks, leak->stack) |= leak->hidden_by ? LOSES : LOSES | LOSES_UNSUPPRESSED;
    for (struct leak *leak = leaks; leak < leaks + count; leak++)
        leak->is_doubtful = leak_kinds(leak) == LEAK_BIT(LEAK_POSSIBLE) &&
                            !(map_get(&stacks, leak->stack) & (leak->hidden_by ? LOSES : LOSES_UNSUPPRESSED));
}

static void judge(struct gatherer *gatherer, struct leak *leaks, size_t count)
{
    struct leak_list *list = gatherer->list;
    for (struct leak *leak = leaks; leak < leaks + count; leak++) {
        if (leak->is_vendors) {
            leak->hidden_by = leak->pool ? pool_label : vendor_label;
            continue;
        }
        if (!leak->suppression)
            leak->suppression = match(gatherer, SUPPRESS_LEAK, leak->kind, leak->stack);
        if (!leak->suppression && leak->is_unreleased)
            leak->suppression = match(gatherer, SUPPRESS_LEAK, LEAK_DEFINITE, leak->stack);
        if (leak->suppression)
            leak->hidden_by = leak->suppression->name;
    }
    const struct error_kinds *errors = &gatherer->rules->errors;
    if (!gatherer->query->as_valgrind && !(errors->kinds & LEAK_BIT(LEAK_POSSIBLE)))
        mark_doubtful(leaks, count,
                      recording_scan(gatherer->recording, leaks->scan)->trigger != SCAN_BY_INSPECTION);
    baseline_hide(&gatherer->rules->baseline, gatherer->recording, leaks, count);
    for (struct leak *leak = leaks; leak < leaks + count; leak++) {
        leak->is_error =
            !leak->is_doubtful && leak_kinds(leak) & (errors->is_chosen ? errors->kinds : LEAKS_ERRORS);
        add_to_totals(list, leak);
    }
}

struct leak_list leaks_find(struct recording *recording, struct filter *filter, struct rules *rules,
                            const struct leak_query *query)
{
    struct leak_list list = { 0 };
    struct process_record process;
    SCOPED(drop_cursor)
    struct record_cursor *processes = FILTERED_READ(recording, filter, &process, query->process);
    while (cursor_next(processes)) {
        if (!process.id || (process.ending == ENDING_EXEC && !query->scan))
            continue;
        struct gatherer gatherer = { .recording = recording,
                                     .filter = filter,
                                     .rules = rules,
                                     .query = query,
                                     .list = &list,
                                     .process = &process,
                                     .has_exited = process.ending == ENDING_EXIT && process.scan &&
                                                   (!query->scan || query->scan == process.scan),
                                     .program_rules = rules_of_program(rules, recording, process.id) };
        size_t first = list.rows.count;
        uint32_t scan = query->scan ? query->scan : process.scan;
        if (scan) {
            gather_scan(&gatherer, scan);
            add_rings(&gatherer, scan, first);
        } else {
            gather_unscanned(&gatherer);
        }
        if (list.rows.count > first)
            judge(&gatherer, list.rows.items + first, list.rows.count - first);
        map_clear(&gatherer.rows);
        map_clear(&gatherer.holders);
        map_clear(&gatherer.leak_lines);
        free(gatherer.indirect.items);
    }
    return list;
}

int leaks_compare_largest_first(const void *first, const void *second)
{
    const struct leak *a = first;
    const struct leak *b = second;
    int order = compare_numbers(b->bytes + b->held.bytes, a->bytes + a->held.bytes);
    order = order ? order : compare_numbers(a->kind, b->kind);
    order = order ? order : compare_numbers(a->process, b->process);
    return order ? order : compare_numbers(a->stack, b->stack);
}

void leaks_sort_largest_first(struct leak_list *list)
{
    VECTOR_SORT(&list->rows, leaks_compare_largest_first);
}

size_t leaks_count_lost(const struct leak_list *list)
{
    size_t count = 0;
    for (size_t i = 0; i < list->rows.count; i++)
        count += !list->rows.items[i].hidden_by && leak_is_lost(&list->rows.items[i]);
    return count;
}

size_t leaks_count_errors(const struct leak_list *list)
{
    size_t count = 0;
    for (size_t i = 0; i < list->rows.count; i++)
        count += !list->rows.items[i].hidden_by && list->rows.items[i].is_error;
    return count;
}

void drop_leak_list(struct leak_list *list)
{
    free(list->rows.items);
    arena_clear(&list->arena);
}
