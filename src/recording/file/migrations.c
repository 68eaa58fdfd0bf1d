#include "base/scoped.h"
#include "base/text.h"
#include "recording/file/database.h"
#include "recording/file/schema.h"

/* The SQL that turns the tables of the format before into those of each format. The views are made anew. So a
 * new kind of packed record, or a field at the end of one, needs no step: older records read as 0. */
static const char *const steps[FORMAT_VERSION + 1] = {
    [3] = "ALTER TABLE raw_stacks RENAME TO raw_tips;"
          "CREATE TABLE raw_stacks(id INTEGER PRIMARY KEY, back, shared, tip);"
          "INSERT INTO raw_stacks SELECT id, CASE WHEN shared THEN id - base ELSE 0 END, shared, id FROM "
          "raw_tips;"
          "ALTER TABLE raw_batches ADD COLUMN thread; ALTER TABLE raw_batches ADD COLUMN stack",
    [4] = "ALTER TABLE raw_modules ADD COLUMN language DEFAULT 0",
};

static void drop_views(struct database *database)
{
    sqlite3_stmt *select = database_borrow(
        database,
        "SELECT group_concat(printf('DROP VIEW \"%%w\";', name), '') FROM sqlite_master WHERE type = 'view'");
    const char *found = database_step(database, select) ? (const char *)sqlite3_column_text(select, 0) : NULL;
    SCOPED(drop_memory) char *sql = xstrdup(found ? found : "");
    database_give_back(database, select);
    database_execute(database, sql);
}

void schema_migrate(struct database *database, uint32_t version)
{
    database_execute(database, "PRAGMA journal_mode = OFF; BEGIN");
    drop_views(database);
    while (version++ < FORMAT_VERSION)
        database_execute(database, steps[version] ? steps[version] : "");
    SCOPED(drop_memory) char *views = schema_views_sql();
    SCOPED(drop_memory) char *sql = xasprintf("%s PRAGMA user_version = %d; COMMIT", views, FORMAT_VERSION);
    database_execute(database, sql);
}
