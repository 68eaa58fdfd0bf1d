/* Reads a recording's file, and says what is wrong with one that cannot be used. */
#include "base/files.h"
#include "base/scoped.h"
#include "recording/store.h"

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

static struct error *truncated(uint64_t found, uint64_t size)
{
    return error_new("the recording is truncated: it has %" PRIu64 " of %" PRIu64 " bytes", found, size);
}

static struct error *load_image(struct recording *recording, int descriptor, const struct file_header *header)
{
    uint64_t page_size = be16toh(header->page_size) == 1 ? 65536 : be16toh(header->page_size);
    uint64_t size = page_size * be32toh(header->page_count);
    struct stat status;
    if (fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) && (uint64_t)status.st_size < size)
        return truncated((uint64_t)status.st_size, size);
    if (size < sizeof *header)
        return error_new("the recording is damaged (its header gives no size)");

    unsigned char *image = sqlite3_malloc64(size);
    if (!image)
        return error_new("there is no memory for its %" PRIu64 " bytes", size);
    memcpy(image, header, sizeof *header);
    /* Another tool may have switched the file to write-ahead logging, which a database in memory refuses. */
    image[18] = image[19] = 1;
    ssize_t got = file_read_fully(descriptor, image + sizeof *header, size - sizeof *header);
    if (got < 0 || (size_t)got < size - sizeof *header) {
        struct error *error = got < 0 ? file_error(errno) : truncated((size_t)got + sizeof *header, size);
        sqlite3_free(image);
        return error;
    }
    store_connect(recording, image, size);
    recording->file_size = size;
    return recording_error(recording);
}

static void check_pages(struct recording *recording)
{
    sqlite3_stmt *check = NULL;
    if (store_prepare(recording, &check, "PRAGMA quick_check(1)") &&
        store_check(recording, sqlite3_step(check))) {
        const char *verdict = (const char *)sqlite3_column_text(check, 0);
        if (!verdict || strcmp(verdict, "ok") != 0)
            store_fail(recording, "the recording is damaged (SQLite's check of its pages failed)");
    }
    sqlite3_finalize(check);
}

struct error *recording_open_descriptor(int descriptor, struct recording **out)
{
    struct file_header header;
    lseek(descriptor, 0, SEEK_SET); /* Fails on a pipe, which is at its start. */
    ssize_t got = file_read_fully(descriptor, &header, sizeof header);
    struct error *error = got < 0 ? file_error(errno) : check_header(&header, (size_t)got);
    if (error)
        return error;

    SCOPED(drop_recording) struct recording *recording = store_new();

    error = load_image(recording, descriptor, &header);
    if (error)
        return error;
    /* A view or trigger in place of a table could run for ever. */
    sqlite3_db_config(recording->database, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
    sqlite3_db_config(recording->database, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
    check_pages(recording);
    store_execute(recording, "BEGIN");
    schema_migrate(recording, be32toh(header.user_version));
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
