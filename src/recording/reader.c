#include "recording/reader.h"

#include "base/scoped.h"
#include "recording/packing.h"
#include "recording/store.h"

struct record_cursor {
    struct recording *recording;
    enum table_id table;
    void *record;
    sqlite3_stmt *select;
    bool finished;
    struct text batch; /* A copy, since unpacking writes to it. */
    char *next;        /* In `batch`: the bracket or comma before the next record. */
    uint32_t batch_owner;
};

static sqlite3_stmt *take_select(struct recording *recording, enum table_id id)
{
    sqlite3_stmt *select = TAKE(recording->tables[id].idle_select);
    if (select)
        return select;
    const struct table *table = tables[id];
    SCOPED(drop_memory) char *sql = NULL;
    if (table->key)
        sql = xasprintf("SELECT * FROM raw_%s WHERE %s BETWEEN ? AND ? ORDER BY %s", table->name,
                        table->fields->name, table->key);
    else
        sql = xasprintf("SELECT owner, records FROM raw_batches WHERE kind = '%s' AND owner BETWEEN ? AND ?"
                        " AND (?3 IS NULL OR NOT idle) ORDER BY owner, rowid",
                        table->name);
    return store_prepare(recording, &select, sql);
}

struct record_cursor *recording_read(struct recording *recording, enum table_id table, void *record,
                                     uint32_t owner)
{
    struct record_cursor *cursor = xmalloc(sizeof *cursor);
    *cursor = (struct record_cursor){ .recording = recording, .table = table, .record = record };
    store_flush_batch(recording, table);
    /* Most runs have no record of several types, and then no statement is worth compiling. */
    if (recording->command && table != TABLE_RUN && !recording->tables[table].written) {
        cursor->finished = true;
        return cursor;
    }
    cursor->select = take_select(recording, table);
    cursor->finished = !cursor->select;
    if (cursor->select)
        sqlite3_clear_bindings(cursor->select);
    sqlite3_bind_int64(cursor->select, 1, owner);
    sqlite3_bind_int64(cursor->select, 2, owner == EVERY_OWNER ? UINT32_MAX : owner);
    return cursor;
}

void cursor_skip_idle_sites(struct record_cursor *cursor)
{
    sqlite3_bind_int(cursor->select, 3, true);
}

static bool step(struct record_cursor *cursor)
{
    int status = sqlite3_step(cursor->select);
    store_check(cursor->recording, status);
    cursor->finished = status != SQLITE_ROW;
    return !cursor->finished;
}

static bool read_columns(const struct record_cursor *cursor)
{
    const struct field *fields = tables[cursor->table]->fields;
    for (int i = 0; fields[i].name; i++) {
        const struct field *field = &fields[i];
        if (field->type == FIELD_TEXT) {
            FIELD_IN(cursor->record, field, const char *) =
                (const char *)sqlite3_column_text(cursor->select, i);
        } else if (field->type == FIELD_ARGUMENTS) {
            /* As text, the blob gains a NUL at its end even if it is damaged. */
            struct field_bytes arguments = { .bytes = (const char *)sqlite3_column_text(cursor->select, i) };
            arguments.size = (size_t)sqlite3_column_bytes(cursor->select, i);
            memcpy(&FIELD_IN(cursor->record, field, char), &arguments, sizeof arguments);
        } else if (field->type != FIELD_COMMAND &&
                   !field_set_number(field, cursor->record, sqlite3_column_int64(cursor->select, i))) {
            return false;
        }
    }
    return true;
}

static bool reach_packed_record(struct record_cursor *cursor)
{
    if (cursor->next && *cursor->next != ']')
        return true;
    if (!step(cursor))
        return false;
    const char *records = (const char *)sqlite3_column_text(cursor->select, 1);
    cursor->batch.length = 0;
    text_add(&cursor->batch, records ? records : "");
    cursor->next = cursor->batch.bytes;
    cursor->batch_owner = (uint32_t)sqlite3_column_int64(cursor->select, 0);
    return true;
}

static bool read_packed(struct record_cursor *cursor)
{
    const struct table *table = tables[cursor->table];
    FIELD_IN(cursor->record, table->fields, uint32_t) = cursor->batch_owner;
    char before = *cursor->next++;
    return (before == '[' || before == ',') && unpack_record(&cursor->next, table, cursor->record);
}

static bool read_next(struct record_cursor *cursor)
{
    const struct table *table = tables[cursor->table];
    bool packed = !table->key;
    if (cursor->finished || !(packed ? reach_packed_record(cursor) : step(cursor)))
        return false;
    memset(cursor->record, 0, table->record_size);
    if (packed ? read_packed(cursor) : read_columns(cursor))
        return true;
    store_fail(cursor->recording, "the recording is damaged (a malformed record in %s)", table->name);
    cursor->finished = true;
    return false;
}

bool cursor_next(struct record_cursor *cursor)
{
    const struct sieve *sieve = &cursor->recording->sieve;
    while (read_next(cursor))
        if (!sieve->passes || sieve->passes(sieve->context, cursor->table, cursor->record))
            return true;
    return false;
}

struct sieve recording_set_sieve(struct recording *recording, struct sieve sieve)
{
    struct sieve previous = recording->sieve;
    recording->sieve = sieve;
    return previous;
}

void drop_cursor(struct record_cursor **cursor)
{
    struct record_cursor *closing = TAKE(*cursor);
    sqlite3_stmt **idle = &closing->recording->tables[closing->table].idle_select;
    sqlite3_reset(closing->select);
    if (*idle)
        sqlite3_finalize(closing->select);
    else
        *idle = closing->select;
    drop_text(&closing->batch);
    free(closing);
}

void store_keep_texts(struct recording *recording, enum table_id table, void *record)
{
    for (const struct field *field = tables[table]->fields; field->name; field++) {
        if (field->type != FIELD_TEXT && field->type != FIELD_ARGUMENTS)
            continue;
        const char **text = &FIELD_IN(record, field, const char *);
        if (field->type == FIELD_TEXT)
            *text = arena_text(&recording->arena, *text);
        else if (*text)
            *text = arena_copy(&recording->arena, *text, *(size_t *)(text + 1));
    }
}

static const void *store_find(struct recording *recording, enum table_id table, uint32_t id)
{
    struct map *cache = &recording->tables[table].by_id;
    uint64_t cached = map_get(cache, id);
    if (cached > STALE)
        return (const void *)(uintptr_t)cached;
    void *record = arena_allocate(&recording->arena, tables[table]->record_size);
    if (id) {
        SCOPED(drop_cursor) struct record_cursor *cursor = recording_read(recording, table, record, id);
        if (cursor_next(cursor))
            store_keep_texts(recording, table, record);
        else
            memset(record, 0, tables[table]->record_size);
    }
    *map_slot(cache, id) = (uintptr_t)record;
    return record;
}

const struct run_record *recording_run(struct recording *recording)
{
    return store_find(recording, TABLE_RUN, 1);
}

const struct module_record *recording_module(struct recording *recording, uint32_t id)
{
    return store_find(recording, TABLE_MODULE, id);
}

const struct process_record *recording_process(struct recording *recording, uint32_t id)
{
    return store_find(recording, TABLE_PROCESS, id);
}

const struct thread_record *recording_thread(struct recording *recording, uint32_t id)
{
    return store_find(recording, TABLE_THREAD, id);
}

const struct scan_record *recording_scan(struct recording *recording, uint32_t id)
{
    return store_find(recording, TABLE_SCAN, id);
}

const struct type_record *recording_type(struct recording *recording, uint32_t id)
{
    return store_find(recording, TABLE_TYPE, id);
}

const struct phase_record *recording_phase(struct recording *recording, uint32_t id)
{
    static const struct phase_record start = { .name = "start" };
    return id ? store_find(recording, TABLE_PHASE, id) : &start;
}

const struct rank_record *recording_rank(struct recording *recording, uint32_t process)
{
    return store_find(recording, TABLE_RANK, process);
}
