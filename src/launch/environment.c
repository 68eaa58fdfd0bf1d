#include "launch/environment.h"

#include "freestanding/text.h"

enum { PRELOAD_PREFIX_LENGTH = sizeof PRELOAD_PREFIX - 1, ADDED_POINTERS = 3 };

static size_t count_entries(char *const *environment)
{
    size_t count = 0;
    while (environment && environment[count])
        count++;
    return count;
}

char **environment_find(char *const *environment, const char *prefix)
{
    for (size_t i = count_entries(environment); i--;)
        if (text_starts_with(environment[i], prefix))
            return (char **)&environment[i];
    return NULL;
}

size_t environment_room(char *const *environment, const struct session *session)
{
    char **preload = environment_find(environment, PRELOAD_PREFIX);
    return (count_entries(environment) + ADDED_POINTERS) * sizeof(char *) + session_entry_size(session) +
           sizeof PRELOAD_PREFIX + session->libraries.length + (preload ? strlen(*preload) : 0);
}

char **environment_inject(char *const *environment, const struct session *session, void *room)
{
    size_t count = count_entries(environment);
    char **copy = room;
    char *preload = (char *)&copy[count + ADDED_POINTERS];
    for (size_t i = 0; i < count; i++)
        copy[i] = environment[i];

    char *end =
        mempcpy(text_put(preload, PRELOAD_PREFIX), session->libraries.start, session->libraries.length);
    *end = '\0';
    char **users = environment_find(environment, PRELOAD_PREFIX);
    if (users) {
        end = text_put(text_put(end, ":"), *users + PRELOAD_PREFIX_LENGTH);
        copy[users - environment] = preload;
    } else {
        copy[count++] = preload;
    }
    session_write_entry(session, end + 1);
    copy[count++] = end + 1;
    copy[count] = NULL;
    return copy;
}

static char **move_to_front(char **environment, char **entry)
{
    char *moved = *entry;
    memmove(environment + 1, environment, (size_t)(entry - environment) * sizeof *entry);
    *environment = moved;
    return environment + 1;
}

static char **move_ours_to_front(char **environment, const struct session *session)
{
    char **entry = environment_find(environment, SESSION_PREFIX);
    if (entry)
        environment = move_to_front(environment, entry);

    entry = environment_find(environment, PRELOAD_PREFIX);
    size_t length = session->libraries.length;
    if (!entry || strncmp(*entry + PRELOAD_PREFIX_LENGTH, session->libraries.start, length) != 0)
        return environment;
    char *rest = *entry + PRELOAD_PREFIX_LENGTH + length;
    if (!*rest)
        return move_to_front(environment, entry);
    if (*rest == ':')
        *entry = memmove(rest + 1 - PRELOAD_PREFIX_LENGTH, *entry, PRELOAD_PREFIX_LENGTH);
    return environment;
}

char **environment_conceal(char **environment, bool is_initial, const struct session *session)
{
    char **rest = move_ours_to_front(environment, session);
    if (is_initial || rest == environment)
        return rest;
    return memmove(environment, rest, (count_entries(rest) + 1) * sizeof *rest);
}
