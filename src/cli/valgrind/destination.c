#include "cli/valgrind/destination.h"

#include "base/files.h"
#include "base/scoped.h"
#include "cli/console.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>

static struct error *add_variable(struct text *path, const char **next)
{
    const char *end = strchr(*next, '}');
    if ((*next)[1] != '{' || !end)
        return error_new("expected {NAME} after %%q");
    SCOPED(drop_memory) char *name = xstrndup(*next + 2, (size_t)(end - *next - 2));
    const char *value = getenv(name);
    if (!value)
        return error_new("environment variable '%s' is not set", name);
    text_add(path, value);
    *next = end;
    return NULL;
}

static struct error *expand(const char *pattern, int pid, struct text *path, bool *has_pid)
{
    struct error *error = NULL;
    for (const char *next = pattern; !error && *next; next++) {
        if (*next != '%' || *++next == '%') {
            text_add_bytes(path, next, 1);
        } else if (*next == 'p') {
            text_format(path, "%d", pid);
            *has_pid = true;
        } else if (*next == 'n') {
            text_add(path, "1"); /* Counts a process's files of this name, and there is only one. */
        } else if (*next == 'q') {
            error = add_variable(path, &next);
        } else {
            return error_new("Bad option: %s: expected p, n, q or %% after %%", pattern);
        }
    }
    return error ? error_wrap(error, "Bad option: %s", pattern) : NULL;
}

/* If the caller closed a standard descriptor, ours must not take its place. */
static int duplicate(int descriptor)
{
    return fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
}

/* Only the first use of a name empties the file: after an exec, the earlier image's errors stay. */
static struct error *open_file(struct destination *destination, const char *pattern, int pid, int *descriptor,
                               bool *has_pid)
{
    SCOPED(drop_text) struct text path = { 0 };
    struct error *error = expand(pattern, pid, &path, has_pid);
    if (error)
        return error;
    int flags = (*map_slot(&destination->created, (uint64_t)pid))++ ? 0 : O_TRUNC;
    SCOPED(close_descriptor)
    int opened = open(text_string(&path), flags | O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    *descriptor = opened < 0 ? -1 : duplicate(opened);
    return *descriptor < 0 ? error_errno(errno, "Cannot create log file '%s'", text_string(&path)) : NULL;
}

static char *absolute_pattern(const char *pattern)
{
    SCOPED(drop_memory)
    char *folder = *pattern == '/' || text_starts_with(pattern, "%q") ? NULL : getcwd(NULL, 0);
    struct text absolute = { 0 };
    for (const char *next = folder; next && *next; next++)
        text_add_bytes(&absolute, *next == '%' ? "%%" : next, *next == '%' ? 2 : 1);
    text_format(&absolute, "%s%s", folder ? "/" : "", pattern);
    return text_take(&absolute);
}

/* Like Valgrind, it takes no host name, and writes to standard error if nobody listens. */
static struct error *open_socket(struct destination *destination, const char *text)
{
    enum { DEFAULT_PORT = 1500 };
    const char *colon = strchrnul(text, ':');
    SCOPED(drop_memory) char *host = xstrndup(text, (size_t)(colon - text));
    char *end = NULL;
    long port = *colon ? strtol(colon + 1, &end, 10) : DEFAULT_PORT;
    struct sockaddr_in address = { .sin_family = AF_INET, .sin_port = htons((uint16_t)port) };
    if (inet_pton(AF_INET, host, &address.sin_addr) != 1 || (end && *end) || port < 1 || port > UINT16_MAX)
        return error_new(
            "Bad option: \"%s\" is not an IPv4 address with an optional port, such as 127.0.0.1:1500", text);
    SCOPED(close_descriptor) int connection = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    bool is_connected =
        connection >= 0 && connect(connection, (struct sockaddr *)&address, sizeof address) == 0;
    if (!is_connected)
        console_fail(error_errno(errno, "writing to standard error, since nobody answers at %s", text), 0);
    destination->descriptor = duplicate(is_connected ? connection : STDERR_FILENO);
    return NULL;
}

struct error *destination_open(struct destination *destination, const struct target *target)
{
    if (target->socket)
        return open_socket(destination, target->socket);
    if (!target->pattern) {
        destination->descriptor = duplicate(target->descriptor);
        if (destination->descriptor < 0 && target->descriptor >= 0)
            destination->descriptor = duplicate(STDERR_FILENO); /* As Valgrind does. */
        return NULL;
    }
    bool has_pid = false;
    struct error *error =
        open_file(destination, target->pattern, getpid(), &destination->descriptor, &has_pid);
    if (!error && has_pid) {
        close(destination->descriptor);
        destination->descriptor = -1;
        destination->pattern = absolute_pattern(target->pattern);
    }
    return error;
}

struct error *destination_write(struct destination *destination, int pid, const struct text *text)
{
    SCOPED(close_descriptor) int own = -1;
    bool has_pid;
    struct error *error =
        destination->pattern ? open_file(destination, destination->pattern, pid, &own, &has_pid) : NULL;
    int descriptor = destination->pattern ? own : destination->descriptor;
    int number = descriptor < 0 ? 0 : file_write_fully(descriptor, text->bytes, text->length);
    return number ? error_errno(number, "cannot write the log") : error;
}

void drop_destination(struct destination *destination)
{
    close_descriptor(&destination->descriptor);
    free(destination->pattern);
    map_clear(&destination->created);
}
