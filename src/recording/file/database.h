/* An SQLite database in a file that is known only by its descriptor, since ours mostly have no name. Nothing
 * is locked and no journal lies beside it: a file that has a name is complete, and is only ever read. */
#pragma once

#include "base/error.h"
#include "base/map.h"

#include <sqlite3.h>
#include <stdbool.h>

enum { APPLICATION_ID = 0x4d4c5045 /* "MLPE" */, FORMAT_VERSION = 4 };

struct database {
    sqlite3 *connection;
    int descriptor;
    int status;            /* SQLite's, of the first failure. After one, nothing more is run. */
    char *message;         /* Of that failure. */
    struct map statements; /* Compiled ones that are not in use, by the hash of their SQL. */
};

/* Takes over the descriptor. */
struct database *database_open(int descriptor);
void database_close(struct database *database);

/* False, and the database has failed, unless `status` is one of SQLite's successes. */
bool database_check(struct database *database, int status);
/* NULL, or a new error for the first failure. The database can then be used again. */
struct error *database_take_error(struct database *database);
/* How many writes to the file have failed since the last call. */
unsigned database_take_failed_writes(struct database *database);

void database_execute(struct database *database, const char *sql);
/* A statement that is the caller's until it is given back. NULL on failure, which may be bound and stepped.
 */
PRINTF_LIKE(2) sqlite3_stmt *database_borrow(struct database *database, const char *format, ...);
void database_give_back(struct database *database, sqlite3_stmt *statement);
/* Whether there is another row. */
bool database_step(struct database *database, sqlite3_stmt *statement);
/* Runs a statement that gives no rows, and resets it. */
void database_run(struct database *database, sqlite3_stmt *statement);
