#include "views/export/line_hashes.h"

#include "base/error.h"
#include "base/files.h"
#include "base/map.h"
#include "base/scoped.h"

#include <sys/stat.h>
#include <utf8proc.h>

enum { WINDOW = 100, FACTOR = 37, END_MARK = 0xffff, REPLACEMENT = 0xfffd, LARGEST_FILE = 64 << 20 };

typedef VECTOR(uint16_t) utf16_text;

static void add_character(utf16_text *units, int32_t character)
{
    if (character > UINT16_MAX) {
        VECTOR_PUSH(units, (uint16_t)(0xd800 + ((character - 0x10000) >> 10)));
        character = 0xdc00 + (character & 0x3ff);
    }
    VECTOR_PUSH(units, (uint16_t)character);
}

/* In UTF-16, since the action is JavaScript; and with every kind of line ending as a newline. */
static utf16_text without_blanks(const char *text)
{
    utf16_text units = { 0 };
    for (const char *next = text; *next;) {
        int32_t character;
        utf8proc_ssize_t length = utf8proc_iterate((const uint8_t *)next, -1, &character);
        if (length <= 0)
            add_character(&units, REPLACEMENT);
        else if (*next != ' ' && *next != '\t' && (*next != '\r' || next[1] != '\n'))
            add_character(&units, *next == '\r' ? '\n' : character);
        next += length > 0 ? length : 1;
    }
    add_character(&units, END_MARK);
    return units;
}

struct line_hashes line_hashes_of_file(const char *path)
{
    struct line_hashes lines = { 0 };
    struct stat status;
    SCOPED(drop_memory) char *text = NULL;
    if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size <= LARGEST_FILE)
        error_free(file_load_text(path, &text));
    if (!text)
        return lines;
    SCOPED(drop_vector) utf16_text units = without_blanks(text);
    SCOPED(map_clear) struct map occurrences = { 0 };
    for (size_t start = 0; start < units.count; start++) {
        if (start && units.items[start - 1] != '\n')
            continue;
        uint64_t hash = 0;
        for (size_t i = start; i < start + WINDOW; i++)
            hash = hash * FACTOR + (i < units.count ? units.items[i] : 0);
        VECTOR_PUSH(&lines, (struct line_hash){ hash, (uint32_t)++ * map_slot(&occurrences, hash) });
    }
    return lines;
}
