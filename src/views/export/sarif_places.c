#include "views/export/sarif_places.h"

#include "analysis/code/folded_stack.h"
#include "analysis/code/names.h"
#include "base/scoped.h"
#include "views/profile/sources.h"

#include <ctype.h>

enum { MOST_FRAMES = 64 };

static json_t *uri_of(const char *scheme, const char *path, const char *end)
{
    SCOPED(drop_text) struct text uri = { 0 };
    text_add(&uri, scheme);
    for (const unsigned char *next = (const unsigned char *)path; *next; next++)
        text_format(&uri, isalnum(*next) || strchr("/-._~", *next) ? "%c" : "%%%02X", *next);
    text_add(&uri, end);
    return json_string(uri.bytes);
}

/* Services look for a file by its path in the repository, which is taken to be the current folder. */
static json_t *artifact_of(const struct sarif_places *places, const char *recorded_path)
{
    SCOPED(drop_memory) char *moved = source_relocate(places->source_map, recorded_path);
    const char *path = moved;
    if (places->folder && text_starts_with(path, places->folder) && path[strlen(places->folder)] == '/')
        path += strlen(places->folder) + 1;
    while (text_starts_with(path, "./"))
        path += strlen("./");
    if (*path == '/')
        return json_pack("{so}", "uri", uri_of("file://", path, ""));
    return json_pack("{so ss}", "uri", uri_of("", path, ""), "uriBaseId", "SRCROOT");
}

json_t *sarif_location(const struct sarif_places *places, const struct stack_frame *frame)
{
    SCOPED(drop_memory) char *name = frame_short_name(frame);
    json_t *physical = NULL;
    if (frame_has_line(frame))
        physical = json_pack("{so s{sI}}", "artifactLocation", artifact_of(places, frame->location.file),
                             "region", "startLine", (json_int_t)frame->location.line);
    else if (frame->module)
        physical = json_pack("{so s{so}}", "artifactLocation", artifact_of(places, frame->module), "address",
                             "relativeAddress", json_figure(frame->frame.offset));
    return json_pack("{so* s[{so ss}]}", "physicalLocation", physical, "logicalLocations",
                     "fullyQualifiedName", json_printable(name), "kind", "function");
}

/* "[a](b)" in a name would be a link, and a single brace a placeholder. */
json_t *sarif_message(const char *text)
{
    SCOPED(drop_text) struct text escaped = { 0 };
    for (; *text; text++) {
        if (text_starts_with(text, "]("))
            text_add(&escaped, "\\");
        text_add_bytes(&escaped, text, *text == '{' || *text == '}');
        text_add_bytes(&escaped, text, 1);
    }
    return json_pack("{so}", "text", json_printable(text_string(&escaped)));
}

static json_t *frames_of(const struct sarif_places *places, uint32_t stack)
{
    json_t *frames = json_array();
    struct stack_walk walk = recording_walk(places->code->recording, stack);
    for (const struct stack_frame *frame;
         json_array_size(frames) < MOST_FRAMES && (frame = stack_walk_next(&walk));) {
        json_array_append_new(frames,
                              json_pack("{so so*}", "location", sarif_location(places, frame), "module",
                                        frame->module ? json_printable(frame->module) : NULL));
        if (frame_is_main(frame))
            break;
    }
    return frames;
}

/* From main inwards, through the lines that a reader can open. NULL if there is none, which SARIF forbids. */
static json_t *steps_of(const struct sarif_places *places, uint32_t stack)
{
    SCOPED(drop_folded_stack) struct folded_stack folded = stack_fold(places->code, stack);
    json_t *steps = NULL;
    VECTOR_EACH (piece, &folded.pieces) {
        const struct stack_frame *frame = folded.frames.items[piece->first];
        if (piece->fold || !frame_has_line(frame) || own_code_role(places->code, frame) == ROLE_SYSTEM ||
            json_array_size(steps) == MOST_FRAMES)
            continue;
        SCOPED(drop_memory) char *name = frame_short_name(frame);
        json_t *location = sarif_location(places, frame);
        json_object_set_new(location, "message", sarif_message(name));
        steps = steps ? steps : json_array();
        json_array_insert_new(steps, 0, json_pack("{so}", "location", location));
    }
    return steps;
}

static void add_to_list(json_t *object, const char *name, json_t *item)
{
    if (!json_object_get(object, name))
        json_object_set_new(object, name, json_array());
    json_array_append_new(json_object_get(object, name), item);
}

void sarif_add_stack(const struct sarif_places *places, json_t *result, const char *title, uint32_t stack)
{
    add_to_list(result, "stacks",
                json_pack("{so so}", "message", sarif_message(title), "frames", frames_of(places, stack)));
    json_t *steps = steps_of(places, stack);
    if (steps)
        add_to_list(
            result, "codeFlows",
            json_pack("{so s[{so}]}", "message", sarif_message(title), "threadFlows", "locations", steps));
}

json_t *sarif_roots(const struct sarif_places *places)
{
    return places->folder ? json_pack("{s{so}}", "SRCROOT", "uri",
                                      uri_of("file://", places->folder, places->folder[1] ? "/" : ""))
                          : json_object();
}
