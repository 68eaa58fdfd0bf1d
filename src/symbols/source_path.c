#include "symbols/source_path.h"

#include "base/memory.h"

#include <stdbool.h>
#include <string.h>

struct path {
    char *text;
    size_t length;
    size_t fixed; /* How much of it ".." cannot remove: the root, or leading "..". */
};

static void append_component(struct path *path, const char *name, size_t length)
{
    bool is_parent = length == 2 && name[0] == '.' && name[1] == '.';
    if (length == 0 || (length == 1 && name[0] == '.'))
        return;
    if (is_parent && path->length > path->fixed) {
        do
            path->length--;
        while (path->length > path->fixed && path->text[path->length] != '/');
        return;
    }
    if (is_parent && path->length > 0 && path->text[0] == '/')
        return;

    if (path->length > 0 && path->text[path->length - 1] != '/')
        path->text[path->length++] = '/';
    memcpy(path->text + path->length, name, length);
    path->length += length;
    if (is_parent)
        path->fixed = path->length;
}

char *source_path_join(const char *build_folder, const char *folder, const char *name)
{
    const char *parts[] = { build_folder ? build_folder : "", folder ? folder : "", name };
    size_t lengths[COUNT_OF(parts)];
    size_t room = 1;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        lengths[i] = strlen(parts[i]);
        room += lengths[i] + 1;
    }

    struct path path = { .text = xmalloc(room) };
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (lengths[i] > 0 && parts[i][0] == '/') {
            path.text[0] = '/';
            path.length = path.fixed = 1;
        }
        for (size_t start = 0; start < lengths[i];) {
            const char *slash = memchr(parts[i] + start, '/', lengths[i] - start);
            size_t end = slash ? (size_t)(slash - parts[i]) : lengths[i];
            append_component(&path, parts[i] + start, end - start);
            start = end + 1;
        }
    }
    path.text[path.length] = '\0';
    return path.text;
}
