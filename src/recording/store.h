/* The inside of a recording, for the files of this folder only. */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "base/text.h"
#include "base/vector.h"
#include "recording/tables.h"

#include <sqlite3.h>

enum { APPLICATION_ID = 0x4d4c5045 /* "MLPE" */, FORMAT_VERSION = 2 };

/* In a map of cached records, which cannot remove a key: the record must be read again. */
enum { STALE = 1 };

enum statement_id {
    STATEMENT_ADD_BATCH,
    STATEMENT_FORGET_BATCHES,
    STATEMENT_FORGET_LOCATIONS,
    STATEMENT_ADD_STACK,
    STATEMENT_ADD_STACKS,
    STATEMENT_FIND_STACK,
    STATEMENT_COUNT,
};

struct table_state {
    sqlite3_stmt *insert;
    sqlite3_stmt *idle_select; /* NULL while a cursor has it. */
    struct text batch;         /* Packed records of `batch_owner` that are not in the database yet. */
    uint32_t batch_owner;
    bool batch_is_idle; /* Its sites held nothing at the peak or the end, so most readers skip it. */
    bool written;
    struct map by_id; /* Records that were looked up. For frames, their struct stack_frame. */
};

struct stack_link {
    uint32_t base, shared;
};

struct unsaved_stack {
    uint32_t id;
    bool follows_last; /* Its id is one more than any before it. */
    size_t frames_end; /* In `unsaved_frames`. */
};

struct recording {
    sqlite3 *database; /* Use store_database(). */
    char *command;     /* NULL in a recording that was read from a file. */
    char *failure;
    sqlite3_stmt *statements[STATEMENT_COUNT];
    struct table_state tables[TABLE_COUNT];
    struct sieve sieve;
    VECTOR(const struct stored_stack *) stacks; /* By id; those that are at hand. */
    size_t file_size;                           /* Bounds the ids in a file. */
    VECTOR(struct stack_link) stack_links;      /* By id; those that were added. */
    VECTOR(struct unsaved_stack) unsaved_stacks;
    struct text unsaved_frames;
    struct arena arena;
};

/* A new recording makes its database on first use, so that this happens while the program runs. */
sqlite3 *store_database(struct recording *recording);
struct recording *store_new(void);
/* Takes over an image from sqlite3_malloc64, or NULL. */
void store_connect(struct recording *recording, unsigned char *image, size_t size);

PRINTF_LIKE(2) void store_fail(struct recording *recording, const char *format, ...);
/* False, and the recording has failed, unless `status` is one of SQLite's successes. */
bool store_check(struct recording *recording, int status);
void store_execute(struct recording *recording, const char *sql);
/* Compiles `sql` into an empty slot. NULL on failure, which SQLite's binding functions accept. */
sqlite3_stmt *store_prepare(struct recording *recording, sqlite3_stmt **slot, const char *sql);
/* Runs a statement that gives no rows, and resets it. */
void store_run(struct recording *recording, sqlite3_stmt *statement);

/* Points a record that a cursor filled at lasting copies of its texts. */
void store_keep_texts(struct recording *recording, enum table_id table, void *record);
void store_flush_batch(struct recording *recording, enum table_id table);
void store_flush_stacks(struct recording *recording);

/* The statements that turn an empty database into a recording. The caller frees them. */
char *schema_sql(void);
/* Brings a recording of an older format up to date, in memory. */
void schema_migrate(struct recording *recording, uint32_t version);
