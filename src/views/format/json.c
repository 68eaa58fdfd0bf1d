#include "views/format/json.h"

#include "base/assertion.h"
#include "base/scoped.h"
#include "base/text.h"
#include "base/unicode.h"

#include <math.h>

static json_t *escaped(const char *text, void (*add)(struct text *, const char *))
{
    if (!text)
        return json_null();
    SCOPED(drop_text) struct text valid = { 0 };
    add(&valid, text);
    return json_string(text_string(&valid));
}

json_t *json_text(const char *text)
{
    return escaped(text, text_add_utf8);
}

json_t *json_printable(const char *text)
{
    return escaped(text, text_add_printable);
}

json_t *json_figure(uint64_t number)
{
    return json_integer(number > INT64_MAX ? INT64_MAX : (json_int_t)number);
}

json_t *json_fraction(double number)
{
    return json_real(isfinite(number) ? number : 0);
}

static int append(const char *bytes, size_t size, void *json)
{
    text_add_bytes(json, bytes, size);
    return 0;
}

void json_add(struct text *json, json_t *value, size_t layout)
{
    /* json_pack() gives NULL if its format and its arguments disagree. */
    ASSERT(value);
    json_dump_callback(value, append, json, JSON_ENCODE_ANY | JSON_ENSURE_ASCII | layout);
    json_decref(value);
}

void json_print(FILE *file, json_t *value, size_t layout)
{
    SCOPED(drop_text) struct text json = { 0 };
    json_add(&json, value, layout);
    fputs(text_string(&json), file);
}

static const char *encode(struct json_frames *frames, const struct stack_frame *frame)
{
    uint64_t *slot = map_slot(&frames->encoded, (uintptr_t)frame);
    if (!*slot) {
        const struct location_record *location = &frame->location;
        json_t *line = location->line ? json_integer(location->line) : json_null();
        json_t *offset =
            frame->module && !frame->language ? json_integer((json_int_t)frame->frame.offset) : json_null();
        SCOPED(drop_text) struct text json = { 0 };
        json_add(&json,
                 json_pack("{so so so so so sb so}", "function", json_text(location->function), "file",
                           json_text(location->file), "line", line, "module", json_text(frame->module),
                           "offset", offset, "inlined", location->inlined, "language",
                           json_text(frame->language ? language_names[frame->language] : NULL)),
                 0);
        *slot = (uintptr_t)arena_text(&frames->arena, text_string(&json));
    }
    return (const char *)(uintptr_t)*slot;
}

void json_add_stack(struct text *json, struct json_frames *frames, struct recording *recording,
                    uint32_t stack)
{
    const char *separator = "";
    text_add(json, "[");
    struct stack_walk walk = recording_walk(recording, stack);
    for (const struct stack_frame *frame; (frame = stack_walk_next(&walk)); separator = ", ") {
        text_add(json, separator);
        text_add(json, encode(frames, frame));
    }
    text_add(json, "]");
}

void json_frames_clear(struct json_frames *frames)
{
    map_clear(&frames->encoded);
    arena_clear(&frames->arena);
}
