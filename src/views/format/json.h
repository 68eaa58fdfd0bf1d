/* The one way to write JSON: build a jansson value, and hand it to json_add() or json_print().
 *
 * All the stacks of a large run would not fit in one tree of values. So tables, traces and exports are
 * streamed: they write the outer brackets themselves, and each row or member through this file. Output is
 * ASCII, which is safe on a terminal too. */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "recording/reader.h"

#include <jansson.h>
#include <stdio.h>

struct text;

/* For programs to read: only bytes that are not UTF-8 become the four characters \xNN. NULL gives null. */
json_t *json_text(const char *text);
/* For people to read: see text_add_printable(). NULL gives null. */
json_t *json_printable(const char *text);
json_t *json_figure(uint64_t number);
/* 0 for what JSON cannot hold, such as infinity. */
json_t *json_fraction(double number);

/* These two take over the value. `layout` is 0, or jansson's flags for blanks and for precision. */
void json_add(struct text *json, json_t *value, size_t layout);
void json_print(FILE *file, json_t *value, size_t layout);

/* Each frame is encoded once, since stacks repeat them. A zeroed one is empty. */
struct json_frames {
    struct map encoded;
    struct arena arena;
};

void json_add_stack(struct text *json, struct json_frames *frames, struct recording *recording,
                    uint32_t stack);
void json_frames_clear(struct json_frames *frames);
