#include "analysis/valgrind/verdict.h"

#include "base/scoped.h"
#include "base/sort.h"

/* Valgrind takes errors of one kind for the same if this many frames agree. */
enum { CONTEXT_DEPTH = 4 };

static void count(struct valgrind_verdict *verdict, bool hidden, uint64_t errors)
{
    struct error_count *total = hidden ? &verdict->suppressed : &verdict->found;
    total->errors += errors;
    total->contexts++;
}

/* Until the verdict is complete, `uses` has an item for each of the user's entries. */
static void note_use(struct valgrind_verdict *verdict, const struct suppression *entry, uint64_t count,
                     struct amount hidden)
{
    for (size_t i = 0; entry && i < verdict->uses.count; i++) {
        struct suppression_use *use = &verdict->uses.items[i];
        if (use->entry == entry)
            *use = (struct suppression_use){ entry,
                                             use->count + count,
                                             { use->hidden.bytes + hidden.bytes,
                                               use->hidden.blocks + hidden.blocks } };
    }
}

uint64_t valgrind_context_of(struct recording *recording, const struct valgrind_policy *policy,
                             const struct bad_call *call)
{
    const struct bad_call_record *record = &call->record;
    if (record->kind == BAD_FREE_MISMATCHED && !policy->mismatched_frees)
        return 0;
    uint64_t key = stack_key(recording, record->stack,
                             policy->callers < CONTEXT_DEPTH ? policy->callers : CONTEXT_DEPTH);
    key = hash_step(key, record->kind == BAD_FREE_DOUBLE ? BAD_FREE_INVALID : record->kind);
    key = hash_step(hash_step(key, record->found ? 1 + record->is_freed : 0), record->process);
    return hash_step(key, (uintptr_t)call->suppression) | 1;
}

/* Those that a process made up to a time, a row for each context. */
static struct bad_call_list judge_calls(struct valgrind_verdict *verdict, struct recording *recording,
                                        struct rules *rules, const struct valgrind_policy *policy,
                                        uint32_t process, uint64_t until)
{
    struct bad_call_list list = { 0 };
    bad_calls_find(&list, recording, NULL, rules, process, policy->callers);
    SCOPED(map_clear) struct map numbers = { 0 };
    size_t kept = 0;
    VECTOR_EACH (call, &list.rows) {
        const struct bad_call_record *record = &call->record;
        uint64_t context = valgrind_context_of(recording, policy, call);
        if (record->time > until || !context)
            continue;
        uint64_t *number = map_slot(&numbers, context);
        if (*number) {
            list.rows.items[*number - 1].record.count += record->count;
        } else {
            list.rows.items[kept] = *call;
            *number = ++kept;
        }
    }
    list.rows.count = kept;
    VECTOR_EACH (call, &list.rows) {
        count(verdict, call->suppression, call->record.count);
        note_use(verdict, call->suppression, call->record.count, (struct amount){ 0 });
    }
    return list;
}

static void count_inherited_calls(struct valgrind_verdict *verdict, struct recording *recording,
                                  struct rules *rules, const struct valgrind_policy *policy)
{
    for (const struct process_record *child = verdict->process; forked_from(child);
         child = recording_process(recording, child->parent)) {
        struct bad_call_list calls =
            judge_calls(verdict, recording, rules, policy, child->parent, child->started);
        drop_bad_call_list(&calls);
    }
}

static int compare_smallest_first(const void *first, const void *second)
{
    static const int ranks[] = { [LEAK_REACHABLE] = 0,
                                 [LEAK_POSSIBLE] = 1,
                                 [LEAK_INDIRECT] = 2,
                                 [LEAK_DEFINITE] = 3,
                                 [LEAK_UNSCANNED] = 4 };
    const struct leak *a = first;
    const struct leak *b = second;
    int order = compare_numbers(a->bytes + a->held.bytes, b->bytes + b->held.bytes);
    order = order ? order : ranks[a->kind] - ranks[b->kind];
    order = order ? order : compare_numbers(a->blocks, b->blocks);
    return order ? order : compare_numbers(a->stack, b->stack);
}

unsigned valgrind_merge_depth(const struct valgrind_policy *policy)
{
    bool coarse = policy->resolution && policy->resolution < policy->callers;
    return policy->whole_stacks ? 0 : coarse ? policy->resolution : policy->callers;
}

struct amount valgrind_earlier_amount(const struct valgrind_verdict *verdict, const struct leak *leak)
{
    size_t index = (size_t)(leak - verdict->leaks.rows.items);
    return index < verdict->earlier.count ? verdict->earlier.items[index] : (struct amount){ 0 };
}

bool valgrind_leak_matters(const struct valgrind_verdict *verdict, const struct leak *leak)
{
    struct amount earlier = valgrind_earlier_amount(verdict, leak);
    uint64_t bytes = leak->bytes + leak->held.bytes;
    if (verdict->changes == CHANGES_UPWARDS)
        return bytes > earlier.bytes || leak->blocks > earlier.blocks;
    return verdict->changes == CHANGES_IGNORED || bytes != earlier.bytes || leak->blocks != earlier.blocks;
}

static void add_leak_errors(struct valgrind_verdict *verdict, const struct valgrind_policy *policy)
{
    VECTOR_EACH (leak, &verdict->leaks.rows)
        if (policy->leak_check == LEAK_CHECK_FULL && !leak->is_vendors &&
            policy->error_kinds & LEAK_BIT(leak->kind) && valgrind_leak_matters(verdict, leak))
            count(verdict, leak->hidden_by, 1);
}

void valgrind_count_leak_errors(struct valgrind_verdict *verdict, const struct valgrind_policy *policy)
{
    verdict->found = verdict->suppressed = (struct error_count){ 0 };
    add_leak_errors(verdict, policy);
}

static void judge_leaks(struct valgrind_verdict *verdict, struct recording *recording, struct rules *rules,
                        const struct valgrind_policy *policy, uint32_t scan)
{
    struct leak_query query = { .process = verdict->process->id,
                                .scan = scan,
                                .kinds = LEAKS_SCANNED,
                                .with_repeated = true,
                                .as_valgrind = true,
                                .merge_depth = valgrind_merge_depth(policy),
                                .match_depth = policy->callers };
    verdict->scanned = true;
    verdict->leaks = leaks_find(recording, NULL, rules, &query);
    VECTOR_SORT(&verdict->leaks.rows, compare_smallest_first);
    verdict->in_use = (struct amount){ 0 };
    VECTOR_EACH (leak, &verdict->leaks.rows) {
        verdict->in_use.bytes += leak->bytes;
        verdict->in_use.blocks += leak->blocks;
        note_use(verdict, leak->suppression, 1,
                 (struct amount){ leak->bytes + leak->held.bytes, leak->blocks });
    }
    add_leak_errors(verdict, policy);
}

struct valgrind_verdict valgrind_judge(struct recording *recording, struct rules *rules,
                                       const struct valgrind_policy *policy, uint32_t process, uint32_t scan)
{
    const struct process_record *record = recording_process(recording, process);
    struct valgrind_verdict verdict = { .process = record, .in_use = { record->live, record->live_blocks } };
    VECTOR_EACH (entry, &rules->suppressions.entries)
        VECTOR_PUSH(&verdict.uses, (struct suppression_use){ .entry = *entry });
    if (!scan) {
        count_inherited_calls(&verdict, recording, rules, policy);
        verdict.calls = judge_calls(&verdict, recording, rules, policy, process, UINT64_MAX);
        scan = record->ending == ENDING_EXEC || policy->leak_check == LEAK_CHECK_NO ? 0 : record->scan;
    }
    if (scan)
        judge_leaks(&verdict, recording, rules, policy, scan);
    size_t kept = 0;
    VECTOR_EACH (use, &verdict.uses)
        if (use->count)
            verdict.uses.items[kept++] = *use;
    verdict.uses.count = kept;
    return verdict;
}

void drop_valgrind_verdict(struct valgrind_verdict *verdict)
{
    drop_leak_list(&verdict->leaks);
    drop_bad_call_list(&verdict->calls);
    free(verdict->earlier.items);
    free(verdict->uses.items);
}
