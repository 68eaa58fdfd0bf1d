#include "cli/trace_file.h"

#include "base/files.h"
#include "base/scoped.h"
#include "cli/recording_files.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>

enum { WRITE_SIZE = 256 << 10 };

struct error *trace_file_open(struct trace_file *file, const char *path, struct recording *recording,
                              const struct filter_query *query)
{
    if (file_is_program(path))
        return error_new("cannot write %s: it is a program; --trace needs a name for its file", path);
    int descriptor = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (descriptor < 0)
        return error_errno(errno, "cannot write %s", path);
    *file = (struct trace_file){ .path = path,
                                 .descriptor = descriptor,
                                 .filter = { .recording = recording, .query = query },
                                 .view.recording = recording };
    return NULL;
}

/* A reader that goes away, or a limit on the file's size, must end neither memloupe nor the program. */
static void flush(struct trace_file *file, struct text *lines)
{
    sigset_t fatal, before;
    sigemptyset(&fatal);
    sigaddset(&fatal, SIGPIPE);
    sigaddset(&fatal, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &fatal, &before);
    file->failure = file_write_fully(file->descriptor, text_string(lines), lines->length);
    if (file->failure)
        sigtimedwait(&fatal, NULL, &(struct timespec){ 0 });
    sigprocmask(SIG_SETMASK, &before, NULL);
    lines->length = 0;
}

void trace_file_write(struct trace_file *file, const struct block_event *events, size_t count)
{
    SCOPED(drop_text) struct text lines = { 0 };
    for (size_t i = 0; i < count && !file->failure; i++) {
        if (filter_passes_event(&file->filter, &events[i]))
            trace_add_line(&file->view, &lines, &events[i]);
        if (lines.length >= WRITE_SIZE || (lines.length && i + 1 == count))
            flush(file, &lines);
    }
}

struct error *trace_file_close(struct trace_file *file)
{
    const char *path = TAKE(file->path);
    if (!path)
        return NULL;
    drop_filter(&file->filter);
    trace_view_clear(&file->view);
    if (close(file->descriptor) != 0 && !file->failure)
        file->failure = errno;
    /* Whoever reads a pipe may stop when they have seen enough. */
    return file->failure && file->failure != EPIPE
               ? error_errno(file->failure, "the trace in %s is incomplete", path)
               : NULL;
}
