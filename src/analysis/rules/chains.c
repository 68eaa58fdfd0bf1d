#include "analysis/rules/chains.h"

#include "analysis/code/names.h"
#include "analysis/leaks/leaks.h"
#include "base/scoped.h"
#include "base/unicode.h"

/* A chain has at least this many functions besides wrappers, unless the stack ends first. */
enum { CHAIN_LENGTH = 4 };
/* The values of `listed`. */
enum { BEGINS_CHAIN = 1, IS_CHAIN = 2 };

static const char separator[] = " < ";
static const char reachable_label[] = "(reachable) ";

/* Some of the leak's frames. */
struct span {
    size_t start, end;
};

struct chains chains_start(struct recording *recording)
{
    return (struct chains){ .by_conduct.recording = recording,
                            .by_names = { .recording = recording, .by_names_only = true } };
}

void chains_add_listed(struct chains *chains, const char *chain)
{
    uint64_t hash = text_starts_with(chain, reachable_label);
    for (const char *next = chain + (hash ? strlen(reachable_label) : 0); next;) {
        const char *end = strstr(next, separator);
        SCOPED(drop_memory) char *name = xstrndup(next, end ? (size_t)(end - next) : strlen(next));
        hash = hash_text(hash, name);
        *map_slot(&chains->listed, hash) |= end ? BEGINS_CHAIN : IS_CHAIN;
        next = end ? end + strlen(separator) : NULL;
    }
}

static char *lasting_name(const struct stack_frame *frame)
{
    if (frame->location.function)
        return function_short_name(frame->location.function);
    const char *module = frame->module ? text_file_name(frame->module) : "";
    const char *version = strstr(module, ".so.");
    return xasprintf("[%.*s]", (int)(version ? version - module + 3 : (long)strlen(module)), module);
}

static const char *name_at(struct chains *chains, size_t position)
{
    const struct stack_frame *frame = chains->frames.items[position];
    uint64_t *known = map_slot(&chains->names, (uintptr_t)frame);
    if (!*known) {
        SCOPED(drop_memory) char *name = lasting_name(frame);
        SCOPED(drop_text) struct text printable = { 0 };
        text_add_printable(&printable, name);
        *known = (uintptr_t)arena_text(&chains->arena, text_string(&printable));
    }
    return (const char *)(uintptr_t)*known;
}

/* Lists the frames that are not the system's. Gives the first and the last place where a chain may start. */
static struct span gather_frames(struct chains *chains, uint32_t stack)
{
    const struct stack_frame *by_names = own_code_frame(&chains->by_names, stack);
    const struct stack_frame *by_conduct = own_code_frame(&chains->by_conduct, stack);
    struct span starts = { SIZE_MAX, SIZE_MAX };
    chains->frames.count = 0;
    chains->keeper = SIZE_MAX;
    struct stack_walk walk = recording_walk(chains->by_names.recording, stack);
    for (const struct stack_frame *frame; (frame = stack_walk_next(&walk));) {
        if (chains->keeper == SIZE_MAX && own_code_keeps_block(&chains->by_conduct, frame))
            chains->keeper = chains->frames.count;
        if (starts.start == SIZE_MAX && (frame == by_names || frame == by_conduct))
            starts.start = chains->frames.count;
        if (starts.end == SIZE_MAX && frame == by_names)
            starts.end = chains->frames.count;
        else if (own_code_role(&chains->by_names, frame) == ROLE_SYSTEM)
            continue;
        VECTOR_PUSH(&chains->frames, frame);
        if (frame_is_main(frame) && starts.end != SIZE_MAX)
            break;
    }
    return starts.end == SIZE_MAX ? (struct span){ 0 } : starts;
}

/* The listed chain that reaches furthest out, or an empty span. */
static struct span find_listed(struct chains *chains, bool is_reachable, size_t last_start)
{
    struct span best = { 0 };
    size_t count = chains->frames.count;
    for (size_t start = 0; start <= last_start; start++) {
        uint64_t hash = is_reachable;
        uint64_t listed = BEGINS_CHAIN;
        for (size_t end = start + 1; end <= count && listed & BEGINS_CHAIN; end++) {
            hash = hash_text(hash, name_at(chains, end - 1));
            listed = map_get(&chains->listed, hash);
            /* A short chain was a whole stack. */
            if (listed & IS_CHAIN && (end - start >= CHAIN_LENGTH || end == count) && end > best.end)
                best = (struct span){ start, end };
        }
    }
    return best;
}

static bool is_recursion(struct chains *chains, struct span span)
{
    for (size_t i = span.start; chains->frames.items[span.end]->location.function && i < span.end; i++)
        if (strcmp(name_at(chains, i), name_at(chains, span.end)) == 0)
            return true;
    return false;
}

/* It goes on to the function that keeps the block, since all before that may serve many callers. Recursion
 * ends it, since its depth depends on the input. */
static struct span new_chain(struct chains *chains, size_t start)
{
    struct span span = { start, start };
    size_t counted = 0;
    for (bool is_kept = false; span.end < chains->frames.count; span.end++) {
        if (counted >= CHAIN_LENGTH && (is_kept || is_recursion(chains, span)))
            break;
        const struct stack_frame *frame = chains->frames.items[span.end];
        counted += own_code_role(&chains->by_conduct, frame) != ROLE_WRAPPER;
        is_kept = span.end >= chains->keeper;
    }
    return span;
}

uint64_t chains_describe(struct chains *chains, const struct leak *leak, struct text *chain)
{
    struct span starts = gather_frames(chains, leak->stack);
    struct span span = find_listed(chains, leak->kind == LEAK_REACHABLE, starts.end);
    if (!span.end)
        span = new_chain(chains, starts.start);
    text_add(chain, leak->kind == LEAK_REACHABLE ? reachable_label : "");
    uint64_t identity = 0;
    for (size_t i = span.start; i < span.end; i++) {
        const struct stack_frame *frame = chains->frames.items[i];
        text_format(chain, "%s%s", i > span.start ? separator : "", name_at(chains, i));
        identity = hash_step(identity, frame_has_line(frame) ? frame->location.line : frame->frame.offset);
    }
    return hash_text(identity, text_string(chain));
}

void drop_chains(struct chains *chains)
{
    drop_own_code(&chains->by_conduct);
    drop_own_code(&chains->by_names);
    map_clear(&chains->listed);
    map_clear(&chains->names);
    arena_clear(&chains->arena);
    free(chains->frames.items);
}
