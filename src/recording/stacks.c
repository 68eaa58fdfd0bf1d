/* Stacks and their frames: written in batches, read on demand, and kept in memory once seen. */
#include "base/assertion.h"
#include "base/scoped.h"
#include "recording/packing.h"
#include "recording/store.h"

enum {
    STACKS_PER_INSERT = 64,
    STACK_COLUMNS = 4,
    /* Keeping stacks spares the summary a query for each, but a million would cost more than that. */
    KEPT_WHEN_ADDED = 1 << 17,
};

/* Its base has a smaller `shared`, so every base adds a frame, and a walk ends. */
struct stored_stack {
    uint32_t id, base, shared, count;
    uint32_t frames[];
};

static const struct stored_stack *remember(struct recording *recording, const struct stack_record *stack)
{
    size_t size = stack->frame_count * sizeof *stack->frames;
    struct stored_stack *stored = arena_allocate(&recording->arena, sizeof *stored + size);
    *stored = (struct stored_stack){ stack->id, stack->base, stack->shared, (uint32_t)stack->frame_count };
    if (size)
        memcpy(stored->frames, stack->frames, size);
    *VECTOR_REACH(&recording->stacks, stack->id) = stored;
    return stored;
}

static const struct stored_stack *load(struct recording *recording, uint32_t id)
{
    store_flush_stacks(recording);
    sqlite3_stmt *select = store_prepare(recording, &recording->statements[STATEMENT_FIND_STACK],
                                         "SELECT base, shared, frames FROM raw_stacks WHERE id = ?");
    sqlite3_bind_int64(select, 1, id);
    const struct stored_stack *stored = NULL;
    bool is_possible = id < recording->file_size || id < recording->stack_links.count;
    if (is_possible && sqlite3_step(select) == SQLITE_ROW && sqlite3_column_text(select, 2)) {
        SCOPED(drop_vector) VECTOR(uint32_t) frames = { 0 };
        char *next = (char *)sqlite3_column_text(select, 2);
        int64_t frame;
        while (*next && *next != ']' && (next++, unpack_number(&next, &frame)))
            VECTOR_PUSH(&frames, (uint32_t)frame);
        struct stack_record stack = { id, (uint32_t)sqlite3_column_int64(select, 0),
                                      (uint32_t)sqlite3_column_int64(select, 1), frames.items, frames.count };
        if (*next == ']')
            stored = remember(recording, &stack);
    }
    sqlite3_reset(select);
    if (!stored)
        store_fail(recording, "the recording is damaged (stack %u is missing or malformed)", id);
    return stored;
}

static const struct stored_stack *find(struct recording *recording, uint32_t id)
{
    const struct stored_stack *stored = id < recording->stacks.count ? recording->stacks.items[id] : NULL;
    return stored || !id ? stored : load(recording, id);
}

static void insert(struct recording *recording, enum statement_id id, size_t first, int count)
{
    sqlite3_stmt **statement = &recording->statements[id];
    if (!*statement) {
        SCOPED(drop_text) struct text sql = { 0 };
        for (int i = 0; i < count; i++)
            text_add(&sql, i ? ", (?, ?, ?, ?)" : "INSERT OR FAIL INTO raw_stacks VALUES(?, ?, ?, ?)");
        store_prepare(recording, statement, sql.bytes);
    }
    for (int i = 0; i < count; i++) {
        const struct unsaved_stack *stack = &recording->unsaved_stacks.items[first + (size_t)i];
        struct stack_link link = recording->stack_links.items[stack->id];
        size_t start = stack == recording->unsaved_stacks.items ? 0 : stack[-1].frames_end;
        int column = STACK_COLUMNS * i;
        /* Without an id SQLite appends, where with one it would search the tree. */
        if (stack->follows_last)
            sqlite3_bind_null(*statement, column + 1);
        else
            sqlite3_bind_int64(*statement, column + 1, stack->id);
        sqlite3_bind_int64(*statement, column + 2, link.base);
        sqlite3_bind_int64(*statement, column + 3, link.shared);
        sqlite3_bind_text(*statement, column + 4, recording->unsaved_frames.bytes + start,
                          (int)(stack->frames_end - start), SQLITE_STATIC);
    }
    store_run(recording, *statement);
}

void store_flush_stacks(struct recording *recording)
{
    ASSERT(recording->unsaved_stacks.count <= STACKS_PER_INSERT);
    if (recording->unsaved_stacks.count == STACKS_PER_INSERT)
        insert(recording, STATEMENT_ADD_STACKS, 0, STACKS_PER_INSERT);
    else
        for (size_t i = 0; i < recording->unsaved_stacks.count; i++)
            insert(recording, STATEMENT_ADD_STACK, i, 1);
    recording->unsaved_stacks.count = recording->unsaved_frames.length = 0;
}

/* Each stack may be based on the one before it. Skipping the bases that add no frame keeps a walk as short as
 * the stack is deep. */
static struct stack_link link_directly(const struct recording *recording, const struct stack_record *stack)
{
    const struct stack_link *links = recording->stack_links.items;
    uint32_t base = stack->shared && stack->base < recording->stack_links.count ? stack->base : 0;
    while (base && links[base].shared >= stack->shared)
        base = links[base].base;
    return (struct stack_link){ base, base ? stack->shared : 0 };
}

void recording_add_stack(struct recording *recording, const struct stack_record *stack)
{
    struct stack_link link = link_directly(recording, stack);
    ASSERT(!link.base || recording->stack_links.items[link.base].shared < link.shared);
    bool follows_last = !recording->file_size && stack->id == recording->stack_links.count;
    *VECTOR_REACH(&recording->stack_links, stack->id) = link;
    if (stack->id < KEPT_WHEN_ADDED)
        remember(recording, &(struct stack_record){ stack->id, link.base, link.shared, stack->frames,
                                                    stack->frame_count });
    pack_numbers(&recording->unsaved_frames, stack->frames, stack->frame_count);
    VECTOR_PUSH(&recording->unsaved_stacks,
                (struct unsaved_stack){ stack->id, follows_last, recording->unsaved_frames.length });
    if (recording->unsaved_stacks.count == STACKS_PER_INSERT)
        store_flush_stacks(recording);
}

struct stack_walk recording_walk(struct recording *recording, uint32_t stack)
{
    return (struct stack_walk){ .recording = recording, .part = find(recording, stack) };
}

uint32_t stack_walk_next_id(struct stack_walk *walk)
{
    const struct stored_stack *part = walk->part;
    if (part && walk->index == part->count) {
        const struct stored_stack *base = part->shared ? find(walk->recording, part->base) : NULL;
        bool fits = base && base->shared < part->shared && part->shared - base->shared <= base->count;
        if (part->shared && !fits)
            store_fail(walk->recording, "the recording is damaged (stack %u has a wrong base)", part->id);
        walk->index = fits ? base->count - (part->shared - base->shared) : 0;
        walk->part = fits ? base : NULL;
    }
    return walk->part ? walk->part->frames[walk->index++] : 0;
}

static struct stack_frame *load_frame(struct recording *recording, uint32_t id)
{
    struct stack_frame *innermost = arena_allocate(&recording->arena, sizeof *innermost);
    SCOPED(drop_cursor) struct record_cursor *frames = RECORDING_READ(recording, &innermost->frame, id);
    if (!id || !cursor_next(frames)) {
        store_fail(recording, "the recording is damaged (frame %u is missing)", id);
        return innermost;
    }
    innermost->module = recording_module(recording, innermost->frame.module)->path;

    struct location_record location;
    SCOPED(drop_cursor) struct record_cursor *locations = RECORDING_READ(recording, &location, id);
    for (struct stack_frame *last = NULL; cursor_next(locations);) {
        struct stack_frame *next = last ? arena_copy(&recording->arena, last, sizeof *last) : innermost;
        next->location = location;
        store_keep_texts(recording, TABLE_LOCATION, &next->location);
        if (last)
            last->inlined_into = next;
        last = next;
    }
    return innermost;
}

const struct stack_frame *recording_frame(struct recording *recording, uint32_t id)
{
    struct map *cache = &recording->tables[TABLE_FRAME].by_id;
    uint64_t cached = map_get(cache, id);
    if (cached > STALE)
        return (const void *)(uintptr_t)cached;
    struct stack_frame *frame = load_frame(recording, id);
    *map_slot(cache, id) = (uintptr_t)frame;
    return frame;
}

const struct stack_frame *stack_walk_next(struct stack_walk *walk)
{
    if (walk->last && walk->last->inlined_into)
        return walk->last = walk->last->inlined_into;
    uint32_t id = stack_walk_next_id(walk);
    return walk->last = id ? recording_frame(walk->recording, id) : NULL;
}
