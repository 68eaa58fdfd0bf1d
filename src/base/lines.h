/* Goes through the lines of a file that people edit: with or without a byte order mark, any line ending,
 * any indentation, blank lines and comments. */
#pragma once

struct lines {
    const char *path;
    char *rest;
    unsigned number; /* Of the line last returned. */
};

/* The text is cut up in place. */
struct lines lines_start(const char *path, char *text);
/* The next line that is not blank or a comment, trimmed; NULL at the end. */
char *lines_next(struct lines *lines);
