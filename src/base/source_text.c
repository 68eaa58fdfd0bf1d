#include "base/source_text.h"

#include "base/files.h"
#include "base/map.h"
#include "base/scoped.h"
#include "base/vector.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

enum { SIZE_LIMIT = 64 << 20 };

static void split(struct source_text *text, size_t size)
{
    char *end = text->bytes + size;
    uint64_t checksum = 0;
    for (char *line = text->bytes + (text_starts_with(text->bytes, "\xef\xbb\xbf") ? 3 : 0); line < end;) {
        char *stop = line;
        while (stop < end && *stop != '\n' && *stop != '\r')
            stop++;
        bool is_pair = stop[0] == '\r' && stop[1] == '\n';
        *stop = '\0';
        VECTOR_PUSH(&text->lines, line);
        checksum = hash_text(checksum, line);
        if (*line)
            text->checksum = checksum;
        line = stop + 1 + is_pair;
    }
}

struct error *source_text_load(const char *path, struct source_text *text)
{
    /* The path comes from debug information or a recording, and may name a pipe or a device. */
    struct stat status;
    if (stat(path, &status) != 0)
        return file_error(errno);
    if (!S_ISREG(status.st_mode) || status.st_size > SIZE_LIMIT)
        return error_new(S_ISREG(status.st_mode) ? "it is larger than 64 MiB" : "it is not a regular file");
    SCOPED(close_descriptor) int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return file_error(errno);
    text->bytes = xcalloc((size_t)status.st_size + 1, 1);
    ssize_t size = file_read_fully(file, text->bytes, (size_t)status.st_size);
    if (size < 0)
        return file_error(errno);
    split(text, (size_t)size);
    return NULL;
}

void drop_source_text(struct source_text *text)
{
    free(text->bytes);
    free(text->lines.items);
    *text = (struct source_text){ 0 };
}
