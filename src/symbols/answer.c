#include "symbols/answer.h"

#include "symbols/byte_cursor.h"

/* A location is a little-endian line, a byte each for `inlined` and `is_folded`, and four texts, of which
 * unknown ones are empty. */

void bytes_append(byte_list *list, const void *bytes, size_t size)
{
    VECTOR_RESERVE(list, list->count + size);
    if (size > 0)
        memcpy(list->items + list->count, bytes, size);
    list->count += size;
}

static void pack_text(byte_list *answer, const char *text)
{
    bytes_append(answer, text, text ? strlen(text) : 0);
    VECTOR_PUSH(answer, '\0');
}

static const char *unpack_text(struct byte_cursor *in)
{
    const char *text = cursor_string(in);
    return *text ? text : NULL;
}

void answer_pack(const location_list *locations, byte_list *answer)
{
    answer->count = 0;
    for (size_t i = 0; i < locations->count; i++) {
        const struct source_location *location = &locations->items[i];
        for (unsigned shift = 0; shift < 32; shift += 8)
            VECTOR_PUSH(answer, (unsigned char)(location->line >> shift));
        VECTOR_PUSH(answer, location->inlined);
        VECTOR_PUSH(answer, location->is_folded);
        pack_text(answer, location->function);
        pack_text(answer, location->symbol);
        pack_text(answer, location->aliases);
        pack_text(answer, location->file);
    }
}

bool answer_unpack(const byte_list *answer, location_list *locations)
{
    locations->count = 0;
    struct byte_cursor in = { .next = answer->items, .left = answer->count };
    while (in.left > 0) {
        struct source_location location;
        location.line = (unsigned)cursor_integer(&in, 4);
        location.inlined = cursor_integer(&in, 1) != 0;
        location.is_folded = cursor_integer(&in, 1) != 0;
        location.function = unpack_text(&in);
        location.symbol = unpack_text(&in);
        location.aliases = unpack_text(&in);
        location.file = unpack_text(&in);
        VECTOR_PUSH(locations, location);
    }
    return !in.failed;
}
