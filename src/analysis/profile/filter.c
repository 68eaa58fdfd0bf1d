#include "analysis/profile/filter.h"

#include "analysis/code/names.h"
#include "base/scoped.h"
#include "base/vector.h"

#include <stdio.h>

const char *const filter_names[] = { "type",  "function", "module", "process", "thread",
                                     "phase", "space",    "rank",   NULL };

enum { FAILS = 1, PASSES };

bool filter_query_divides_processes(const struct filter_query *query)
{
    for (enum filter_kind kind = 0; kind < FILTER_KINDS; kind++)
        if (query->patterns[kind].count && kind != FILTER_PROCESS && kind != FILTER_RANK)
            return true;
    return query->least_size || query->too_large;
}

bool filter_query_is_empty(const struct filter_query *query)
{
    return !filter_query_divides_processes(query) && !query->patterns[FILTER_PROCESS].count &&
           !query->patterns[FILTER_RANK].count;
}

static bool matches(const char *pattern, const char *text)
{
    return text && text_matches(pattern, '\0', text, strlen(text));
}

/* "Order" names shop::Order, but not std::vector<shop::Order>. */
static bool matches_in_any_scope(const char *pattern, const char *name)
{
    if (!name)
        return false;
    bool found = matches(pattern, name);
    for (int depth = 0; !found && *name; name++) {
        depth += (*name == '<') - (*name == '>');
        found = depth <= 0 && text_starts_with(name, "::") && matches(pattern, name + strlen("::"));
    }
    return found;
}

bool function_matches(const char *pattern, const struct stack_frame *frame)
{
    const char *function = frame->location.function;
    if (!function)
        return false;
    SCOPED(drop_memory) char *plain = function_short_name(function);
    return matches(pattern, function) || matches(pattern, frame->location.symbol) ||
           matches_in_any_scope(pattern, plain);
}

/* "libz" and "libz.so" name libz.so.1. */
static bool path_matches(const char *pattern, const char *path)
{
    if (!path)
        return false;
    const char *name = text_file_name(path);
    const char *suffix = strstr(name, ".so");
    size_t stem = suffix ? (size_t)(suffix - name) : 0;
    return matches(pattern, path) || matches(pattern, name) ||
           (stem && (text_matches(pattern, '\0', name, stem) ||
                     text_matches(pattern, '\0', name, stem + strlen(".so"))));
}

static bool is_number(const char *pattern, int number)
{
    char digits[16];
    snprintf(digits, sizeof digits, "%d", number);
    return strcmp(pattern, digits) == 0;
}

/* Functions and modules go by the id of a frame, and ranks by that of a process. */
static bool id_matches(struct recording *recording, enum filter_kind kind, const char *pattern, uint32_t id)
{
    switch (kind) {
    case FILTER_TYPE:
        return id ? matches_in_any_scope(pattern, recording_type(recording, id)->name)
                  : strcmp(pattern, "?") == 0;
    case FILTER_FUNCTION:
        for (const struct stack_frame *frame = recording_frame(recording, id); frame;
             frame = frame->inlined_into)
            if (function_matches(pattern, frame))
                return true;
        return false;
    case FILTER_MODULE:
        return path_matches(pattern, recording_frame(recording, id)->module);
    case FILTER_PROCESS:
        return is_number(pattern, recording_process(recording, id)->pid) ||
               matches(pattern, process_name(recording_process(recording, id)).text) ||
               path_matches(pattern, recording_process(recording, id)->program);
    case FILTER_THREAD:
        return is_number(pattern, recording_thread(recording, id)->tid) ||
               matches(pattern, recording_thread(recording, id)->name);
    case FILTER_RANK:
        return recording_rank(recording, id)->process &&
               is_number(pattern, (int)recording_rank(recording, id)->rank);
    case FILTER_PHASE:
        return matches(pattern, recording_phase(recording, id)->name);
    default:
        return matches(pattern, space_names[id]);
    }
}

static bool any_matches(struct filter *filter, enum filter_kind kind, uint32_t id)
{
    VECTOR_EACH (pattern, &filter->query->patterns[kind])
        if (id_matches(filter->recording, kind, *pattern, id))
            return true;
    return !filter->query->patterns[kind].count;
}

static bool id_passes(struct filter *filter, enum filter_kind kind, uint32_t id)
{
    if (!filter->query->patterns[kind].count)
        return true;
    uint64_t *verdict = map_slot(&filter->verdicts[kind], id);
    if (!*verdict)
        *verdict = any_matches(filter, kind, id) ? PASSES : FAILS;
    return *verdict == PASSES;
}

static bool process_passes(struct filter *filter, uint32_t process)
{
    return id_passes(filter, FILTER_PROCESS, process) && id_passes(filter, FILTER_RANK, process);
}

static bool stack_has(struct filter *filter, enum filter_kind kind, uint32_t stack)
{
    if (!filter->query->patterns[kind].count)
        return true;
    struct stack_walk walk = recording_walk(filter->recording, stack);
    for (uint32_t frame; (frame = stack_walk_next_id(&walk));)
        if (id_passes(filter, kind, frame))
            return true;
    return false;
}

static bool stack_passes(struct filter *filter, uint32_t stack)
{
    const struct words *patterns = filter->query->patterns;
    if (!patterns[FILTER_FUNCTION].count && !patterns[FILTER_MODULE].count)
        return true;
    uint64_t *verdict = map_slot(&filter->stack_verdicts, stack);
    if (!*verdict)
        *verdict = stack_has(filter, FILTER_FUNCTION, stack) && stack_has(filter, FILTER_MODULE, stack)
                       ? PASSES
                       : FAILS;
    return *verdict == PASSES;
}

static bool has_size_limit(struct filter *filter)
{
    return filter->query->least_size || filter->query->too_large;
}

static bool size_passes(struct filter *filter, uint64_t size)
{
    return size >= filter->query->least_size &&
           (!filter->query->too_large || size < filter->query->too_large);
}

static bool origin_passes(struct filter *filter, const struct site_record *site)
{
    return process_passes(filter, site->process) && id_passes(filter, FILTER_THREAD, site->thread) &&
           id_passes(filter, FILTER_TYPE, site->type) && id_passes(filter, FILTER_PHASE, site->phase) &&
           id_passes(filter, FILTER_SPACE, site->space) && stack_passes(filter, site->stack);
}

static bool site_passes(struct filter *filter, const struct site_record *site)
{
    if (!origin_passes(filter, site))
        return false;
    /* With --detail, a site's sizes lie within one power of two. */
    bool is_clear = site->size &&
                    size_passes(filter, site->size) == size_passes(filter, site->size / 2 + 1) &&
                    (size_passes(filter, site->size) || filter->query->least_size > site->size ||
                     filter->query->least_size <= site->size / 2);
    uint64_t blocks = site->allocations ? site->allocations : site->live_blocks;
    uint64_t bytes = site->allocations ? site->allocated : site->live;
    filter->used_mean_sizes |= has_size_limit(filter) && site->sizes_vary && !is_clear && blocks > 1 &&
                               bytes >= filter->query->least_size;
    return size_passes(filter, blocks ? bytes / blocks : 0);
}

/* For leaks and regions, which have only totals. A stack without a site, such as a mapping's, may vary. */
static bool may_vary(struct filter *filter, uint32_t stack)
{
    enum { SAME = 1, VARIED };
    if (!stack || !has_size_limit(filter))
        return false;
    if (!filter->has_stack_sizes) {
        filter->has_stack_sizes = true;
        struct site_record site;
        SCOPED(drop_cursor)
        struct record_cursor *sites = filter->only_count
                                          ? recording_read_each(filter->recording, TABLE_SITE, &site,
                                                                filter->only_processes, filter->only_count)
                                          : RECORDING_READ(filter->recording, &site, EVERY_OWNER);
        while (cursor_next(sites))
            *map_slot(&filter->stack_sizes, site.stack) |= site.sizes_vary ? VARIED : SAME;
    }
    return map_get(&filter->stack_sizes, stack) != SAME;
}

static bool leak_passes(struct filter *filter, const struct leak_record *leak)
{
    return site_passes(
        filter, &(struct site_record){ .process = recording_scan(filter->recording, leak->scan)->process,
                                       .thread = leak->thread,
                                       .stack = leak->stack,
                                       .type = leak->type,
                                       .phase = leak->phase,
                                       .space = leak->space,
                                       .size = leak->size,
                                       .sizes_vary = may_vary(filter, leak->stack),
                                       .live = leak->bytes,
                                       .live_blocks = leak->blocks });
}

static bool owned_blocks_pass(struct filter *filter, const struct owner_block_record *owned)
{
    return leak_passes(filter, &(struct leak_record){ .scan = owned->scan,
                                                      .thread = owned->thread,
                                                      .stack = owned->stack,
                                                      .bytes = owned->bytes,
                                                      .blocks = owned->blocks,
                                                      .type = owned->type,
                                                      .space = owned->space,
                                                      .phase = owned->phase,
                                                      .size = owned->size });
}

/* For records that know only their process and stack. */
static bool has_passing_site(struct filter *filter, uint32_t process, uint32_t stack)
{
    if (!filter->has_passing_stacks) {
        filter->has_passing_stacks = true;
        struct site_record site;
        SCOPED(drop_cursor)
        struct record_cursor *sites = FILTERED_READ(filter->recording, filter, &site, EVERY_OWNER);
        while (cursor_next(sites))
            *map_slot(&filter->passing_stacks, (uint64_t)site.process << 32 | site.stack) = true;
    }
    return map_get(&filter->passing_stacks, (uint64_t)process << 32 | stack);
}

static bool bad_call_passes(struct filter *filter, const struct bad_call_record *call)
{
    const struct filter_query *query = filter->query;
    bool asks_about_block = query->patterns[FILTER_TYPE].count || query->patterns[FILTER_PHASE].count ||
                            query->patterns[FILTER_SPACE].count || has_size_limit(filter);
    return has_passing_site(filter, call->process, call->allocated_by) ||
           (!asks_about_block && process_passes(filter, call->process) &&
            id_passes(filter, FILTER_THREAD, call->thread) && stack_passes(filter, call->stack));
}

/* A call has no type, space or size to go by. */
static bool call_passes(struct filter *filter, uint32_t process, uint32_t thread, uint32_t stack,
                        uint32_t phase)
{
    return process_passes(filter, process) && id_passes(filter, FILTER_THREAD, thread) &&
           id_passes(filter, FILTER_PHASE, phase) && stack_passes(filter, stack);
}

static bool region_passes(struct filter *filter, uint32_t process, const struct region_record *region)
{
    return site_passes(filter, &(struct site_record){ .process = process,
                                                      .thread = region->thread,
                                                      .stack = region->stack,
                                                      .type = region->type,
                                                      .phase = region->phase,
                                                      .sizes_vary = may_vary(filter, region->stack),
                                                      .live = region->bytes,
                                                      .live_blocks = region->count });
}

static bool scans_region_passes(struct filter *filter, const struct region_record *region)
{
    return region_passes(filter, recording_scan(filter->recording, region->scan)->process, region);
}

static bool heat_object_passes(struct filter *filter, const struct heat_object_record *object)
{
    if (object->stack)
        return has_passing_site(filter, object->process, object->stack);
    return site_passes(
        filter, &(struct site_record){ .process = object->process, .live = object->bytes, .live_blocks = 1 });
}

static bool is_only_of_processes(const struct filter_query *query)
{
    struct filter_query rest = *query;
    rest.patterns[FILTER_PROCESS].count = rest.patterns[FILTER_RANK].count = 0;
    return filter_query_is_empty(&rest);
}

static bool record_passes(void *filter, enum table_id table, const void *record)
{
    const struct sample_site_record *sample = record;
    const struct gpu_context_record *context = record;
    const struct gpu_call_record *call = record;
    const struct gpu_duration_record *duration = record;
    const struct peak_region_record *peak = record;
    switch (table) {
    case TABLE_GPU_CONTEXT:
        return process_passes(filter, context->process) && id_passes(filter, FILTER_SPACE, context->space);
    case TABLE_GPU_CALL:
        return call_passes(filter, call->process, call->thread, call->stack, call->phase);
    case TABLE_GPU_DURATION:
        return call_passes(filter, duration->process, duration->thread, duration->stack, duration->phase);
    case TABLE_SITE:
        return site_passes(filter, record);
    case TABLE_LEAK:
        return leak_passes(filter, record);
    case TABLE_OWNER_BLOCK:
        return owned_blocks_pass(filter, record);
    case TABLE_REGION:
        return scans_region_passes(filter, record);
    case TABLE_PEAK_REGION:
        return region_passes(filter, peak->process, &peak->region);
    case TABLE_HEAT:
        return process_passes(filter, ((const struct heat_record *)record)->process);
    case TABLE_HEAT_OBJECT:
        return heat_object_passes(filter, record);
    case TABLE_BAD_CALL:
        return bad_call_passes(filter, record);
    case TABLE_SAMPLE_LINE:
        /* A line's stacks have been added up, so only a filter on whole processes can apply. */
        return is_only_of_processes(((struct filter *)filter)->query) &&
               process_passes(filter, ((const struct sample_line_record *)record)->process);
    case TABLE_SAMPLE_SITE:
        return has_passing_site(filter, sample->process, sample->stack);
    default:
        return true;
    }
}

static bool is_owned_by_process(enum table_id table)
{
    return table == TABLE_PROCESS || table == TABLE_SITE || table == TABLE_BAD_CALL || table == TABLE_CRASH ||
           table == TABLE_HEAT || table == TABLE_GPU_CONTEXT || table == TABLE_GPU_CALL ||
           table == TABLE_GPU_DURATION;
}

struct record_cursor *filter_read(struct recording *recording, struct filter *filter, enum table_id table,
                                  void *record, uint32_t owner)
{
    struct record_cursor *cursor =
        filter && filter->only_count && owner == EVERY_OWNER && is_owned_by_process(table)
            ? recording_read_each(recording, table, record, filter->only_processes, filter->only_count)
            : recording_read(recording, table, record, owner);
    if (filter)
        cursor_sift(cursor, record_passes, filter);
    return cursor;
}

bool filter_passes_event(struct filter *filter, const struct block_event *event)
{
    struct site_record origin = event->site;
    origin.thread = event->thread;
    /* While it runs, a thread may change its name. */
    map_clear(&filter->verdicts[FILTER_THREAD]);
    return size_passes(filter, event->size) && origin_passes(filter, &origin);
}

bool filter_passes_rank(struct filter *filter, uint32_t process)
{
    return any_matches(filter, FILTER_RANK, process);
}

bool filter_passes_process(struct filter *filter, uint32_t process)
{
    return any_matches(filter, FILTER_PROCESS, process) && filter_passes_rank(filter, process);
}

bool filter_finds(struct filter *filter, enum filter_kind kind, const char *pattern)
{
    static const enum table_id sources[FILTER_KINDS] = {
        [FILTER_TYPE] = TABLE_TYPE,       [FILTER_FUNCTION] = TABLE_FRAME, [FILTER_MODULE] = TABLE_FRAME,
        [FILTER_PROCESS] = TABLE_PROCESS, [FILTER_THREAD] = TABLE_THREAD,  [FILTER_PHASE] = TABLE_PHASE,
        [FILTER_RANK] = TABLE_PROCESS
    };
    /* The unknown type and the first phase have no record. */
    if (kind == FILTER_SPACE ||
        ((kind == FILTER_TYPE || kind == FILTER_PHASE) && id_matches(filter->recording, kind, pattern, 0)))
        return true;
    union {
        uint32_t id; /* The first member of each. */
        struct type_record type;
        struct frame_record frame;
        struct process_record process;
        struct thread_record thread;
        struct phase_record phase;
    } record;
    SCOPED(drop_cursor)
    struct record_cursor *records = recording_read(filter->recording, sources[kind], &record, EVERY_OWNER);
    while (cursor_next(records))
        if (id_matches(filter->recording, kind, pattern, record.id))
            return true;
    return false;
}

void drop_filter(struct filter *filter)
{
    for (enum filter_kind kind = 0; kind < FILTER_KINDS; kind++)
        map_clear(&filter->verdicts[kind]);
    map_clear(&filter->stack_sizes);
    map_clear(&filter->stack_verdicts);
    map_clear(&filter->passing_stacks);
}
