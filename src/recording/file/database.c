#include "recording/file/database.h"

#include "base/files.h"
#include "base/memory.h"
#include "base/scoped.h"
#include "base/text.h"
#include "recording/file/descriptor_vfs.h"

struct database *database_open(int descriptor)
{
    /* Spares a lock around each of SQLite's allocations. It is refused, harmlessly, after the first use. */
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
    struct database *database = xcalloc(1, sizeof *database);
    database->descriptor = descriptor;
    SCOPED(drop_memory) char *name = xasprintf("%d", descriptor);
    database_check(database, sqlite3_open_v2(name, &database->connection,
                                             SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, descriptor_vfs()));
    return database;
}

void database_close(struct database *database)
{
    if (!database)
        return;
    for (sqlite3_stmt *statement; (statement = sqlite3_next_stmt(database->connection, NULL));)
        sqlite3_finalize(statement);
    sqlite3_close(database->connection);
    close(database->descriptor);
    map_clear(&database->statements);
    free(database->message);
    free(database);
}

bool database_check(struct database *database, int status)
{
    if (status == SQLITE_OK || status == SQLITE_ROW || status == SQLITE_DONE)
        return true;
    if (!database->status) {
        database->status = status;
        database->message = xstrdup(sqlite3_errmsg(database->connection));
    }
    return false;
}

struct error *database_take_error(struct database *database)
{
    int status = database->status;
    database->status = SQLITE_OK;
    SCOPED(drop_memory) char *message = TAKE(database->message);
    int number = 0;
    if (status == SQLITE_IOERR)
        sqlite3_file_control(database->connection, "main", SQLITE_FCNTL_LAST_ERRNO, &number);
    return !status                  ? NULL
           : number                 ? file_error(number)
           : status == SQLITE_NOMEM ? error_new("out of memory")
                                    : error_new("the recording is damaged (%s)", message);
}

unsigned database_take_failed_writes(struct database *database)
{
    unsigned count = 0;
    sqlite3_file_control(database->connection, "main", TAKE_FAILED_WRITES, &count);
    return count;
}

void database_execute(struct database *database, const char *sql)
{
    if (!database->status)
        database_check(database, sqlite3_exec(database->connection, sql, NULL, NULL, NULL));
}

/* The map cannot remove a key. */
enum { BORROWED = 1 };

sqlite3_stmt *database_borrow(struct database *database, const char *format, ...)
{
    SCOPED(drop_memory) char *sql = FORMAT_ARGUMENTS(format);
    uint64_t *kept = map_slot(&database->statements, hash_text(0, sql));
    sqlite3_stmt *statement = *kept > BORROWED ? (sqlite3_stmt *)(uintptr_t)*kept : NULL;
    *kept = BORROWED;
    if (!statement && !database->status)
        database_check(database, sqlite3_prepare_v2(database->connection, sql, -1, &statement, NULL));
    return statement;
}

void database_give_back(struct database *database, sqlite3_stmt *statement)
{
    if (!statement)
        return;
    sqlite3_reset(statement);
    uint64_t *kept = map_slot(&database->statements, hash_text(0, sqlite3_sql(statement)));
    if (*kept > BORROWED)
        sqlite3_finalize(statement);
    else
        *kept = (uintptr_t)statement;
}

bool database_step(struct database *database, sqlite3_stmt *statement)
{
    int status = database->status ? SQLITE_DONE : sqlite3_step(statement);
    return database_check(database, status) && status == SQLITE_ROW;
}

void database_run(struct database *database, sqlite3_stmt *statement)
{
    database_step(database, statement);
    sqlite3_reset(statement);
}
