#include "exact/model.h"

#include "memloupe.h"

#include <pthread.h>
#include <string.h>

enum {
    /* About one instruction in three is a load or a store. */
    CYCLES_PER_ACCESS = 3,
    /* Hooks make a function larger, and a call runs only part of it. */
    CODE_PER_FETCH = 2,
    KNOWN_FUNCTIONS = 4096,
    MOST_ACCESSES_UNTOLD = 1024,
};

struct function {
    uintptr_t entry, start;
    size_t size;
};

struct model {
    struct cache levels[CACHE_LEVELS], code;
    size_t depth;
    size_t memory_size;
    uint64_t counts[TOTAL_COUNT]; /* That the runtime has not been told. */
    struct countdown {
        int64_t left;
        uint64_t weight;
    } countdowns[EXACT_EVENTS];
    int64_t accesses_granted; /* What `until_report` started from. */
    uint64_t random;
    uint64_t entries_done;
    struct prefetcher prefetcher;
    struct function functions[KNOWN_FUNCTIONS];
    uintptr_t entries[PENDING_ENTRIES];
};

static const uint64_t no_tag;
static const struct exact_link *runtime;
static pthread_key_t ending_key;
static _Thread_local bool is_busy, has_ended;

_Thread_local struct model_front model_front = { .tags = &no_tag };

static void tell_totals(struct model *model)
{
    uint64_t accesses = (uint64_t)(model->accesses_granted - model_front.until_report);
    model->accesses_granted = model_front.until_report;
    model->countdowns[EXACT_ACCESS].left -= (int64_t)accesses;
    model->counts[TOTAL_ACCESSES] += accesses;
    model->counts[TOTAL_CYCLES] += accesses * CYCLES_PER_ACCESS;
    runtime->add_totals(model->counts);
    memset(model->counts, 0, sizeof model->counts);
}

/* At random intervals, which a loop cannot fall in step with. */
__attribute__((noinline)) static void report(struct model *model, enum exact_event event, uintptr_t address)
{
    struct countdown *countdown = &model->countdowns[event];
    countdown->weight = runtime->report(event, address, countdown->weight);
    model->random = model->random * 6364136223846793005U + 1442695040888963407U;
    countdown->left = (int64_t)(1 + (model->random >> 16) % (2 * countdown->weight - 1));
}

static void count(struct model *model, enum exact_event event, uintptr_t address)
{
    if (--model->countdowns[event].left <= 0)
        report(model, event, address);
}

/* After a miss in the first level. Returns whether it went all the way to memory. */
ALWAYS_INLINE bool go_down(struct model *model, uintptr_t address, bool waits)
{
    for (size_t level = 0;; level++) {
        model->counts[TOTAL_CYCLES] += waits ? runtime->model.levels[level].latency : 0;
        if (level + 1 == model->depth)
            return true;
        if (cache_touch(&model->levels[level + 1], address))
            return false;
    }
}

ALWAYS_INLINE void touch_data(struct model *model, uintptr_t address)
{
    const struct cache *first = &model->levels[0];
    if (cache_touch(first, address))
        return;
    model->counts[TOTAL_FIRST_MISSES]++;
    bool foreseen = runtime->model.prefetches &&
                    prefetcher_foresaw(&model->prefetcher, address >> first->shift, first->shift);
    if (!go_down(model, address, !foreseen))
        return;
    model->counts[TOTAL_MISSES]++;
    model->counts[TOTAL_STALLS] += !foreseen;
    count(model, foreseen ? EXACT_PREFETCHED : EXACT_STALL, address);
}

static void fetch_function(struct model *model, uintptr_t entry)
{
    struct function *function = &model->functions[(entry ^ entry >> 12) / 4 % KNOWN_FUNCTIONS];
    if (function->entry != entry) {
        function->entry = entry;
        function->size = runtime->find_function(entry, &function->start);
    }
    const struct cache *first = model->code.tags ? &model->code : &model->levels[0];
    for (size_t at = 0; at < function->size / CODE_PER_FETCH; at += (size_t)1 << first->shift) {
        if (cache_touch(first, function->start + at) || !go_down(model, function->start + at, true))
            continue;
        model->counts[TOTAL_CODE_STALLS]++;
        count(model, EXACT_CODE_STALL, function->start + at);
    }
}

static void fetch_entered(struct model *model)
{
    uint64_t end = model_front.entry_count;
    uint64_t next = end - model->entries_done > PENDING_ENTRIES ? end - PENDING_ENTRIES : model->entries_done;
    for (uintptr_t last = 0; next < end; last = model->entries[next++ % PENDING_ENTRIES])
        if (model->entries[next % PENDING_ENTRIES] != last)
            fetch_function(model, model->entries[next % PENDING_ENTRIES]);
    model->entries_done = end;
}

static void finish_thread(void *unused)
{
    (void)unused;
    struct model *model = model_front.model;
    has_ended = true;
    if (!model)
        return;
    is_busy = true;
    fetch_entered(model);
    tell_totals(model);
    model_front = (struct model_front){ .tags = &no_tag };
    runtime->give_memory(model, model->memory_size);
}

static struct model *start_thread(void)
{
    const struct cache_model *wanted = &runtime->model;
    size_t size = sizeof(struct model) + cache_memory(&wanted->code);
    for (size_t level = 0; level < CACHE_LEVELS; level++)
        size += cache_memory(&wanted->levels[level]);
    struct model *model = runtime->take_memory(size);
    has_ended = !model;
    if (!model)
        return NULL;
    model->memory_size = size;
    void *memory = cache_start(&model->code, &wanted->code, model + 1);
    for (; model->depth < CACHE_LEVELS && wanted->levels[model->depth].size; model->depth++)
        memory = cache_start(&model->levels[model->depth], &wanted->levels[model->depth], memory);
    for (enum exact_event event = 0; event <= EXACT_CODE_STALL; event++)
        report(model, event, 0);
    const struct cache *first = &model->levels[0];
    model->accesses_granted = 1;
    model_front = (struct model_front){ first->tags,  first->set_mask,           first->ways,
                                        first->shift, .entries = model->entries, .model = model };
    pthread_setspecific(ending_key, model);
    return model;
}

static void access_lines(struct model *model, uintptr_t address, size_t size)
{
    if (model->entries_done != model_front.entry_count)
        fetch_entered(model);
    size_t line = (size_t)1 << model_front.shift;
    touch_data(model, address);
    for (uintptr_t at = (address | (line - 1)) + 1; at < address + size; at += line)
        touch_data(model, at);
    if (model_front.until_report > 0)
        return;
    tell_totals(model);
    if (model->countdowns[EXACT_ACCESS].left <= 0)
        report(model, EXACT_ACCESS, address);
    int64_t left = model->countdowns[EXACT_ACCESS].left;
    model->accesses_granted = model_front.until_report =
        left < MOST_ACCESSES_UNTOLD ? left : MOST_ACCESSES_UNTOLD;
}

__attribute__((noinline)) void model_access_slowly(uintptr_t address, size_t size)
{
    /* A signal handler that interrupts the model is left out of it. */
    if (!runtime || is_busy || has_ended || !size)
        return;
    is_busy = true;
    atomic_signal_fence(memory_order_seq_cst);
    struct model *model = model_front.model ? model_front.model : start_thread();
    if (model)
        access_lines(model, address, size);
    atomic_signal_fence(memory_order_seq_cst);
    is_busy = false;
}

void model_access_line(uintptr_t address)
{
    /* The program's own miss then overlaps with the model's work. */
    __builtin_prefetch((const void *)address);
    struct model *model = model_front.model;
    if (__builtin_expect(!model || is_busy || model->entries_done != model_front.entry_count, 0)) {
        model_access_slowly(address, 1);
        return;
    }
    is_busy = true;
    atomic_signal_fence(memory_order_seq_cst);
    touch_data(model, address);
    atomic_signal_fence(memory_order_seq_cst);
    is_busy = false;
}

void model_copy(const void *to, const void *from, size_t size)
{
    size_t line = runtime ? runtime->model.levels[0].line : 0;
    for (size_t done = 0, step; line && done < size; done += step) {
        step = line - ((uintptr_t)to + done) % line;
        step = step < size - done ? step : size - done;
        if (from)
            model_access((uintptr_t)from + done, step);
        model_access((uintptr_t)to + done, step);
    }
}

__attribute__((constructor)) static void connect(void)
{
    long found = memloupe_request(EXACT_LINK_REQUEST, NULL, NULL, 0);
    if (found && pthread_key_create(&ending_key, finish_thread) == 0) {
        runtime = (const struct exact_link *)found;
        start_thread();
    }
}

__attribute__((destructor)) static void disconnect(void)
{
    finish_thread(NULL);
}
