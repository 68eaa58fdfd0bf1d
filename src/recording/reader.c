#include "recording/reader.h"

#include "base/assertion.h"
#include "base/scoped.h"
#include "base/sort.h"
#include "recording/file/load.h"
#include "recording/model.h"

/* It merges two streams that are in order of owner: the database's records, and the batches in memory. */
struct record_cursor {
    struct recording *recording;
    enum table_id table;
    uint32_t owner;
    const uint32_t *later_owners;
    size_t owners_left;
    void *record;
    bool skips_idle, has_started;
    bool (*passes)(void *context, enum table_id, const void *record);
    void *context;
    struct loader saved;
    VECTOR(struct batch) batches;
    size_t batch, position;
};

static int compare_owners(const void *left, const void *right)
{
    return compare_numbers(((const struct batch *)left)->owner, ((const struct batch *)right)->owner);
}

static void turn_to_owner(struct record_cursor *cursor, uint32_t owner)
{
    struct recording *recording = cursor->recording;
    cursor->owner = owner;
    cursor->has_started = false;
    cursor->batches.count = cursor->batch = cursor->position = 0;
    if (owner == EVERY_OWNER) {
        VECTOR_EACH (batch, &recording->shelves[cursor->table].batches)
            VECTOR_PUSH(&cursor->batches, *batch);
        VECTOR_SORT(&cursor->batches, compare_owners);
    } else if (model_batch(recording, cursor->table, owner)) {
        VECTOR_PUSH(&cursor->batches, *model_batch(recording, cursor->table, owner));
    }
}

struct record_cursor *recording_read(struct recording *recording, enum table_id table, void *record,
                                     uint32_t owner)
{
    struct record_cursor *cursor = xmalloc(sizeof *cursor);
    *cursor = (struct record_cursor){ .recording = recording, .table = table, .record = record };
    recording->open_cursors++;
    turn_to_owner(cursor, owner);
    return cursor;
}

struct record_cursor *recording_read_each(struct recording *recording, enum table_id table, void *record,
                                          const uint32_t *owners, size_t count)
{
    struct record_cursor *cursor = recording_read(recording, table, record, *owners);
    cursor->later_owners = owners + 1;
    cursor->owners_left = count - 1;
    return cursor;
}

void cursor_skip_idle_sites(struct record_cursor *cursor)
{
    cursor->skips_idle = true;
}

static bool read_next(struct record_cursor *cursor)
{
    if (!cursor->has_started && cursor->owner < cursor->recording->shelves[cursor->table].saved_end)
        cursor->saved = loader_start(cursor->recording, cursor->table, cursor->owner, cursor->skips_idle);
    cursor->has_started = true;
    size_t size = tables[cursor->table]->record_size;
    for (; cursor->batch < cursor->batches.count; cursor->batch++, cursor->position = 0) {
        const struct batch *batch = &cursor->batches.items[cursor->batch];
        while (loader_has_next(&cursor->saved) && cursor->saved.owner <= batch->owner) {
            if (cursor->saved.owner < batch->owner || !batch->is_whole)
                return loader_next(&cursor->saved, cursor->record);
            loader_skip_row(&cursor->saved);
        }
        while (cursor->position < batch->count) {
            const void *record = batch->records + cursor->position++ * size;
            if (!cursor->skips_idle || !site_is_idle(record))
                return memcpy(cursor->record, record, size);
        }
    }
    return loader_next(&cursor->saved, cursor->record);
}

void cursor_sift(struct record_cursor *cursor, bool (*passes)(void *, enum table_id, const void *),
                 void *context)
{
    cursor->passes = passes;
    cursor->context = context;
}

bool cursor_next(struct record_cursor *cursor)
{
    for (;; cursor->owners_left--) {
        while (read_next(cursor))
            if (!cursor->passes || cursor->passes(cursor->context, cursor->table, cursor->record))
                return true;
        if (!cursor->owners_left)
            return false;
        drop_loader(&cursor->saved);
        turn_to_owner(cursor, *cursor->later_owners++);
    }
}

void drop_cursor(struct record_cursor **cursor)
{
    struct record_cursor *closing = TAKE(*cursor);
    closing->recording->open_cursors--;
    drop_loader(&closing->saved);
    free(closing->batches.items);
    free(closing);
}

static const void *find(struct recording *recording, enum table_id table, uint32_t id)
{
    static const struct process_record unknown; /* The largest. */
    ASSERT(tables[table]->record_size <= sizeof unknown);
    const struct batch *batch = model_look_up(recording, table, id);
    return batch->count ? (const void *)batch->records : &unknown;
}

const struct run_record *recording_run(struct recording *recording)
{
    return find(recording, TABLE_RUN, 1);
}

const struct module_record *recording_module(struct recording *recording, uint32_t id)
{
    return find(recording, TABLE_MODULE, id);
}

const struct process_record *recording_process(struct recording *recording, uint32_t id)
{
    return find(recording, TABLE_PROCESS, id);
}

const struct thread_record *recording_thread(struct recording *recording, uint32_t id)
{
    return find(recording, TABLE_THREAD, id);
}

const struct scan_record *recording_scan(struct recording *recording, uint32_t id)
{
    return find(recording, TABLE_SCAN, id);
}

const struct type_record *recording_type(struct recording *recording, uint32_t id)
{
    return find(recording, TABLE_TYPE, id);
}

const struct phase_record *recording_phase(struct recording *recording, uint32_t id)
{
    static const struct phase_record start = { .name = "start" };
    return id ? find(recording, TABLE_PHASE, id) : &start;
}

const struct rank_record *recording_rank(struct recording *recording, uint32_t process)
{
    return find(recording, TABLE_RANK, process);
}
