#include "runtime/core/procfs.h"

#include "freestanding/kernel.h"
#include "freestanding/text.h"

#include <dirent.h>
#include <limits.h>

int procfs_each_line(const char *path, void (*visit)(const char *line, void *context), void *context)
{
    char buffer[4 * PATH_MAX];
    int file = kernel_open(path, O_RDONLY);
    if (file < 0)
        return errno;
    size_t held = 0;
    for (long got; (got = kernel_read(file, buffer + held, sizeof buffer - held)) > 0;) {
        char *line = buffer;
        char *end = buffer + held + got;
        for (char *newline; (newline = memchr(line, '\n', (size_t)(end - line))); line = newline + 1) {
            *newline = '\0';
            visit(line, context);
        }
        held = (size_t)(end - line) % sizeof buffer;
        memmove(buffer, line, held);
    }
    kernel_close(file);
    return 0;
}

int procfs_each_number(const char *path, void (*visit)(int number, int folder, void *context), void *context)
{
    _Alignas(struct dirent64) char buffer[2048];
    int folder = kernel_open(path, O_RDONLY | O_DIRECTORY);
    if (folder < 0)
        return errno;
    for (long got; (got = syscall(SYS_getdents64, folder, buffer, sizeof buffer)) > 0;) {
        for (long at = 0; at < got; at += ((struct dirent64 *)(buffer + at))->d_reclen) {
            const char *name = buffer + at + offsetof(struct dirent64, d_name);
            if (*name != '.')
                visit((int)text_take_number(&name, 10), folder, context);
        }
    }
    kernel_close(folder);
    return 0;
}

const char *procfs_skip_fields(const char *line, int count)
{
    while (count--) {
        line += strcspn(line, " ");
        line += strspn(line, " ");
    }
    return line;
}
