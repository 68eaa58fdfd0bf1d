#include "views/heat/emit.h"

#include "analysis/code/names.h"
#include "base/scoped.h"
#include "base/unicode.h"
#include "views/heat/objects.h"

#include <inttypes.h>

/* The stacks of one planned site. */
struct planned_site {
    const struct chosen_object *chosen;
    struct site_calls calls;
    struct map frames[SITE_CALLS]; /* By id. */
    uint64_t least_size, most_size;
    bool is_indirect, needs_callers;
};

struct emitter {
    struct view *view;
    struct recording *recording;
    const struct other_build *other;
    struct map module_numbers;
    struct text modules, sites, ranges, code, data, omissions;
};

static void omit(struct emitter *emitter, const struct chosen_object *chosen, const char *reason)
{
    SCOPED(drop_memory) char *label = hot_object_label(emitter->view, chosen->object);
    text_add_printable(&emitter->omissions, label);
    text_format(&emitter->omissions, ": %s\n", reason);
}

static bool is_rebuilt(const struct emitter *emitter, uint32_t module)
{
    return emitter->other && emitter->other->module == module;
}

static uint64_t module_number(struct emitter *emitter, uint32_t id)
{
    uint64_t next = emitter->module_numbers.count + 1;
    uint64_t *number = map_slot(&emitter->module_numbers, id);
    if (*number)
        return *number;
    const struct module_record *module = recording_module(emitter->recording, id);
    const char *build_id = is_rebuilt(emitter, id) ? emitter->other->build_id : module->build_id;
    text_format(&emitter->modules, "module %.*s ", build_id ? (int)strspn(build_id, "0123456789abcdef") : 1,
                build_id ? build_id : "-");
    text_add_printable(&emitter->modules, text_file_name(is_rebuilt(emitter, id) ? emitter->other->name
                                                         : module->path          ? module->path
                                                                                 : "?"));
    text_add(&emitter->modules, "\n");
    return *number = next;
}

static void note_stack(struct planned_site *site, const struct site_calls *calls,
                       const struct site_record *record)
{
    uint64_t size = record->allocations ? record->allocated / record->allocations : 0;
    uint64_t least = record->sizes_vary ? 0 : size;
    uint64_t most = record->sizes_vary || !size ? PAGE : size;
    site->least_size = least < site->least_size ? least : site->least_size;
    site->most_size = most > site->most_size ? most : site->most_size;
    site->is_indirect |= !calls->is_direct;
    for (size_t i = 0; i < calls->count; i++)
        *map_slot(&site->frames[i], calls->frames[i]->frame.id) = true;
}

/* Callers matter only if the same line also allocates for some that are not planned, whatever the filters. */
static void gather_stacks(struct emitter *emitter, uint32_t process, struct planned_site *sites, size_t count)
{
    struct site_record record;
    SCOPED(drop_cursor) struct record_cursor *records = RECORDING_READ(emitter->recording, &record, process);
    while (count && cursor_next(records)) {
        struct site_calls calls = site_calls_of(&emitter->view->code, record.stack);
        for (struct planned_site *site = sites; site < sites + count; site++) {
            if (calls.key == site->calls.key)
                note_stack(site, &calls, &record);
            else
                site->needs_callers |= calls.first_key == site->calls.first_key;
        }
    }
}

static bool add_call(struct emitter *emitter, struct text *text, const struct planned_site *site,
                     size_t depth)
{
    const struct stack_frame *frame = site->calls.frames[depth];
    text_add(text, "  call");
    size_t length = text->length;
    if (is_rebuilt(emitter, frame->frame.module)) {
        SCOPED(drop_memory) struct chosen_part *ranges = NULL;
        size_t count = frame_has_line(frame)
                           ? emitter->other->find_line(emitter->other->context, frame->location.file,
                                                       frame->location.line, &ranges)
                           : 0;
        for (size_t i = 0; i < count; i++)
            text_format(text, "  %" PRIu64 " 0x%" PRIx64 " 0x%" PRIx64,
                        module_number(emitter, frame->frame.module), ranges[i].start, ranges[i].end);
    }
    for (size_t i = 0; !is_rebuilt(emitter, frame->frame.module) && i < site->frames[depth].capacity; i++) {
        const struct map_entry *entry = &site->frames[depth].entries[i];
        const struct frame_record *call =
            entry->value ? &recording_frame(emitter->recording, (uint32_t)entry->key)->frame : NULL;
        if (call)
            text_format(text, "  %" PRIu64 " 0x%" PRIx64 " 0x%" PRIx64, module_number(emitter, call->module),
                        call->offset - 1, call->offset);
    }
    bool has_any = text->length > length;
    text_add(text, "\n");
    return has_any;
}

static void add_site(struct emitter *emitter, const struct planned_site *site)
{
    const struct chosen_object *chosen = site->chosen;
    SCOPED(drop_memory) char *label = hot_object_label(emitter->view, chosen->object);
    SCOPED(drop_text) struct text text = { 0 };
    text_add(&text, "\n# ");
    text_add_printable(&text, label);
    /* Another build may inline otherwise, and have pointers of another size. */
    unsigned slack = emitter->other != NULL;
    text_format(&text, "\nsite %" PRIu64 " %" PRIu64 " %" PRIu64 " %s\n", chosen->bytes,
                site->least_size >> slack, site->most_size << slack,
                site->is_indirect || emitter->other ? "indirect" : "direct");
    for (size_t depth = 0; depth < (site->needs_callers ? site->calls.count : 1); depth++) {
        if (!site->calls.count || !add_call(emitter, &text, site, depth)) {
            omit(emitter, chosen,
                 emitter->other ? "one of its lines has no code in the other build"
                                : "it is not allocated through malloc");
            return;
        }
    }
    VECTOR_EACH (part, &chosen->parts)
        text_format(&text, "  part %" PRIu64 " %" PRIu64 "\n", part->start, part->end);
    text_add(&emitter->sites, text.bytes);
}

static void add_ranges(struct emitter *emitter, const struct chosen_object *chosen)
{
    const struct heat_object_record *record = &chosen->object->record;
    uint64_t start = record->offset;
    if (is_rebuilt(emitter, record->module) &&
        !emitter->other->find_global(emitter->other->context, record->symbol, &start)) {
        omit(emitter, chosen, "the other build has no such symbol");
        return;
    }
    const struct chosen_part whole = { 0, record->bytes };
    for (size_t i = 0; i < (chosen->is_whole ? 1 : chosen->parts.count); i++) {
        const struct chosen_part *part = chosen->is_whole ? &whole : &chosen->parts.items[i];
        text_format(&emitter->ranges, "range %" PRIu64 " 0x%" PRIx64 " 0x%" PRIx64 "\n",
                    module_number(emitter, record->module), start + part->start,
                    start + (part->end < record->bytes ? part->end : record->bytes));
    }
}

static void add_symbol(struct emitter *emitter, const struct chosen_object *chosen)
{
    static const char *const code_prefixes[] = { "text", "text.hot", "text.startup", "text.unlikely", NULL };
    static const char *const data_prefixes[] = {
        "data", "bss", "rodata", "data.rel", "data.rel.local", "data.rel.ro", "data.rel.ro.local", NULL
    };
    const struct heat_object_record *record = &chosen->object->record;
    bool is_code = record->kind == HEAT_OF_CODE;
    bool is_linked = chosen->is_whole && recording_module(emitter->recording, record->module)->is_program;
    if (!is_linked && !is_code && record->bytes >= 2 * (uint64_t)PAGE) {
        add_ranges(emitter, chosen);
    } else if (!is_linked) {
        omit(emitter, chosen, "it is in a shared library");
    } else if (record->symbol[strspn(record->symbol,
                                     "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.$")]) {
        omit(emitter, chosen, "a linker script cannot spell its symbol");
    } else {
        struct text *text = is_code ? &emitter->code : &emitter->data;
        /* Another build may number or name the clones of a function differently. */
        int length = (int)(is_code ? strcspn(record->symbol, ".") : strlen(record->symbol));
        text_add(text, "        *(");
        for (const char *const *prefix = is_code ? code_prefixes : data_prefixes; *prefix; prefix++)
            text_format(text, ".%s.%.*s ", *prefix, length, record->symbol);
        if (is_code)
            text_format(text, ".text.%.*s.* ", length, record->symbol);
        text->length--;
        text_add(text, ")\n");
    }
}

static void add_section(struct text *fragment, const char *name, const struct text *inputs)
{
    if (inputs->length)
        text_format(fragment,
                    "SECTIONS\n{\n    .fast_%1$s : ALIGN(CONSTANT(MAXPAGESIZE))\n    {\n        "
                    "__fast_%1$s_start = .;\n%2$s"
                    "        . = ALIGN(CONSTANT(COMMONPAGESIZE));\n        __fast_%1$s_end = .;\n    "
                    "}\n}\nINSERT BEFORE .%1$s;\n",
                    name, inputs->bytes);
}

static bool is_from_malloc(struct recording *recording, uint32_t stack)
{
    struct stack_walk walk = recording_walk(recording, stack);
    const struct stack_frame *allocator = stack_walk_next(&walk);
    const char *name = allocator && allocator->location.function ? allocator->location.function : "";
    return text_contains_any(name, (const char *const[]){ "alloc", "memalign", "operator new", NULL });
}

struct emitted emit_placement(struct view *view, const struct advice *advice, uint64_t budget,
                              const struct other_build *other)
{
    struct emitter emitter = { .view = view, .recording = view->code.recording, .other = other };
    SCOPED(drop_chosen_objects)
    struct chosen_objects chosen = chosen_objects_of(&advice->segments, &advice->plan);
    SCOPED(drop_vector) VECTOR(struct planned_site) sites = { 0 };
    VECTOR_EACH (row, &chosen) {
        const struct heat_object_record *record = &row->object->record;
        if (record->stack && is_from_malloc(emitter.recording, record->stack))
            VECTOR_PUSH(&sites, (struct planned_site){ row, site_calls_of(&view->code, record->stack),
                                                       .least_size = UINT64_MAX });
        else if (record->symbol)
            add_symbol(&emitter, row);
        else
            omit(&emitter, row,
                 record->kind == HEAT_OF_HEAP || record->kind == HEAT_OF_STACK
                     ? "the program must map it there itself"
                     : "it has no symbol");
    }
    gather_stacks(&emitter, advice->heat.record.process, sites.items, sites.count);
    VECTOR_EACH (site, &sites) {
        add_site(&emitter, site);
        for (size_t depth = 0; depth < SITE_CALLS; depth++)
            map_clear(&site->frames[depth]);
    }

    struct emitted emitted = { .omissions = emitter.omissions };
    text_add(&emitted.fragment,
             "/* Compile with -ffunction-sections -fdata-sections, and link with -Wl,-T,THIS_FILE. */\n");
    add_section(&emitted.fragment, "text", &emitter.code);
    add_section(&emitted.fragment, "data", &emitter.data);
    if (!emitter.code.length && !emitter.data.length)
        text_add(
            &emitted.fragment,
            "SECTIONS\n{\n    __fast_data_start = .;\n    __fast_data_end = .;\n}\nINSERT BEFORE .data;\n");
    text_format(&emitted.plan, "memloupe-plan 1\nbudget %" PRIu64 "\n%s%s%s", budget,
                text_string(&emitter.modules), text_string(&emitter.ranges), text_string(&emitter.sites));
    struct text *texts[] = { &emitter.modules, &emitter.sites, &emitter.ranges, &emitter.code,
                             &emitter.data };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        drop_text(texts[i]);
    map_clear(&emitter.module_numbers);
    return emitted;
}

void drop_emitted(struct emitted *emitted)
{
    drop_text(&emitted->fragment);
    drop_text(&emitted->plan);
    drop_text(&emitted->omissions);
}
