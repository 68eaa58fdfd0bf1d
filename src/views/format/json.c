#include "views/format/json.h"

#include "base/printable.h"
#include "base/scoped.h"
#include "base/text.h"

#include <jansson.h>

static json_t *string_or_null(const char *string)
{
    if (!string)
        return json_null();
    SCOPED(drop_text) struct text valid = { 0 };
    text_add_utf8(&valid, string);
    return json_string(text_string(&valid));
}

static int append(const char *bytes, size_t size, void *json)
{
    text_add_bytes(json, bytes, size);
    return 0;
}

static void add_value(struct text *json, json_t *value)
{
    /* As ASCII, it is safe on a terminal too. */
    json_dump_callback(value, append, json, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
    json_decref(value);
}

void json_add_string(struct text *json, const char *string)
{
    add_value(json, string_or_null(string));
}

static const char *encode(struct json_frames *frames, const struct stack_frame *frame)
{
    uint64_t *slot = map_slot(&frames->encoded, (uintptr_t)frame);
    if (!*slot) {
        const struct location_record *location = &frame->location;
        json_t *line = location->line ? json_integer(location->line) : json_null();
        json_t *offset = frame->module ? json_integer((json_int_t)frame->frame.offset) : json_null();
        SCOPED(drop_text) struct text json = { 0 };
        add_value(&json,
                  json_pack("{so so so so so sb}", "function", string_or_null(location->function), "file",
                            string_or_null(location->file), "line", line, "module",
                            string_or_null(frame->module), "offset", offset, "inlined", location->inlined));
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
