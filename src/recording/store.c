#include "recording/store.h"

#include "base/scoped.h"
#include "recording/blank.h"

#include <time.h>

/* The largest block that SQLite allocates. */
enum { MAX_IMAGE_SIZE = 0x7fff0000 };

struct recording *store_new(void)
{
    /* Spares a lock around each of SQLite's allocations. It is refused, harmlessly, after the first use. */
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
    return xcalloc(1, sizeof(struct recording));
}

void store_connect(struct recording *recording, unsigned char *image, size_t size)
{
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
    if (!store_check(recording, sqlite3_open_v2(":memory:", &recording->database, flags, NULL))) {
        sqlite3_free(image);
        return;
    }
    /* Even an empty database is given as an image, which stays in one piece and is saved without a copy. */
    store_check(recording, sqlite3_deserialize(
                               recording->database, "main", image, (sqlite3_int64)size, (sqlite3_int64)size,
                               SQLITE_DESERIALIZE_FREEONCLOSE | SQLITE_DESERIALIZE_RESIZEABLE));
    if (!recording->failure)
        sqlite3_file_control(recording->database, "main", SQLITE_FCNTL_SIZE_LIMIT,
                             &(sqlite3_int64){ MAX_IMAGE_SIZE });
}

static void start_blank(struct recording *recording)
{
    unsigned char *image = sqlite3_malloc64(blank_database_size);
    store_connect(recording, image ? memcpy(image, blank_database, blank_database_size) : NULL,
                  image ? blank_database_size : 0);
    store_execute(recording, "PRAGMA journal_mode = OFF; BEGIN");
    if (!image) {
        SCOPED(drop_memory) char *sql = schema_sql();
        store_execute(recording, sql);
    }
}

sqlite3 *store_database(struct recording *recording)
{
    if (recording->database || recording->failure)
        return recording->database;
    start_blank(recording);
    struct run_record run = {
        .id = 1, .command = recording->command, .version = MEMLOUPE_VERSION, .date = (uint64_t)time(NULL)
    };
    recording_add(recording, TABLE_RUN, &run);
    return recording->database;
}

void store_fail(struct recording *recording, const char *format, ...)
{
    if (!recording->failure)
        recording->failure = FORMAT_ARGUMENTS(format);
}

bool store_check(struct recording *recording, int status)
{
    if (status == SQLITE_OK || status == SQLITE_ROW || status == SQLITE_DONE)
        return true;
    if (status == SQLITE_NOMEM)
        store_fail(recording, "out of memory");
    else if (status == SQLITE_FULL)
        store_fail(recording, "the recording outgrew its limit of 2 GiB");
    else
        store_fail(recording, "the recording is damaged (%s)", sqlite3_errmsg(recording->database));
    return false;
}

void store_execute(struct recording *recording, const char *sql)
{
    sqlite3 *database = store_database(recording);
    if (!recording->failure)
        store_check(recording, sqlite3_exec(database, sql, NULL, NULL, NULL));
}

sqlite3_stmt *store_prepare(struct recording *recording, sqlite3_stmt **slot, const char *sql)
{
    sqlite3 *database = store_database(recording);
    if (!*slot && database)
        store_check(recording, sqlite3_prepare_v2(database, sql, -1, slot, NULL));
    return *slot;
}

void store_run(struct recording *recording, sqlite3_stmt *statement)
{
    if (!recording->failure)
        store_check(recording, sqlite3_step(statement));
    sqlite3_reset(statement);
}

struct error *recording_error(struct recording *recording)
{
    return recording->failure ? error_new("%s", recording->failure) : NULL;
}

bool recording_failed(const struct recording *recording)
{
    return recording->failure;
}

void recording_close(struct recording *recording)
{
    if (!recording)
        return;
    for (size_t i = 0; i < STATEMENT_COUNT; i++)
        sqlite3_finalize(recording->statements[i]);
    for (struct table_state *table = recording->tables; table < recording->tables + TABLE_COUNT; table++) {
        sqlite3_finalize(table->insert);
        sqlite3_finalize(table->idle_select);
        drop_text(&table->batch);
        map_clear(&table->by_id);
    }
    sqlite3_close(recording->database);
    free(recording->stacks.items);
    arena_clear(&recording->arena);
    free(recording->stack_links.items);
    free(recording->unsaved_stacks.items);
    drop_text(&recording->unsaved_frames);
    free(recording->command);
    free(recording->failure);
    free(recording);
}

void drop_recording(struct recording **recording)
{
    recording_close(TAKE(*recording));
}
