#include "launch/session.h"

#include "freestanding/kernel.h"
#include "freestanding/text.h"
#include "freestanding/wildcard.h"

#include <sys/stat.h>

enum { NUMBER_ROOM = 17 };

uint64_t session_file_view(void)
{
    struct stat status = { 0 };
    syscall(SYS_newfstatat, AT_FDCWD, "/", &status, 0);
    uint64_t root = (uint64_t)status.st_dev << 48 ^ status.st_ino << 16;
    char mounts[32] = "";
    kernel_read_link("/proc/self/ns/mnt", mounts, sizeof mounts);
    const char *number = mounts + strcspn(mounts, "0123456789");
    return root ^ text_take_number(&number, 10);
}

size_t session_entry_size(const struct session *session)
{
    return sizeof SESSION_PREFIX + (size_t)19 * NUMBER_ROOM + session->injector.length +
           session->hooks.length + session->heat.length + session->libraries.length +
           session->skip_programs.length + session->skip_arguments.length + session->vendors.length;
}

static char *put_number(char *at, uint64_t number)
{
    return text_put(text_put_number(at, number, 16), ":");
}

static char *put_setting(char *at, int64_t setting)
{
    return put_number(at, setting < 0 ? 0 : (uint64_t)setting + 1);
}

static int64_t take_setting(const char **cursor)
{
    return (int64_t)(text_take_number(cursor, 16) - 1);
}

static char *put_excerpt(char *at, struct excerpt excerpt)
{
    at = put_number(at, excerpt.length);
    return excerpt.length ? mempcpy(at, excerpt.start, excerpt.length) : at;
}

void session_write_entry(const struct session *session, char *entry)
{
    char *at = text_put(entry, SESSION_PREFIX);
    at = put_number(at, session->address);
    at = put_number(at, session->token);
    at = put_number(at, session->user);
    at = put_number(at, session->flags);
    at = put_number(at, session->opening);
    at = put_number(at, session->sample_interval);
    at = put_number(at, session->heap_limit);
    at = put_number(at, session->file_view);
    at = put_setting(at, session->heap.freed_volume);
    at = put_setting(at, session->heap.zone_width);
    at = put_setting(at, session->heap.new_fill);
    at = put_setting(at, session->heap.freed_fill);
    at = put_excerpt(at, session->libraries);
    at = put_excerpt(at, session->skip_programs);
    at = put_excerpt(at, session->vendors);
    at = put_excerpt(at, session->heat);
    at = put_excerpt(at, session->injector);
    at = put_excerpt(at, session->hooks);
    *put_excerpt(at, session->skip_arguments) = '\0';
}

static bool take_excerpt(const char **cursor, struct excerpt *excerpt)
{
    excerpt->length = text_take_number(cursor, 16);
    excerpt->start = *cursor;
    if (excerpt->length > strlen(*cursor))
        return false;
    *cursor += excerpt->length;
    return true;
}

bool session_read_entry(const char *entry, struct session *session)
{
    const char *cursor = entry + strlen(SESSION_PREFIX);
    session->address = text_take_number(&cursor, 16);
    session->token = text_take_number(&cursor, 16);
    session->user = (uint32_t)text_take_number(&cursor, 16);
    session->flags = (uint32_t)text_take_number(&cursor, 16);
    session->opening = text_take_number(&cursor, 16);
    session->sample_interval = text_take_number(&cursor, 16);
    session->heap_limit = text_take_number(&cursor, 16);
    session->file_view = text_take_number(&cursor, 16);
    session->heap.freed_volume = take_setting(&cursor);
    session->heap.zone_width = (int)take_setting(&cursor);
    session->heap.new_fill = (int)take_setting(&cursor);
    session->heap.freed_fill = (int)take_setting(&cursor);
    return take_excerpt(&cursor, &session->libraries) && take_excerpt(&cursor, &session->skip_programs) &&
           take_excerpt(&cursor, &session->vendors) && take_excerpt(&cursor, &session->heat) &&
           take_excerpt(&cursor, &session->injector) && take_excerpt(&cursor, &session->hooks) &&
           take_excerpt(&cursor, &session->skip_arguments) && session->libraries.length;
}

static bool matches_any(struct excerpt patterns, const char *text)
{
    const char *end = patterns.start + patterns.length;
    for (const char *pattern = patterns.start; pattern < end;) {
        const char *comma = memchr(pattern, ',', (size_t)(end - pattern));
        if (comma != pattern &&
            wildcard_matches(pattern, comma ? comma : end, '?', text, text + strlen(text)))
            return true;
        pattern = comma ? comma + 1 : end;
    }
    return false;
}

bool session_follows(const struct session *session, const char *path, char *const *arguments)
{
    if ((session->flags & SESSION_SKIP_EXEC) || matches_any(session->skip_programs, path))
        return false;
    for (size_t i = 1; arguments && arguments[0] && arguments[i]; i++)
        if (matches_any(session->skip_arguments, arguments[i]))
            return false;
    return true;
}

bool session_names_vendor(const struct session *session, const char *file_name)
{
    return matches_any(session->vendors, file_name);
}
