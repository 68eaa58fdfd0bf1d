#include "base/files.h"

#include "base/memory.h"
#include "base/scoped.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

enum { MAX_LINKS = 40, READ_SIZE = 64 * 1024 };

struct error *file_error(int number)
{
    return error_new("%s", strerror(number));
}

ssize_t file_read_fully(int descriptor, void *bytes, size_t size)
{
    size_t done = 0;
    while (done < size) {
        ssize_t got = TEMP_FAILURE_RETRY(read(descriptor, (char *)bytes + done, size - done));
        if (got < 0)
            return -1;
        if (got == 0)
            break;
        done += (size_t)got;
    }
    return (ssize_t)done;
}

int file_write_fully(int descriptor, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = TEMP_FAILURE_RETRY(write(descriptor, (const char *)bytes + done, size - done));
        if (written < 0)
            return errno;
        done += (size_t)written;
    }
    return 0;
}

int file_copy(int from, int to)
{
    SCOPED(drop_memory) char *bytes = xmalloc(READ_SIZE);
    /* A forked copy of this process shares the descriptor's position, so a file is read by offset. */
    bool is_pipe = lseek(from, 0, SEEK_CUR) < 0;
    for (off_t offset = 0;;) {
        ssize_t got = TEMP_FAILURE_RETRY(is_pipe ? read(from, bytes, READ_SIZE)
                                                 : pread(from, bytes, READ_SIZE, offset));
        int number = got < 0 ? errno : file_write_fully(to, bytes, (size_t)got);
        if (number || !got)
            return number;
        offset += got;
    }
}

bool file_is_same(const char *first, const char *second)
{
    struct stat a, b;
    return stat(first, &a) == 0 && stat(second, &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

char *file_folder(const char *path)
{
    return xasprintf("%.*s.", (int)(text_file_name(path) - path), path);
}

int file_open_scratch(const char *folder)
{
    /* /tmp is often in memory. */
    const char *const folders[] = { folder, getenv("TMPDIR"), "/var/tmp", "/tmp" };
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        int descriptor = folders[i] ? open(folders[i], O_TMPFILE | O_RDWR | O_CLOEXEC, 0600) : -1;
        if (descriptor >= 0)
            return descriptor;
    }
    return memfd_create("memloupe-scratch", MFD_CLOEXEC);
}

struct error *file_read_text(int descriptor, char **text)
{
    SCOPED(drop_text) struct text contents = { 0 };
    for (ssize_t got = READ_SIZE; got == READ_SIZE; contents.length += (size_t)got) {
        char *room = text_reserve(&contents, READ_SIZE);
        got = file_read_fully(descriptor, room, READ_SIZE);
        if (got < 0)
            return file_error(errno);
        if (memchr(room, '\0', (size_t)got))
            return error_new("it holds NUL bytes, so it is not text (save UTF-16 as UTF-8)");
    }
    *text = text_take(&contents);
    return NULL;
}

struct error *file_load_text(const char *path, char **text)
{
    SCOPED(close_descriptor) int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    return descriptor < 0 ? file_error(errno) : file_read_text(descriptor, text);
}

struct output_file {
    char *path;
    int in_place; /* The descriptor of a device or pipe, or -1. */
    bool is_private, has_draft;
};

/* Unlike realpath, this also follows a link whose target does not exist yet. */
static char *follow_links(const char *start)
{
    char *path = xstrdup(start);
    char target[PATH_MAX];
    ssize_t length;
    for (int i = 0; i < MAX_LINKS && (length = readlink(path, target, sizeof target)) > 0; i++) {
        int folder_length = target[0] == '/' ? 0 : (int)(text_file_name(path) - path);
        char *next = xasprintf("%.*s%.*s", folder_length, path, (int)length, target);
        free(path);
        path = next;
    }
    return path;
}

static char *temporary_beside(const char *path, int pid, unsigned attempt)
{
    return xasprintf("%.*s.memloupe-%d-%u", (int)(text_file_name(path) - path), path, pid, attempt);
}

static int create_beside(const char *path, mode_t mode, char **temporary)
{
    for (unsigned attempt = 0;; attempt++) {
        free(*temporary);
        *temporary = temporary_beside(path, getpid(), attempt);
        int descriptor = open(*temporary, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
        if (descriptor >= 0 || errno != EEXIST)
            return descriptor;
    }
}

static struct error *check_folder(const char *path)
{
    SCOPED(drop_memory) char *temporary = NULL;
    SCOPED(close_descriptor) int descriptor = create_beside(path, 0600, &temporary);
    if (descriptor < 0)
        return file_error(errno);
    unlink(temporary);
    struct statvfs disk;
    bool full = fstatvfs(descriptor, &disk) == 0 && disk.f_blocks && !disk.f_bfree;
    return full ? file_error(ENOSPC) : NULL;
}

struct error *output_file_prepare(const char *path, struct output_file **out)
{
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (exists ? access(path, W_OK) != 0 : errno != ENOENT || !*path)
        return file_error(errno);

    SCOPED(drop_output_file) struct output_file *file = xmalloc(sizeof *file);
    *file = (struct output_file){ .path = follow_links(path), .in_place = -1 };
    struct error *error = NULL;
    if (!exists || S_ISREG(status.st_mode)) {
        error = check_folder(file->path);
    } else {
        file->in_place = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
        if (file->in_place < 0)
            error = file_error(errno);
    }
    if (!error)
        *out = TAKE(file);
    return error;
}

void output_file_make_private(struct output_file *file)
{
    file->is_private = true;
}

/* Such a file leaves nothing behind if we are killed. Some file systems have none, and only /proc can name
 * it. */
static int create_nameless(const char *path, mode_t mode)
{
    SCOPED(drop_memory) char *folder = file_folder(path);
    return access("/proc/self/fd", F_OK) == 0 ? open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, mode) : -1;
}

/* The caller frees the name. NULL and errno on failure. */
static char *name_beside(int descriptor, const char *path)
{
    SCOPED(drop_memory) char *source = xasprintf("/proc/self/fd/%d", descriptor);
    for (unsigned attempt = 0;; attempt++) {
        SCOPED(drop_memory) char *name = temporary_beside(path, getpid(), attempt);
        if (linkat(AT_FDCWD, source, AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0)
            return TAKE(name);
        if (errno != EEXIST)
            return NULL;
    }
}

static struct error *put_in_place(const struct output_file *file, const char *temporary)
{
    /* Renaming over a file makes ext4 start writing the new one out, while the user waits. Swapping does not.
     */
    bool swapped =
        file->has_draft && renameat2(AT_FDCWD, temporary, AT_FDCWD, file->path, RENAME_EXCHANGE) == 0;
    struct error *error = swapped || rename(temporary, file->path) == 0 ? NULL : file_error(errno);
    if (error || swapped)
        unlink(temporary);
    return error;
}

static struct error *replace(const struct output_file *file, struct error *(*write_contents)(void *, int),
                             void *context)
{
    const char *path = file->path;
    mode_t mode = file->is_private ? 0600 : 0666;
    SCOPED(drop_memory) char *temporary = NULL;
    int descriptor = create_nameless(path, mode);
    if (descriptor < 0 && (descriptor = create_beside(path, mode, &temporary)) < 0)
        return file_error(errno);
    struct stat earlier;
    if (!file->is_private && stat(path, &earlier) == 0)
        fchmod(descriptor, earlier.st_mode & ACCESSPERMS);
    struct error *error = write_contents(context, descriptor);
    if (!error && !temporary && !(temporary = name_beside(descriptor, path)))
        error = file_error(errno);
    if (close(descriptor) != 0 && !error)
        error = file_error(errno);
    if (temporary && !error)
        return put_in_place(file, temporary);
    if (temporary)
        unlink(temporary);
    return error;
}

/* A Ctrl-C in the middle would leave the temporary file behind. */
static sigset_t block_signals(void)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    return before;
}

static void restore_signals(const sigset_t *before)
{
    sigprocmask(SIG_SETMASK, before, NULL);
}

bool output_file_adopt(struct output_file *file, int scratch)
{
    if (file->in_place >= 0)
        return false;
    SCOPED(restore_signals) __attribute__((unused)) sigset_t before = block_signals();
    SCOPED(drop_memory) char *temporary = name_beside(scratch, file->path);
    if (!temporary)
        return false;
    struct error *error = put_in_place(file, temporary);
    bool is_adopted = !error;
    error_free(error);
    return is_adopted;
}

struct error *output_file_save(struct output_file *file,
                               struct error *(*write_contents)(void *context, int descriptor), void *context)
{
    if (file->in_place >= 0)
        return write_contents(context, file->in_place);
    SCOPED(restore_signals) __attribute__((unused)) sigset_t before = block_signals();
    return replace(file, write_contents, context);
}

const char *output_file_path(const struct output_file *file)
{
    return file->path;
}

bool output_file_is_replaced(const struct output_file *file)
{
    return file->in_place < 0;
}

void output_file_note_draft(struct output_file *file)
{
    file->has_draft = true;
}

void output_file_clear_after(const struct output_file *file, int pid)
{
    SCOPED(drop_memory) char *temporary = temporary_beside(file->path, pid, 0);
    unlink(temporary);
}

void drop_output_file(struct output_file **file)
{
    if (!*file)
        return;
    close_descriptor(&(*file)->in_place);
    free((*file)->path);
    free(TAKE(*file));
}
