#include "recording/file/descriptor_vfs.h"

#include "base/files.h"

#include <errno.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct open_file {
    sqlite3_file base;
    int descriptor;
    int last_errno;
    unsigned failed_writes;
};

static sqlite3_vfs *native;

static int descriptor_of(sqlite3_file *file)
{
    return ((struct open_file *)file)->descriptor;
}

static int fail(sqlite3_file *file, int status)
{
    ((struct open_file *)file)->last_errno = errno;
    return status;
}

static int read_at(sqlite3_file *file, void *bytes, int size, sqlite3_int64 offset)
{
    enum { WRITE_VERSION = 18, READ_VERSION, ROLLBACK = 1 };
    ssize_t got = TEMP_FAILURE_RETRY(pread(descriptor_of(file), bytes, (size_t)size, offset));
    if (got < 0)
        return fail(file, SQLITE_IOERR_READ);
    memset((char *)bytes + got, 0, (size_t)(size - got));
    /* Another tool may have switched the file to write-ahead logging, which needs files beside it. */
    if (!offset && got > READ_VERSION)
        ((char *)bytes)[WRITE_VERSION] = ((char *)bytes)[READ_VERSION] = ROLLBACK;
    return got == size ? SQLITE_OK : SQLITE_IOERR_SHORT_READ;
}

static int write_at(sqlite3_file *file, const void *bytes, int size, sqlite3_int64 offset)
{
    for (ssize_t done = 0, written; done < size; done += written) {
        written = TEMP_FAILURE_RETRY(
            pwrite(descriptor_of(file), (const char *)bytes + done, (size_t)(size - done), offset + done));
        if (written < 0) {
            ((struct open_file *)file)->failed_writes++;
            return fail(file, SQLITE_IOERR_WRITE);
        }
    }
    return SQLITE_OK;
}

static int truncate_to(sqlite3_file *file, sqlite3_int64 size)
{
    return ftruncate(descriptor_of(file), size) == 0 ? SQLITE_OK : fail(file, SQLITE_IOERR_TRUNCATE);
}

static int measure(sqlite3_file *file, sqlite3_int64 *size)
{
    struct stat status;
    if (fstat(descriptor_of(file), &status) != 0)
        return fail(file, SQLITE_IOERR_FSTAT);
    *size = status.st_size;
    return SQLITE_OK;
}

static int control(sqlite3_file *file, int request, void *answer)
{
    struct open_file *opened = (struct open_file *)file;
    if (request == SQLITE_FCNTL_LAST_ERRNO) {
        *(int *)answer = opened->last_errno;
    } else if (request == TAKE_FAILED_WRITES) {
        *(unsigned *)answer = opened->failed_writes;
        opened->failed_writes = 0;
    } else {
        return SQLITE_NOTFOUND;
    }
    return SQLITE_OK;
}

static int do_nothing(sqlite3_file *file)
{
    (void)file;
    return 0;
}

static int do_nothing_with(sqlite3_file *file, int argument)
{
    (void)file, (void)argument;
    return SQLITE_OK;
}

static int is_reserved(sqlite3_file *file, int *answer)
{
    (void)file;
    *answer = 0;
    return SQLITE_OK;
}

/* The other files are SQLite's own temporary ones, as for a large sort. */
static int open_file(sqlite3_vfs *vfs, const char *name, sqlite3_file *file, int flags, int *granted)
{
    (void)vfs;
    static const sqlite3_io_methods methods = { .iVersion = 1,
                                                .xClose = do_nothing,
                                                .xRead = read_at,
                                                .xWrite = write_at,
                                                .xTruncate = truncate_to,
                                                .xSync = do_nothing_with,
                                                .xFileSize = measure,
                                                .xLock = do_nothing_with,
                                                .xUnlock = do_nothing_with,
                                                .xCheckReservedLock = is_reserved,
                                                .xFileControl = control,
                                                .xDeviceCharacteristics = do_nothing };
    if (!(flags & SQLITE_OPEN_MAIN_DB))
        return name ? SQLITE_CANTOPEN : native->xOpen(native, name, file, flags, granted);
    *(struct open_file *)file = (struct open_file){ { &methods }, (int)strtol(name, NULL, 10), 0, 0 };
    if (granted)
        *granted = flags;
    return SQLITE_OK;
}

static int keep_name(sqlite3_vfs *vfs, const char *name, int size, char *whole)
{
    (void)vfs;
    sqlite3_snprintf(size, whole, "%s", name);
    return SQLITE_OK;
}

static int find_no_journal(sqlite3_vfs *vfs, const char *name, int flags, int *exists)
{
    (void)vfs, (void)name, (void)flags;
    *exists = 0;
    return SQLITE_OK;
}

static int delete_nothing(sqlite3_vfs *vfs, const char *name, int syncs)
{
    (void)vfs, (void)name, (void)syncs;
    return SQLITE_OK;
}

const char *descriptor_vfs(void)
{
    static sqlite3_vfs vfs;
    if (!native) {
        native = sqlite3_vfs_find(NULL);
        vfs = *native;
        vfs.zName = "memloupe-descriptor";
        vfs.szOsFile += (int)sizeof(struct open_file);
        vfs.xOpen = open_file;
        vfs.xFullPathname = keep_name;
        vfs.xAccess = find_no_journal;
        vfs.xDelete = delete_nothing;
        sqlite3_vfs_register(&vfs, false);
    }
    return vfs.zName;
}
