#include "base/scoped.h"
#include "base/text.h"
#include "recording/reader.h"

#include <string.h>

/* A login shell has a dash before its name, and a server may have turned its arguments into a title, such as
 * "nginx: worker process" or "redis-server *:6379". */
struct figure process_name(const struct process_record *process)
{
    const char *file = process->program ? text_file_name(process->program) : "?";
    const char *typed = process->arguments;
    if (!typed || !memchr(typed, '\0', process->arguments_size) || strcmp(text_file_name(typed), file) == 0)
        return figure_of("%s", file);
    bool is_title = strchr(typed, ':');
    SCOPED(drop_memory) char *path = xstrndup(typed, strcspn(typed, is_title ? " " : ""));
    const char *name = text_file_name(path);
    bool is_name = *name && *name != '-' && !strchr(name, ':') && !text_starts_with(path, "/proc/") &&
                   !text_starts_with(path, "/dev/fd/");
    return figure_of("%s", is_name ? name : file);
}
