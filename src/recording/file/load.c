#include "recording/file/load.h"

#include "base/scoped.h"
#include "recording/file/packing.h"

void load_check(struct recording *recording)
{
    struct error *error = database_take_error(recording->database);
    if (error)
        model_fail(recording, "%s", error_message(error));
    error_free(error);
}

struct loader loader_start(struct recording *recording, enum table_id id, uint32_t owner, bool skips_idle)
{
    const struct table *table = tables[id];
    sqlite3_stmt *select =
        table->key ? database_borrow(recording->database,
                                     "SELECT * FROM raw_%s WHERE %s BETWEEN ? AND ? ORDER BY %s", table->name,
                                     table->fields->name, table->key)
                   : database_borrow(recording->database,
                                     "SELECT owner, records, thread, stack FROM raw_batches"
                                     " WHERE kind = '%s' AND owner BETWEEN ? AND ?%s ORDER BY owner, rowid",
                                     table->name, skips_idle ? " AND NOT idle" : "");
    load_check(recording);
    sqlite3_bind_int64(select, 1, owner);
    sqlite3_bind_int64(select, 2, owner == EVERY_OWNER ? UINT32_MAX : owner);
    return (struct loader){ .recording = recording, .table = table, .select = select };
}

static void finish(struct loader *loader)
{
    if (loader->select)
        database_give_back(loader->recording->database, TAKE(loader->select));
    loader->has_row = false;
}

bool loader_has_next(struct loader *loader)
{
    if (loader->has_row || !loader->select)
        return loader->has_row;
    if (!database_step(loader->recording->database, loader->select)) {
        load_check(loader->recording);
        finish(loader);
        return false;
    }
    loader->owner = (uint32_t)sqlite3_column_int64(loader->select, 0);
    loader->next = NULL;
    return loader->has_row = true;
}

void loader_skip_row(struct loader *loader)
{
    loader->has_row = false;
}

static bool read_columns(struct loader *loader, void *record)
{
    const struct field *fields = loader->table->fields;
    loader->has_row = false;
    for (int i = 0; fields[i].name; i++) {
        const struct field *field = &fields[i];
        if (field->type == FIELD_TEXT) {
            FIELD_IN(record, field, const char *) = (const char *)sqlite3_column_text(loader->select, i);
        } else if (field->type == FIELD_ARGUMENTS) {
            /* As text, the blob gains a NUL at its end even if it is damaged. */
            struct field_bytes arguments = { .bytes = (const char *)sqlite3_column_text(loader->select, i) };
            arguments.size = (size_t)sqlite3_column_bytes(loader->select, i);
            memcpy(&FIELD_IN(record, field, char), &arguments, sizeof arguments);
        } else if (field->type != FIELD_COMMAND &&
                   !field_set_number(field, record, sqlite3_column_int64(loader->select, i))) {
            return false;
        }
    }
    return true;
}

static bool read_packed(struct loader *loader, void *record)
{
    if (!loader->next) {
        const char *records = (const char *)sqlite3_column_text(loader->select, 1);
        loader->packed.length = 0;
        text_add(&loader->packed, records ? records : "");
        loader->next = loader->packed.bytes;
        loader->thread = (uint32_t)sqlite3_column_int64(loader->select, 2);
        loader->stack = loader->table == &site_table ? (uint32_t)sqlite3_column_int64(loader->select, 3) : 0;
    }
    FIELD_IN(record, loader->table->fields, uint32_t) = loader->owner;
    char before = *loader->next++;
    if ((before != '[' && before != ',') ||
        !(loader->stack ? unpack_series_site(&loader->next, loader->thread, &loader->stack, record)
                        : unpack_record(&loader->next, loader->table->fields + 1, record)))
        return false;
    loader->has_row = *loader->next != ']';
    return true;
}

bool loader_next(struct loader *loader, void *record)
{
    if (!loader_has_next(loader))
        return false;
    memset(record, 0, loader->table->record_size);
    if (loader->table->key ? read_columns(loader, record) : read_packed(loader, record))
        return true;
    model_fail(loader->recording, "the recording is damaged (a malformed record in %s)", loader->table->name);
    finish(loader);
    return false;
}

void drop_loader(struct loader *loader)
{
    finish(loader);
    drop_text(&loader->packed);
}

void load_stack_nodes(struct recording *recording, uint32_t id)
{
    enum { NEIGHBOURS = 64 };
    struct stack_tree *tree = &recording->stacks;
    if (id >= tree->nodes.count || !recording->file_size)
        return;
    sqlite3_stmt *select =
        database_borrow(recording->database,
                        "SELECT id, back, shared, tip FROM raw_stacks WHERE id BETWEEN ?1 AND ?1 + ?2 - 1");
    sqlite3_bind_int64(select, 1, id - id % NEIGHBOURS);
    sqlite3_bind_int64(select, 2, NEIGHBOURS);
    while (database_step(recording->database, select)) {
        uint32_t found = (uint32_t)sqlite3_column_int64(select, 0);
        if (found < tree->nodes.count)
            tree->nodes.items[found] = (struct stack_node){ found - (uint32_t)sqlite3_column_int64(select, 1),
                                                            (uint32_t)sqlite3_column_int64(select, 2),
                                                            (uint32_t)sqlite3_column_int64(select, 3) };
    }
    database_give_back(recording->database, select);
    load_check(recording);
}

void load_stack_tip(struct recording *recording, uint32_t id)
{
    if (id >= recording->stacks.tips.count || !recording->file_size)
        return;
    sqlite3_stmt *select = database_borrow(recording->database, "SELECT frames FROM raw_tips WHERE id = ?");
    sqlite3_bind_int64(select, 1, id);
    char *next = database_step(recording->database, select) ? (char *)sqlite3_column_text(select, 0) : NULL;
    SCOPED(drop_vector) VECTOR(uint32_t) frames = { 0 };
    int64_t frame;
    while (next && *next && *next != ']' && (next++, unpack_number(&next, &frame)))
        VECTOR_PUSH(&frames, (uint32_t)frame);
    if (next && *next == ']')
        recording->stacks.tips.items[id] = (struct stack_tip){
            arena_copy(&recording->lasting, frames.items, frames.count * sizeof *frames.items), frames.count
        };
    database_give_back(recording->database, select);
    load_check(recording);
}
