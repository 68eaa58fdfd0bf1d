#include "recording/file/save.h"

#include "base/files.h"
#include "base/scoped.h"
#include "recording/file/blank.h"
#include "recording/file/database.h"
#include "recording/file/packing.h"
#include "recording/file/schema.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

enum {
    ROW_SIZE = 32 << 10,
    STACKS_PER_INSERT = 64,
    WORTH_PUTTING_AWAY = 1 << 20,
    /* They are saved while the program runs, so that few are left for when the user waits. */
    STACKS_WORTH_SAVING = 8192,
    /* While the disk is full, this much may gather in memory, in the hope that room is made. */
    MOST_GATHERED = 256 << 20,
};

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

static void insert_as_rows(struct database *database, sqlite3_stmt *insert, const struct table *table,
                           const struct batch *batch)
{
    for (size_t i = 0; i < batch->count; i++) {
        for (int column = 0; table->fields[column].name; column++)
            bind_field(insert, column + 1, &table->fields[column], batch->records + i * table->record_size);
        database_run(database, insert);
    }
}

static void insert_packed(struct database *database, sqlite3_stmt *insert, const struct table *table,
                          const struct batch *batch)
{
    SCOPED(drop_text) struct text list = { 0 };
    for (size_t done = 0; done < batch->count; list.length = 0) {
        const void *first = batch->records + done * table->record_size;
        const struct site_record *site = table == &site_table ? first : NULL;
        size_t in_series = site ? pack_series(&list, site, batch->count - done, ROW_SIZE) : 0;
        done += in_series ? in_series : pack_records(&list, table, first, batch->count - done, ROW_SIZE);
        sqlite3_clear_bindings(insert);
        sqlite3_bind_text(insert, 1, table->name, -1, SQLITE_STATIC);
        sqlite3_bind_int64(insert, 2, batch->owner);
        sqlite3_bind_int(insert, 3, site && site_is_idle(site));
        sqlite3_bind_text(insert, 4, list.bytes, (int)list.length, SQLITE_STATIC);
        if (in_series) {
            sqlite3_bind_int64(insert, 5, site->thread);
            sqlite3_bind_int64(insert, 6, site->stack);
        }
        database_run(database, insert);
    }
}

static void delete_saved(struct database *database, const struct table *table, uint32_t owner)
{
    sqlite3_stmt *delete =
        table->key
            ? database_borrow(database, "DELETE FROM raw_%s WHERE %s = ?", table->name, table->fields->name)
            : database_borrow(database, "DELETE FROM raw_batches WHERE kind = '%s' AND owner = ?",
                              table->name);
    sqlite3_bind_int64(delete, 1, owner);
    database_run(database, delete);
    database_give_back(database, delete);
}

static sqlite3_stmt *borrow_insert(struct database *database, const struct table *table)
{
    if (!table->key)
        return database_borrow(database, "INSERT INTO raw_batches VALUES(?, ?, ?, ?, ?, ?)");
    SCOPED(drop_text) struct text values = { 0 };
    for (size_t i = 0; i < table->field_count; i++)
        text_add(&values, i ? ", ?" : "?");
    return database_borrow(database, "INSERT INTO raw_%s VALUES(%s)", table->name, values.bytes);
}

static void save_batches(const struct recording *recording, struct database *database, enum table_id id,
                         const struct batch *batches, size_t count)
{
    const struct table *table = tables[id];
    sqlite3_stmt *insert = NULL;
    for (size_t i = 0; i < count; i++) {
        const struct batch *batch = &batches[i];
        if (!batch->is_unsaved)
            continue;
        if (batch->is_whole && batch->owner < recording->shelves[id].saved_end)
            delete_saved(database, table, batch->owner);
        insert = insert ? insert : borrow_insert(database, table);
        if (database->status)
            break;
        (table->key ? insert_as_rows : insert_packed)(database, insert, table, batch);
    }
    database_give_back(database, insert);
}

/* Returns the first that is left, since fewer than `at_once` remain. */
static size_t save_nodes(struct database *database, const struct stack_tree *tree, size_t id, int at_once)
{
    if (id + (size_t)at_once > tree->nodes.count)
        return id;
    SCOPED(drop_text) struct text values = { 0 };
    for (int i = 0; i < at_once; i++)
        text_add(&values, i ? ", (?, ?, ?)" : "(?, ?, ?)");
    /* Given no id, SQLite appends the next, where with one it would search its tree. */
    sqlite3_stmt *insert =
        database_borrow(database, "INSERT OR FAIL INTO raw_stacks(back, shared, tip) VALUES%s", values.bytes);
    while (id + (size_t)at_once <= tree->nodes.count) {
        for (int column = 1; column <= 3 * at_once; id++) {
            const struct stack_node *node = &tree->nodes.items[id];
            sqlite3_bind_int64(insert, column++, node->base ? (int64_t)id - node->base : 0);
            sqlite3_bind_int64(insert, column++, node->shared);
            sqlite3_bind_int64(insert, column++, node->tip);
        }
        database_run(database, insert);
    }
    database_give_back(database, insert);
    return id;
}

static void save_stacks(struct database *database, const struct stack_tree *tree)
{
    size_t first = tree->saved_nodes ? tree->saved_nodes : 1;
    save_nodes(database, tree, save_nodes(database, tree, first, STACKS_PER_INSERT), 1);
    sqlite3_stmt *insert = database_borrow(database, "INSERT INTO raw_tips(frames) VALUES(?)");
    SCOPED(drop_text) struct text list = { 0 };
    for (size_t id = tree->saved_tips ? tree->saved_tips : 1; id < tree->tips.count; id++, list.length = 0) {
        pack_numbers(&list, tree->tips.items[id].frames, tree->tips.items[id].count);
        sqlite3_bind_text(insert, 1, list.bytes, (int)list.length, SQLITE_STATIC);
        database_run(database, insert);
    }
    database_give_back(database, insert);
}

static struct error *commit(struct database *database)
{
    database_execute(database, "COMMIT");
    struct error *error = database_take_error(database);
    if (error)
        sqlite3_exec(database->connection, "ROLLBACK", NULL, NULL, NULL);
    return error;
}

static struct error *save_all(const struct recording *recording, struct database *database)
{
    database_execute(database, "BEGIN");
    for (enum table_id table = 0; table < TABLE_COUNT; table++)
        save_batches(recording, database, table, recording->shelves[table].batches.items,
                     recording->shelves[table].batches.count);
    save_stacks(database, &recording->stacks);
    return commit(database);
}

/* Fills an empty file with what has been saved so far. Takes over the descriptor, which may be -1. NULL, with
 * errno set, on failure. */
static struct database *start_database(const struct recording *recording, int descriptor)
{
    int number = descriptor < 0        ? errno
                 : recording->database ? file_copy(recording->database->descriptor, descriptor)
                                       : file_write_fully(descriptor, blank_database, blank_database_size);
    if (number) {
        close_descriptor(&descriptor);
        errno = number;
        return NULL;
    }
    struct database *database = database_open(descriptor);
    /* A save that finds the disk full is undone from this journal. SQLite does that only if the write fails
     * in the commit, and not when it makes room in its cache. */
    database_execute(database, "PRAGMA journal_mode = MEMORY; PRAGMA cache_spill = OFF");
    if (!recording->database && !blank_database_size) {
        SCOPED(drop_memory) char *sql = schema_sql();
        database_execute(database, sql);
    }
    return database;
}

static int duplicate(int descriptor)
{
    return fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
}

/* Takes over the descriptor. */
static struct error *move_to(struct recording *recording, int descriptor)
{
    struct database *moved = start_database(recording, descriptor);
    if (!moved)
        return file_error(errno);
    database_close(recording->database);
    recording->database = moved;
    recording->is_held = recording->scratch_is_complete = false;
    return NULL;
}

struct error *recording_move_to(struct recording *recording, int descriptor)
{
    return move_to(recording, duplicate(descriptor));
}

static bool is_same_file(const struct stat *status, int descriptor)
{
    struct stat other;
    return fstat(descriptor, &other) == 0 && other.st_dev == status->st_dev && other.st_ino == status->st_ino;
}

struct error *recording_write(struct recording *recording, int descriptor)
{
    struct stat status;
    if (recording->failure || fstat(descriptor, &status) != 0)
        return recording->failure ? recording_error(recording) : file_error(errno);
    if (recording->database && is_same_file(&status, recording->database->descriptor))
        return save_all(recording, recording->database);
    /* SQLite must be able to seek, and to read back. */
    bool is_direct = S_ISREG(status.st_mode) && (fcntl(descriptor, F_GETFL) & O_ACCMODE) == O_RDWR;
    struct database *copy =
        start_database(recording, is_direct ? duplicate(descriptor) : file_open_scratch(NULL));
    if (!copy)
        return file_error(errno);
    /* A copy that fails is thrown away. */
    database_execute(copy, "PRAGMA cache_spill = ON");
    struct error *error = save_all(recording, copy);
    int number = error || is_direct ? 0 : file_copy(copy->descriptor, descriptor);
    database_close(copy);
    return number ? file_error(number) : error;
}

void recording_hold(struct recording *recording, bool is_held)
{
    recording->is_held = is_held;
}

static bool note_outcome(struct recording *recording, struct error *error)
{
    /* The second failure is the undoing's, on a file system that needs room even to overwrite. */
    bool is_spoiled = error && recording->database && database_take_failed_writes(recording->database) > 1;
    if (is_spoiled || (error && recording->passing_size > MOST_GATHERED))
        model_fail(recording, "%s", error_message(error));
    recording->size_when_full = error ? recording->passing_size + 1 : 0;
    error_free(error);
    return !error;
}

static bool may_use_scratch(struct recording *recording)
{
    bool was_full = recording->size_when_full &&
                    recording->passing_size < recording->size_when_full + recording->size_when_full / 2;
    if (recording->file_size || recording->is_held || recording->open_cursors || recording->failure ||
        was_full)
        return false;
    if (!recording->database || recording->scratch_is_complete)
        note_outcome(recording, move_to(recording, file_open_scratch(recording->scratch_folder)));
    return recording->database && !recording->scratch_is_complete;
}

void recording_start_scratch_beside(struct recording *recording, const char *path)
{
    free(recording->scratch_folder);
    recording->scratch_folder = file_folder(path);
    may_use_scratch(recording);
}

static void note_saved(struct shelf *shelf, uint32_t owner)
{
    shelf->saved_end = owner < shelf->saved_end ? shelf->saved_end : (uint64_t)owner + 1;
}

void save_large_batch(struct recording *recording, enum table_id table, struct batch *batch)
{
    if (!may_use_scratch(recording))
        return;
    database_execute(recording->database, "BEGIN");
    save_batches(recording, recording->database, table, batch, 1);
    if (!note_outcome(recording, commit(recording->database)))
        return;
    note_saved(&recording->shelves[table], batch->owner);
    batch->count = 0;
    batch->is_whole = false;
}

static bool save_all_to_scratch(struct recording *recording)
{
    if (!may_use_scratch(recording) || !note_outcome(recording, save_all(recording, recording->database)))
        return false;
    for (enum table_id table = 0; table < TABLE_COUNT; table++)
        VECTOR_EACH (batch, &recording->shelves[table].batches)
            note_saved(&recording->shelves[table], batch->owner);
    model_forget_saved(recording);
    return true;
}

void recording_put_away(struct recording *recording)
{
    bool is_worth_it = recording->passing_size >= WORTH_PUTTING_AWAY ||
                       recording->stacks.nodes.count - recording->stacks.saved_nodes >= STACKS_WORTH_SAVING;
    if (is_worth_it && save_all_to_scratch(recording))
        arena_clear(&recording->passing);
}

int recording_complete_scratch(struct recording *recording)
{
    if (!recording->database || !save_all_to_scratch(recording))
        return -1;
    recording->scratch_is_complete = true;
    return recording->database->descriptor;
}
