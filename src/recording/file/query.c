#include "recording/file/query.h"

#include "base/scoped.h"
#include "recording/file/database.h"
#include "recording/model.h"

struct query {
    sqlite3 *database;
    sqlite3_stmt *statement;
};

/* SQLite counts ATTACH, which can create a file, as read-only. */
static int refuse_attach(void *context, int action, const char *first, const char *second,
                         const char *database, const char *view)
{
    (void)context, (void)first, (void)second, (void)database, (void)view;
    return action == SQLITE_ATTACH ? SQLITE_DENY : SQLITE_OK;
}

static bool has_statement(sqlite3 *database, const char *sql)
{
    sqlite3_stmt *statement = NULL;
    bool found = sqlite3_prepare_v2(database, sql, -1, &statement, NULL) != SQLITE_OK || statement;
    sqlite3_finalize(statement);
    return found;
}

struct error *query_start(struct recording *recording, const char *sql, struct query **out)
{
    SCOPED(drop_query) struct query *query = xcalloc(1, sizeof *query);
    query->database = recording->database->connection;
    sqlite3_db_config(query->database, SQLITE_DBCONFIG_ENABLE_VIEW, 1, NULL);
    sqlite3_set_authorizer(query->database, refuse_attach, NULL);
    const char *rest;
    int status = sqlite3_prepare_v2(query->database, sql, -1, &query->statement, &rest);
    if (status == SQLITE_AUTH || (query->statement && !sqlite3_stmt_readonly(query->statement)))
        return error_new("a query can only read the recording");
    if (status != SQLITE_OK)
        return error_new("%s", sqlite3_errmsg(query->database));
    if (!query->statement || has_statement(query->database, rest))
        return error_new("give exactly one SQL statement");
    *out = TAKE(query);
    return NULL;
}

size_t query_column_count(const struct query *query)
{
    return (size_t)sqlite3_column_count(query->statement);
}

const char *query_column_name(const struct query *query, size_t column)
{
    return sqlite3_column_name(query->statement, (int)column);
}

bool query_next(struct query *query, struct error **error)
{
    int status = sqlite3_step(query->statement);
    if (status != SQLITE_ROW && status != SQLITE_DONE)
        *error = error_new("%s", sqlite3_errmsg(query->database));
    return status == SQLITE_ROW;
}

struct query_value query_value(const struct query *query, size_t column)
{
    sqlite3_value *stored = sqlite3_column_value(query->statement, (int)column);
    int type = sqlite3_value_type(stored);
    if (type == SQLITE_NULL)
        return (struct query_value){ .type = QUERY_NULL };
    if (type == SQLITE_INTEGER)
        return (struct query_value){ .type = QUERY_INTEGER, .integer = sqlite3_value_int64(stored) };
    if (type == SQLITE_FLOAT)
        return (struct query_value){ .type = QUERY_REAL, .real = sqlite3_value_double(stored) };
    struct query_value value = { .type = type == SQLITE_BLOB ? QUERY_BLOB : QUERY_TEXT };
    value.bytes = (const char *)sqlite3_value_text(stored);
    value.size = (size_t)sqlite3_value_bytes(stored);
    return value;
}

void drop_query(struct query **query)
{
    if (*query)
        sqlite3_finalize((*query)->statement);
    free(TAKE(*query));
}
