#include "base/printable.h"

#include "base/text.h"

#include <stdint.h>

/* The length of the character at `bytes`, or 0 if it is not well formed. */
static size_t decode(const unsigned char *bytes, uint32_t *character)
{
    static const uint32_t least[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
    *character = bytes[0];
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
        return 0;
    size_t length = 2U + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
    *character &= 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        *character = *character << 6 | (bytes[i] & 0x3f);
    }
    bool surrogate = *character >= 0xd800 && *character <= 0xdfff;
    return *character < least[length] || *character > 0x10ffff || surrogate ? 0 : length;
}

static bool is_printable(uint32_t character)
{
    return character >= ' ' && !(character >= 0x7f && character <= 0x9f) &&
           !(character >= 0x2028 && character <= 0x202e) && !(character >= 0x2066 && character <= 0x2069) &&
           character != 0xfffe && character != 0xffff;
}

static void add_escaped(struct text *text, const char *bytes, bool only_printable)
{
    const char *pending = bytes;
    while (*bytes) {
        uint32_t character;
        size_t length = decode((const unsigned char *)bytes, &character);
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
