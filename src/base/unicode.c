#include "base/unicode.h"

#include "base/text.h"

#include <stdint.h>
#include <string.h>
#include <utf8proc.h>

enum { ESCAPE_WIDTH = sizeof "\\xNN" - 1, LONGEST_CHARACTER = 4 };

/* The length of the character at `bytes`, or 0 if it is not well formed. */
static size_t decode(const char *bytes, int32_t *character)
{
    utf8proc_ssize_t length = utf8proc_iterate(
        (const utf8proc_uint8_t *)bytes, (utf8proc_ssize_t)strnlen(bytes, LONGEST_CHARACTER), character);
    return length > 0 ? (size_t)length : 0;
}

static bool is_printable(int32_t character)
{
    return character >= ' ' && !(character >= 0x7f && character <= 0x9f) &&
           !(character >= 0x2028 && character <= 0x202e) && !(character >= 0x2066 && character <= 0x2069) &&
           character != 0xfffe && character != 0xffff;
}

static void add_escaped(struct text *text, const char *bytes, bool only_printable)
{
    const char *pending = bytes;
    while (*bytes) {
        int32_t character;
        size_t length = decode(bytes, &character);
        if (length && (!only_printable || is_printable(character))) {
            bytes += length;
        } else {
            text_add_bytes(text, pending, (size_t)(bytes - pending));
            text_format(text, "\\x%02x", (unsigned char)*bytes);
            pending = ++bytes;
        }
    }
    text_add_bytes(text, pending, (size_t)(bytes - pending));
}

void text_add_printable(struct text *text, const char *bytes)
{
    add_escaped(text, bytes, true);
}

void text_add_utf8(struct text *text, const char *bytes)
{
    add_escaped(text, bytes, false);
}

/* Takes characters while they fit, subtracts their width from `columns`, and returns their length. */
static size_t take_columns(const char *bytes, size_t *columns)
{
    size_t taken = 0;
    while (bytes[taken]) {
        int32_t character;
        size_t length = decode(bytes + taken, &character);
        bool is_shown = length && is_printable(character);
        length = length ? length : 1;
        size_t width = is_shown ? (size_t)utf8proc_charwidth(character) : length * ESCAPE_WIDTH;
        if (width > *columns)
            break;
        *columns -= width;
        taken += length;
    }
    return taken;
}

size_t printed_width(const char *bytes)
{
    size_t left = SIZE_MAX;
    take_columns(bytes, &left);
    return SIZE_MAX - left;
}

size_t length_that_fits(const char *bytes, size_t columns)
{
    return take_columns(bytes, &columns);
}
