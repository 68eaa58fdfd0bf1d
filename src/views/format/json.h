/* Pieces of JSON. Tables are streamed, since all the stacks of a large run would not fit in one tree. */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "recording/reader.h"

struct text;

/* NULL gives null. Bytes that are not UTF-8 become the four characters \xNN. */
void json_add_string(struct text *json, const char *string);

/* The frames that were encoded before. A zeroed one is empty. */
struct json_frames {
    struct map encoded;
    struct arena arena;
};

void json_add_stack(struct text *json, struct json_frames *frames, struct recording *recording,
                    uint32_t stack);
void json_frames_clear(struct json_frames *frames);
