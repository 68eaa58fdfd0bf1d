/* pprof's profile.proto, compressed with gzip. Its fields may come in any order, so each string, function and
 * location is written when it is first needed. */
#include "analysis/code/names.h"
#include "analysis/profile/overview.h"
#include "base/scoped.h"
#include "base/unicode.h"
#include "views/export/export.h"
#include "views/export/protobuf.h"
#include "views/format/frames.h"

/* The numbers of profile.proto's fields. */
enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE = 2,
    PROFILE_MAPPING = 3,
    PROFILE_LOCATION = 4,
    PROFILE_FUNCTION = 5,
    PROFILE_STRING = 6,
    PROFILE_TIME = 9,
    PROFILE_DURATION = 10,
    PROFILE_COMMENT = 13,
    PROFILE_DEFAULT_SAMPLE_TYPE = 14,
};
enum { VALUE_TYPE_NAME = 1, VALUE_TYPE_UNIT };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_TEXT };
enum {
    MAPPING_ID = 1,
    MAPPING_FILE = 5,
    MAPPING_BUILD_ID,
    MAPPING_HAS_FUNCTIONS,
    MAPPING_HAS_INLINE_FRAMES = 10
};
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_SYSTEM_NAME, FUNCTION_FILE };

/* Three are names in Go's heap profiles, which options such as -alloc_space select. */
static const char *const sample_types[METRIC_COUNT] = {
    [METRIC_ALLOCATIONS] = "alloc_objects", [METRIC_ALLOCATED] = "alloc_space",
    [METRIC_PEAK] = "peak_space",           [METRIC_LIVE] = "inuse_space",
    [METRIC_LEAKED] = "leaked_space",       [METRIC_TEMPORARY] = "temporary_objects",
};

struct profile {
    struct recording *recording;
    struct protobuf_file *file;
    struct map strings, functions, locations, mappings; /* To numbers, from 1. */
};

/* Whether the key is new. */
static bool enrol(struct map *numbers, uint64_t key, uint64_t *number)
{
    uint64_t *slot = map_slot(numbers, key);
    bool is_new = !*slot;
    *number = *slot = is_new ? numbers->count : *slot;
    return is_new;
}

static uint64_t string_index(struct profile *profile, const char *string)
{
    uint64_t number;
    if (enrol(&profile->strings, hash_text(0, string ? string : ""), &number)) {
        SCOPED(drop_text) struct text printable = { 0 };
        text_add_printable(&printable, string ? string : "");
        protobuf_add_bytes(&profile->file->pending, PROFILE_STRING, &printable);
    }
    return number - 1;
}

static uint64_t mapping_id(struct profile *profile, uint32_t module_id)
{
    uint64_t id = 0;
    if (module_id && enrol(&profile->mappings, module_id, &id)) {
        const struct module_record *module = recording_module(profile->recording, module_id);
        SCOPED(drop_text) struct text mapping = { 0 };
        protobuf_add_number(&mapping, MAPPING_ID, id);
        protobuf_add_number(&mapping, MAPPING_FILE, string_index(profile, module->path));
        protobuf_add_number(&mapping, MAPPING_BUILD_ID, string_index(profile, module->build_id));
        /* Or pprof would name the frames again, from whatever file has that path now. */
        for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINE_FRAMES; field++)
            protobuf_add_number(&mapping, field, true);
        protobuf_add_bytes(&profile->file->pending, PROFILE_MAPPING, &mapping);
    }
    return id;
}

static uint64_t function_id(struct profile *profile, const struct stack_frame *frame)
{
    SCOPED(drop_memory) char *name = frame_distinct_name(frame);
    const char *full_name = frame->location.function ? frame->location.function : name;
    uint64_t id;
    if (enrol(&profile->functions, hash_text(hash_text(0, full_name), frame->location.file), &id)) {
        SCOPED(drop_text) struct text function = { 0 };
        protobuf_add_number(&function, FUNCTION_ID, id);
        protobuf_add_number(&function, FUNCTION_NAME, string_index(profile, name));
        protobuf_add_number(&function, FUNCTION_SYSTEM_NAME, string_index(profile, full_name));
        protobuf_add_number(&function, FUNCTION_FILE, string_index(profile, frame->location.file));
        protobuf_add_bytes(&profile->file->pending, PROFILE_FUNCTION, &function);
    }
    return id;
}

static uint64_t location_id(struct profile *profile, uint32_t frame_id)
{
    uint64_t id;
    if (!enrol(&profile->locations, frame_id, &id))
        return id;
    const struct stack_frame *frame = recording_frame(profile->recording, frame_id);
    SCOPED(drop_text) struct text location = { 0 };
    protobuf_add_number(&location, LOCATION_ID, id);
    protobuf_add_number(&location, LOCATION_MAPPING, mapping_id(profile, frame->frame.module));
    protobuf_add_number(&location, LOCATION_ADDRESS,
                        frame->module ? frame->frame.offset : frame->frame.address);
    for (; frame; frame = frame->inlined_into) {
        SCOPED(drop_text) struct text line = { 0 };
        protobuf_add_number(&line, LINE_FUNCTION, function_id(profile, frame));
        protobuf_add_number(&line, LINE_NUMBER, frame->location.line);
        protobuf_add_bytes(&location, LOCATION_LINE, &line);
    }
    protobuf_add_bytes(&profile->file->pending, PROFILE_LOCATION, &location);
    return id;
}

static void add_label(struct profile *profile, struct text *sample, const char *key, const char *text)
{
    if (!text || !*text)
        return;
    SCOPED(drop_text) struct text label = { 0 };
    protobuf_add_number(&label, LABEL_KEY, string_index(profile, key));
    protobuf_add_number(&label, LABEL_TEXT, string_index(profile, text));
    protobuf_add_bytes(sample, SAMPLE_LABEL, &label);
}

static void add_sample(struct profile *profile, const struct top_row *row)
{
    struct recording *recording = profile->recording;
    SCOPED(drop_text) struct text sample = { 0 };
    SCOPED(drop_text) struct text list = { 0 };
    struct stack_walk walk = recording_walk(recording, row->stack);
    uint32_t frame = stack_walk_next_id(&walk);
    if (frame && recording_frame(recording, frame)->frame.is_allocator) {
        uint32_t caller = stack_walk_next_id(&walk);
        frame = caller ? caller : frame;
    }
    for (; frame; frame = stack_walk_next_id(&walk))
        protobuf_add_varint(&list, location_id(profile, frame));
    protobuf_add_bytes(&sample, SAMPLE_LOCATIONS, &list);
    list.length = 0;
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        protobuf_add_varint(&list, row->metrics[metric]);
    protobuf_add_bytes(&sample, SAMPLE_VALUES, &list);
    SCOPED(drop_memory) char *process = process_label(recording, row->process);
    add_label(profile, &sample, "process", process);
    add_label(profile, &sample, "thread", recording_thread(recording, row->thread)->name);
    add_label(profile, &sample, "type", recording_type(recording, row->type)->name);
    add_label(profile, &sample, "phase", recording_phase(recording, row->phase)->name);
    add_label(profile, &sample, "space", space_names[row->space]);
    protobuf_add_bytes(&profile->file->pending, PROFILE_SAMPLE, &sample);
}

static void add_header(struct profile *profile, enum metric first_shown)
{
    struct recording *recording = profile->recording;
    struct text *out = &profile->file->pending;
    string_index(profile, "");
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        SCOPED(drop_text) struct text type = { 0 };
        protobuf_add_number(&type, VALUE_TYPE_NAME, string_index(profile, sample_types[metric]));
        protobuf_add_number(&type, VALUE_TYPE_UNIT,
                            string_index(profile, metric_is_count(metric) ? "count" : "bytes"));
        protobuf_add_bytes(out, PROFILE_SAMPLE_TYPE, &type);
    }
    const struct process_record *program = recording_process(recording, overview_find(recording).program);
    protobuf_add_number(out, PROFILE_DEFAULT_SAMPLE_TYPE, string_index(profile, sample_types[first_shown]));
    protobuf_add_number(out, PROFILE_COMMENT, string_index(profile, recording_run(recording)->command));
    protobuf_add_number(out, PROFILE_TIME, recording_run(recording)->date * 1000000000);
    protobuf_add_number(out, PROFILE_DURATION, program->ended);

    /* The first mapping is taken for the program. */
    struct module_record module;
    SCOPED(drop_cursor) struct record_cursor *modules = RECORDING_READ(recording, &module, EVERY_OWNER);
    while (cursor_next(modules))
        if (module.path && program->program && strcmp(module.path, program->program) == 0)
            mapping_id(profile, module.id);
}

struct error *export_pprof(struct view *view, const struct export_options *options, FILE *file)
{
    struct error *error = export_require(view, options->metric);
    struct protobuf_file output = { .file = file };
    error = error ? error : protobuf_file_start(&output);
    if (error)
        return error;
    export_note_zeros(view);
    SCOPED(drop_leak_list) struct leak_list leaks = view_lost_blocks(view);
    struct top_query query = { .keys = { KEY_STACK, KEY_PROCESS, KEY_THREAD, KEY_TYPE, KEY_PHASE, KEY_SPACE },
                               .key_count = 6,
                               .is_unsorted = true };
    SCOPED(drop_vector) struct top_rows rows = top_find(&view->code, view->filter, &query, &leaks);
    struct profile profile = { view->code.recording, .file = &output };
    add_header(&profile, options->metric);
    VECTOR_EACH (row, &rows) {
        add_sample(&profile, row);
        protobuf_file_drain(&output);
    }
    protobuf_file_finish(&output);
    map_clear(&profile.strings);
    map_clear(&profile.functions);
    map_clear(&profile.locations);
    map_clear(&profile.mappings);
    return NULL;
}
