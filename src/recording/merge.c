#include "recording/merge.h"

#include "base/scoped.h"
#include "recording/model.h"

/* What an id can refer to. The first three are numbered on; the others are shared. */
enum id_kind { ID_PROCESS, ID_THREAD, ID_SCAN, ID_MODULE, ID_FRAME, ID_STACK, ID_TYPE, ID_PHASE, ID_KINDS };

enum { SHIFTED_KINDS = ID_MODULE };

static const char *const referring_names[ID_KINDS][6] = {
    [ID_PROCESS] = { "process", "parent" },
    [ID_THREAD] = { "thread" },
    [ID_SCAN] = { "scan" },
    [ID_MODULE] = { "module" },
    [ID_FRAME] = { "frame" },
    [ID_STACK] = { "stack", "holder", "allocated_by", "freed_by", "refused_stack" },
    [ID_TYPE] = { "type", "element" },
    [ID_PHASE] = { "phase" },
};
static const enum table_id shifted_tables[SHIFTED_KINDS] = { TABLE_PROCESS, TABLE_THREAD, TABLE_SCAN };

struct merger {
    struct recording *output, *input;
    uint32_t shifts[SHIFTED_KINDS], highest[SHIFTED_KINDS];
    struct map shared[ID_KINDS];     /* By content, the id in the output. */
    struct map translated[ID_KINDS]; /* By the id in the input. */
    struct map seen;                 /* Records that every input may have. */
    VECTOR(uint32_t) frames;
    VECTOR(uint32_t) last_frames; /* Of the last stack written, whose outer ones the next may share. */
    uint32_t last_stack;
};

struct merger *merger_new(struct recording *output)
{
    struct merger *merger = xcalloc(1, sizeof *merger);
    merger->output = output;
    return merger;
}

void drop_merger(struct merger **merger)
{
    if (!*merger)
        return;
    for (enum id_kind kind = 0; kind < ID_KINDS; kind++) {
        map_clear(&(*merger)->shared[kind]);
        map_clear(&(*merger)->translated[kind]);
    }
    map_clear(&(*merger)->seen);
    free((*merger)->frames.items);
    free((*merger)->last_frames.items);
    free(*merger);
}

static uint32_t translate(struct merger *merger, enum id_kind kind, uint32_t id);

/* Returns whether the content is new. */
static bool share(struct merger *merger, enum id_kind kind, uint64_t content, uint32_t *id)
{
    uint32_t next = (uint32_t)merger->shared[kind].count + 1;
    uint64_t *known = map_slot(&merger->shared[kind], content);
    *known = *known ? *known : next;
    *id = (uint32_t)*known;
    return *id == next;
}

static uint32_t copy_module(struct merger *merger, uint32_t id)
{
    struct module_record module = *recording_module(merger->input, id);
    uint64_t content = module.build_id ? hash_text(1, module.build_id) : hash_text(0, module.path);
    if (share(merger, ID_MODULE, content, &module.id) ||
        recording_module(merger->output, module.id)->names == MODULE_NOT_READ)
        RECORDING_ADD(merger->output, &module);
    return module.id;
}

static uint32_t copy_frame(struct merger *merger, uint32_t id)
{
    const struct stack_frame *innermost = recording_frame(merger->input, id);
    struct frame_record frame = innermost->frame;
    frame.module = translate(merger, ID_MODULE, frame.module);
    /* A machine without debug information has other names for the same code. */
    uint64_t content =
        hash_step(hash_step(hash_step(frame.module, frame.offset), frame.restored), innermost->location.line);
    if (!share(merger, ID_FRAME,
               hash_text(hash_text(content, innermost->location.symbol), innermost->location.function),
               &frame.id))
        return frame.id;
    RECORDING_ADD(merger->output, &frame);
    for (const struct stack_frame *at = innermost; at && at->location.frame; at = at->inlined_into) {
        struct location_record location = at->location;
        location.frame = frame.id;
        RECORDING_ADD(merger->output, &location);
    }
    return frame.id;
}

static uint32_t copy_stack(struct merger *merger, uint32_t id)
{
    uint64_t content = 0;
    merger->frames.count = 0;
    struct stack_walk walk = recording_walk(merger->input, id);
    for (uint32_t frame; (frame = stack_walk_next_id(&walk));) {
        VECTOR_PUSH(&merger->frames, translate(merger, ID_FRAME, frame));
        content = hash_step(content, merger->frames.items[merger->frames.count - 1]);
    }
    struct stack_record stack = { .base = merger->last_stack,
                                  .frames = merger->frames.items,
                                  .frame_count = merger->frames.count };
    if (!share(merger, ID_STACK, content, &id))
        return id;
    for (size_t left = merger->last_frames.count;
         left && stack.frame_count > 1 &&
         stack.frames[stack.frame_count - 1] == merger->last_frames.items[left - 1];
         left--) {
        stack.frame_count--;
        stack.shared++;
    }
    merger->last_stack = recording_add_stack(merger->output, &stack);
    merger->last_frames.count = 0;
    VECTOR_EACH (frame, &merger->frames)
        VECTOR_PUSH(&merger->last_frames, *frame);
    return id;
}

static uint32_t copy_type(struct merger *merger, uint32_t id)
{
    struct type_record type = *recording_type(merger->input, id);
    /* An element is written before its array, so this ends even in a damaged file. */
    type.element = type.element < id ? translate(merger, ID_TYPE, type.element) : 0;
    if (!share(merger, ID_TYPE, hash_text(hash_step(type.size, type.element), type.name), &type.id))
        return type.id;
    RECORDING_ADD(merger->output, &type);
    struct type_member_record member;
    SCOPED(drop_cursor) struct record_cursor *members = RECORDING_READ(merger->input, &member, id);
    while (cursor_next(members)) {
        member.type = type.id;
        RECORDING_ADD(merger->output, &member);
    }
    return type.id;
}

static uint32_t copy_phase(struct merger *merger, uint32_t id)
{
    struct phase_record phase = *recording_phase(merger->input, id);
    if (share(merger, ID_PHASE, hash_text(phase.state, phase.name), &phase.id))
        RECORDING_ADD(merger->output, &phase);
    return phase.id;
}

static uint32_t translate(struct merger *merger, enum id_kind kind, uint32_t id)
{
    static uint32_t (*const copiers[ID_KINDS])(struct merger *, uint32_t) = { [ID_MODULE] = copy_module,
                                                                              [ID_FRAME] = copy_frame,
                                                                              [ID_STACK] = copy_stack,
                                                                              [ID_TYPE] = copy_type,
                                                                              [ID_PHASE] = copy_phase };
    if (!id)
        return 0;
    if (!copiers[kind]) {
        id += merger->shifts[kind];
        merger->highest[kind] = id > merger->highest[kind] ? id : merger->highest[kind];
        return id;
    }
    uint32_t known = (uint32_t)map_get(&merger->translated[kind], id);
    if (!known) {
        known = copiers[kind](merger, id);
        *map_slot(&merger->translated[kind], id) = known;
    }
    return known;
}

static enum id_kind kind_of_field(enum table_id table, const struct field *field)
{
    for (enum id_kind kind = 0; field->type == FIELD_ID && kind < ID_KINDS; kind++) {
        bool is_own_id =
            kind < (int)SHIFTED_KINDS && shifted_tables[kind] == table && field == tables[table]->fields;
        if (is_own_id || text_index(field->name, strlen(field->name), referring_names[kind]) >= 0)
            return kind;
    }
    return ID_KINDS;
}

static bool is_repeat(struct merger *merger, enum table_id table, const void *record)
{
    const struct rules_record *rules = record;
    const struct source_record *source = record;
    if (table != TABLE_RULES && table != TABLE_SOURCE)
        return false;
    uint64_t *seen =
        map_slot(&merger->seen, table == TABLE_RULES ? hash_text(rules->kind, rules->text)
                                                     : hash_text(source->checksum, source->path));
    return (*seen)++;
}

static void copy_table(struct merger *merger, enum table_id table)
{
    SCOPED(drop_vector) VECTOR(enum id_kind) kinds = { 0 };
    const struct field *fields = tables[table]->fields;
    for (const struct field *field = fields; field->name; field++)
        VECTOR_PUSH(&kinds, kind_of_field(table, field));
    SCOPED(drop_memory) void *record = xcalloc(1, tables[table]->record_size);
    SCOPED(drop_cursor)
    struct record_cursor *records = recording_read(merger->input, table, record, EVERY_OWNER);
    while (cursor_next(records)) {
        struct usage_record *usage = record;
        if (table == TABLE_USAGE && !usage->process)
            usage->process = 1;
        /* Older recordings also have text from blocks that were still in use. */
        struct leak_record *leak = record;
        if (table == TABLE_LEAK && leak->kind != LEAK_DEFINITE && leak->kind != LEAK_INDIRECT)
            leak->preview = NULL;
        for (size_t i = 0; i < kinds.count; i++)
            if (kinds.items[i] != ID_KINDS)
                FIELD_IN(record, &fields[i], uint32_t) =
                    translate(merger, kinds.items[i], FIELD_IN(record, &fields[i], uint32_t));
        if (!is_repeat(merger, table, record))
            recording_add(merger->output, table, record);
        recording_put_away(merger->output);
    }
}

static void give_ranks(struct merger *merger, uint32_t rank)
{
    struct process_record process;
    SCOPED(drop_cursor)
    struct record_cursor *processes = RECORDING_READ(merger->input, &process, EVERY_OWNER);
    while (cursor_next(processes))
        if (!recording_rank(merger->input, process.id)->process)
            RECORDING_ADD(merger->output,
                          &(struct rank_record){ translate(merger, ID_PROCESS, process.id), rank, NULL });
}

void merger_add(struct merger *merger, struct recording *input, uint32_t rank)
{
    merger->input = input;
    if (!merger->highest[ID_PROCESS])
        RECORDING_ADD(merger->output, recording_run(input));
    memcpy(merger->shifts, merger->highest, sizeof merger->shifts);
    /* The tables of what is shared are copied as far as others refer to them. */
    for (enum table_id table = 0; table < TABLE_COUNT; table++)
        if (table != TABLE_RUN && table != TABLE_MODULE && table != TABLE_FRAME && table != TABLE_LOCATION &&
            table != TABLE_TYPE && table != TABLE_TYPE_MEMBER && table != TABLE_PHASE)
            copy_table(merger, table);
    give_ranks(merger, rank);
    for (enum id_kind kind = 0; kind < ID_KINDS; kind++)
        map_clear(&merger->translated[kind]);
}
