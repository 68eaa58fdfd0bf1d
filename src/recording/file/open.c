/* Opens a recording's file, and says what is wrong with one that cannot be used. */
#include "base/files.h"
#include "base/scoped.h"
#include "recording/file/load.h"
#include "recording/file/schema.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

/* The start of every SQLite file. Numbers are big-endian. */
struct file_header {
    char magic[16];
    uint16_t page_size;
    char unused_1[10];
    uint32_t page_count;
    char unused_2[28];
    uint32_t user_version;
    char unused_3[4];
    uint32_t application_id;
    char unused_4[28];
};

static const char sqlite_magic[] = "SQLite format 3";

static struct error *check_header(const struct file_header *header, size_t size)
{
    if (!size)
        return error_new("the file is empty");
    if (memcmp(header->magic, sqlite_magic, size < sizeof sqlite_magic ? size : sizeof sqlite_magic) != 0)
        return error_new("it is not a memloupe recording");
    if (size < sizeof *header)
        return error_new("the recording is truncated: only %zu bytes are left", size);
    if (be32toh(header->application_id) != APPLICATION_ID)
        return error_new("it is an SQLite database, but not a memloupe recording");
    uint32_t version = be32toh(header->user_version);
    if (version > FORMAT_VERSION)
        return error_new("its format, %u, is newer than this memloupe's, %d; upgrade memloupe", version,
                         FORMAT_VERSION);
    return version ? NULL : error_new("the recording is damaged (it has no format version)");
}

static struct error *check_file(int descriptor, uint32_t *version, size_t *size)
{
    struct file_header header;
    struct stat status;
    ssize_t got = pread(descriptor, &header, sizeof header, 0);
    if (got < 0 || fstat(descriptor, &status) != 0)
        return file_error(errno);
    struct error *error = check_header(&header, (size_t)got);
    if (error)
        return error;
    *version = be32toh(header.user_version);
    *size = (size_t)(be16toh(header.page_size) == 1 ? 65536 : be16toh(header.page_size)) *
            be32toh(header.page_count);
    if ((size_t)status.st_size < *size)
        return error_new("the recording is truncated: it has %jd of %zu bytes", (intmax_t)status.st_size,
                         *size);
    return *size < sizeof header ? error_new("the recording is damaged (its header gives no size)") : NULL;
}

/* For a pipe, in which SQLite cannot seek, and for a file that must be migrated. */
static struct error *replace_by_copy(int *descriptor)
{
    int copy = file_open_scratch(NULL);
    int number = copy < 0 ? errno : file_copy(*descriptor, copy);
    close(*descriptor);
    *descriptor = copy;
    return number ? error_errno(number, "cannot make a temporary copy") : NULL;
}

static void check_pages_of(struct recording *recording, const char *table)
{
    sqlite3_stmt *check = database_borrow(recording->database, "PRAGMA quick_check(raw_%s)", table);
    if (database_step(recording->database, check)) {
        const char *verdict = (const char *)sqlite3_column_text(check, 0);
        if (!verdict || strcmp(verdict, "ok") != 0)
            model_fail(recording, "the recording is damaged (SQLite's check of its pages failed)");
    }
    database_give_back(recording->database, check);
    load_check(recording);
}

/* Damage can hide rows, such as those of leaks. A missing stack is noticed when it is needed, so the largest
 * tables are spared this. */
static void check_pages(struct recording *recording)
{
    check_pages_of(recording, "batches");
    for (enum table_id table = 0; table < TABLE_COUNT; table++)
        if (tables[table]->key)
            check_pages_of(recording, tables[table]->name);
}

/* One more than the highest id, but no more than the file could hold. */
static size_t count_ids(struct recording *recording, const char *table)
{
    sqlite3_stmt *select = database_borrow(recording->database, "SELECT max(id) FROM %s", table);
    size_t highest = database_step(recording->database, select) ? (size_t)sqlite3_column_int64(select, 0) : 0;
    database_give_back(recording->database, select);
    return (highest < recording->file_size ? highest : recording->file_size) + 1;
}

/* Pages of the tree that are never loaded take no memory. */
static void make_room_for_stacks(struct recording *recording)
{
    struct stack_tree *tree = &recording->stacks;
    tree->nodes.count = tree->nodes.capacity = tree->saved_nodes = count_ids(recording, "raw_stacks");
    tree->tips.count = tree->tips.capacity = tree->saved_tips = count_ids(recording, "raw_tips");
    tree->nodes.items = xcalloc(tree->nodes.count, sizeof *tree->nodes.items);
    tree->tips.items = xcalloc(tree->tips.count, sizeof *tree->tips.items);
}

struct error *recording_open_descriptor(int given, struct recording **out)
{
    SCOPED(close_descriptor) int descriptor = fcntl(given, F_DUPFD_CLOEXEC, 0);
    struct error *error =
        lseek(descriptor, 0, SEEK_CUR) < 0 && errno == ESPIPE ? replace_by_copy(&descriptor) : NULL;
    SCOPED(drop_recording) struct recording *recording = model_new();
    uint32_t version = 0;
    if (!error)
        error = check_file(descriptor, &version, &recording->file_size);
    if (!error && version < FORMAT_VERSION)
        error = replace_by_copy(&descriptor);
    if (error)
        return error;

    recording->database = database_open(descriptor);
    descriptor = -1;
    /* A view or trigger in place of a table could run for ever. */
    sqlite3_db_config(recording->database->connection, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
    sqlite3_db_config(recording->database->connection, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
    if (version < FORMAT_VERSION)
        schema_migrate(recording->database, version);
    /* One transaction for all reads spares each a look at whether the file has changed. */
    database_execute(recording->database, "BEGIN");
    check_pages(recording);
    make_room_for_stacks(recording);
    for (enum table_id table = 0; table < TABLE_COUNT; table++)
        recording->shelves[table].saved_end = UINT64_MAX;
    load_check(recording);
    error = recording_error(recording);
    if (!error)
        *out = TAKE(recording);
    return error;
}

struct error *recording_open(const char *path, struct recording **out)
{
    SCOPED(close_descriptor) int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    struct error *error = descriptor < 0 ? file_error(errno) : recording_open_descriptor(descriptor, out);
    return error ? error_wrap(error, "cannot read %s", path) : NULL;
}
