#include "recording/writer.h"

#include "base/assertion.h"
#include "base/files.h"
#include "base/scoped.h"
#include "recording/packing.h"
#include "recording/store.h"

#include <errno.h>

enum { BATCH_SIZE = 32 * 1024 };

struct error *recording_create(char *const *command, struct recording **out)
{
    struct text line = { 0 };
    for (char *const *word = command; *word; word++) {
        text_add(&line, word == command ? "" : " ");
        text_add_shell_word(&line, *word);
    }
    *out = store_new();
    (*out)->command = text_take(&line);
    return NULL;
}

void store_flush_batch(struct recording *recording, enum table_id table)
{
    struct table_state *state = &recording->tables[table];
    if (!state->batch.length)
        return;
    text_add(&state->batch, "]");
    sqlite3_stmt *insert = store_prepare(recording, &recording->statements[STATEMENT_ADD_BATCH],
                                         "INSERT INTO raw_batches VALUES(?, ?, ?, ?)");
    sqlite3_bind_text(insert, 1, tables[table]->name, -1, SQLITE_STATIC);
    sqlite3_bind_int64(insert, 2, state->batch_owner);
    sqlite3_bind_int(insert, 3, state->batch_is_idle);
    sqlite3_bind_text(insert, 4, state->batch.bytes, (int)state->batch.length, SQLITE_STATIC);
    store_run(recording, insert);
    state->batch.length = 0;
}

static void add_to_batch(struct recording *recording, enum table_id table, uint32_t owner, const void *record)
{
    struct table_state *state = &recording->tables[table];
    const struct site_record *site = table == TABLE_SITE ? record : NULL;
    bool is_idle = site && !site->peak && !site->live && !site->live_blocks;
    if (owner != state->batch_owner || is_idle != state->batch_is_idle || state->batch.length >= BATCH_SIZE)
        store_flush_batch(recording, table);
    state->batch_is_idle = is_idle;
    state->batch_owner = owner;
    if (!is_idle || !pack_plain_site(&state->batch, site))
        pack_record(&state->batch, tables[table], record);
}

static void bind_field(sqlite3_stmt *insert, int column, const struct field *field, const void *record)
{
    if (field->type == FIELD_TEXT) {
        sqlite3_bind_text(insert, column, FIELD_IN(record, field, const char *const), -1, SQLITE_STATIC);
    } else if (field->type == FIELD_ARGUMENTS || field->type == FIELD_COMMAND) {
        struct field_bytes arguments;
        memcpy(&arguments, &FIELD_IN(record, field, const char), sizeof arguments);
        struct text command = { 0 };
        if (field->type == FIELD_COMMAND) {
            text_add_command(&command, arguments.bytes, arguments.size);
            sqlite3_bind_text(insert, column, command.bytes, -1, free);
        } else {
            sqlite3_bind_blob64(insert, column, arguments.bytes, arguments.size, SQLITE_STATIC);
        }
    } else {
        sqlite3_bind_int64(insert, column, field_get_number(field, record));
    }
}

/* Whoever holds the earlier record keeps a valid one; the next lookup reads the new one. */
static void forget_cached(struct recording *recording, enum table_id table, uint32_t id)
{
    struct map *cache = &recording->tables[table].by_id;
    if (map_get(cache, id))
        *map_slot(cache, id) = STALE;
}

void recording_add(struct recording *recording, enum table_id table, const void *record)
{
    const struct field *fields = tables[table]->fields;
    ASSERT(fields->type == FIELD_ID);
    uint32_t owner = FIELD_IN(record, fields, const uint32_t);
    recording->tables[table].written = true;
    if (!tables[table]->key) {
        add_to_batch(recording, table, owner, record);
        return;
    }
    sqlite3_stmt **insert = &recording->tables[table].insert;
    if (!*insert) {
        SCOPED(drop_text) struct text sql = { 0 };
        text_format(&sql, "INSERT OR REPLACE INTO raw_%s VALUES(?", tables[table]->name);
        for (const struct field *field = fields + 1; field->name; field++)
            text_add(&sql, ", ?");
        text_add(&sql, ")");
        store_prepare(recording, insert, sql.bytes);
    }
    for (int i = 0; fields[i].name; i++)
        bind_field(*insert, i + 1, &fields[i], record);
    store_run(recording, *insert);
    forget_cached(recording, table == TABLE_LOCATION ? TABLE_FRAME : table, owner);
}

void recording_forget_locations(struct recording *recording, uint32_t frame)
{
    sqlite3_stmt *forget = store_prepare(recording, &recording->statements[STATEMENT_FORGET_LOCATIONS],
                                         "DELETE FROM raw_locations WHERE frame = ?");
    sqlite3_bind_int64(forget, 1, frame);
    store_run(recording, forget);
    forget_cached(recording, TABLE_FRAME, frame);
}

void recording_forget_figures(struct recording *recording, uint32_t process)
{
    static const enum table_id figures[] = { TABLE_SITE,        TABLE_SAMPLE,      TABLE_SAMPLE_SITE,
                                             TABLE_SAMPLE_LINE, TABLE_BAD_CALL,    TABLE_NOTICE,
                                             TABLE_GPU_CONTEXT, TABLE_GPU_CALL,    TABLE_GPU_DURATION,
                                             TABLE_HEAT,        TABLE_HEAT_OBJECT, TABLE_HEAT_SAMPLE };
    sqlite3_stmt *forget = store_prepare(recording, &recording->statements[STATEMENT_FORGET_BATCHES],
                                         "DELETE FROM raw_batches WHERE kind = ? AND owner = ?");
    for (size_t i = 0; i < COUNT_OF(figures); i++) {
        store_flush_batch(recording, figures[i]);
        sqlite3_bind_text(forget, 1, tables[figures[i]]->name, -1, SQLITE_STATIC);
        sqlite3_bind_int64(forget, 2, process);
        store_run(recording, forget);
    }
}

struct error *recording_write(struct recording *recording, int descriptor)
{
    for (enum table_id table = 0; table < TABLE_COUNT; table++)
        store_flush_batch(recording, table);
    store_flush_stacks(recording);
    store_execute(recording, "COMMIT");
    if (recording->failure)
        return recording_error(recording);

    sqlite3_int64 size;
    unsigned char *image = sqlite3_serialize(recording->database, "main", &size, SQLITE_SERIALIZE_NOCOPY);
    int number = image ? file_write_fully(descriptor, image, (size_t)size) : ENOMEM;
    store_execute(recording, "BEGIN");
    return number ? file_error(number) : NULL;
}
