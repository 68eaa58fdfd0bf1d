#include "base/lines.h"

#include "base/text.h"

#include <string.h>

static const char byte_order_mark[] = "\xef\xbb\xbf";

struct lines lines_start(const char *path, char *text)
{
    return (struct lines){ .path = path, .rest = text };
}

char *lines_next(struct lines *lines)
{
    while (*lines->rest) {
        char *line = lines->rest;
        char *end = line + strcspn(line, "\r\n");
        lines->rest = end + (text_starts_with(end, "\r\n") ? 2 : *end != '\0');
        lines->number++;
        *end = '\0';
        /* Not only on the first line: files get concatenated. */
        line += text_starts_with(line, byte_order_mark) ? strlen(byte_order_mark) : 0;
        line += strspn(line, " \t\f\v");
        while (end > line && strchr(" \t\f\v", end[-1]))
            *--end = '\0';
        if (*line && *line != '#')
            return line;
    }
    return NULL;
}
