#include "analysis/valgrind/history.h"

#include "base/scoped.h"

struct past_checks {
    uint32_t process;
    VECTOR(struct leak) rows; /* Of the last one; only their stacks, kinds and figures may be used. */
    struct error_count found, suppressed;
};

static struct past_checks *past_of(struct check_history *history, uint32_t process)
{
    VECTOR_EACH (past, &history->processes)
        if (past->process == process)
            return past;
    VECTOR_PUSH(&history->processes, (struct past_checks){ .process = process });
    return &history->processes.items[history->processes.count - 1];
}

static uint64_t key_of(struct recording *recording, const struct valgrind_policy *policy,
                       const struct leak *leak)
{
    return hash_step(stack_key(recording, leak->stack, valgrind_merge_depth(policy)), leak->kind);
}

void history_compare(struct check_history *history, struct recording *recording,
                     const struct valgrind_policy *policy, struct valgrind_verdict *verdict,
                     enum leak_changes changes)
{
    const struct past_checks *past = past_of(history, verdict->process->id);
    SCOPED(map_clear) struct map numbers = { 0 };
    for (size_t i = 0; i < verdict->leaks.rows.count; i++)
        *map_slot(&numbers, key_of(recording, policy, &verdict->leaks.rows.items[i])) = i + 1;
    VECTOR_EACH (old, &past->rows) {
        uint64_t number = map_get(&numbers, key_of(recording, policy, old));
        if (!number)
            VECTOR_PUSH(&verdict->leaks.rows, (struct leak){ .process = old->process,
                                                             .stack = old->stack,
                                                             .kind = old->kind,
                                                             .hidden_by = old->hidden_by });
        *VECTOR_REACH(&verdict->earlier, (number ? number : verdict->leaks.rows.count) - 1) =
            (struct amount){ old->bytes + old->held.bytes, old->blocks };
    }
    verdict->changes = changes;
    valgrind_count_leak_errors(verdict, policy);
}

static void add_errors(struct error_count *total, struct error_count more)
{
    total->errors += more.errors;
    total->contexts += more.contexts;
}

void history_add(struct check_history *history, const struct valgrind_verdict *verdict, bool counts)
{
    struct past_checks *past = past_of(history, verdict->process->id);
    past->rows.count = 0;
    VECTOR_EACH (leak, &verdict->leaks.rows)
        if (leak->blocks)
            VECTOR_PUSH(&past->rows, *leak);
    if (counts) {
        add_errors(&past->found, verdict->found);
        add_errors(&past->suppressed, verdict->suppressed);
    }
}

void history_count_errors(struct check_history *history, struct valgrind_verdict *verdict)
{
    VECTOR_EACH (past, &history->processes) {
        if (past->process == verdict->process->id) {
            add_errors(&verdict->found, past->found);
            add_errors(&verdict->suppressed, past->suppressed);
        }
    }
}

void drop_check_history(struct check_history *history)
{
    VECTOR_EACH (past, &history->processes)
        free(past->rows.items);
    free(history->processes.items);
}
