/* Allocations and frees as JSON lines. */
#pragma once

#include "base/text.h"
#include "views/format/json.h"

/* Set `recording`, and zero the rest. */
struct trace_view {
    struct recording *recording;
    struct json_frames frames;
    struct map names; /* Encoded already, by the address of their text. */
};

void trace_add_line(struct trace_view *view, struct text *lines, const struct block_event *event);
void trace_view_clear(struct trace_view *view);
