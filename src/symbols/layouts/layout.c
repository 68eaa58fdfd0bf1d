/* Keeps the layouts of a file. One that comes from the cache has no DWARF behind it, so each remembers the
 * question that led to it: when one of its targets is not in the cache, the questions are asked again. */
#include "symbols/layouts/layout.h"

#include "base/scoped.h"
#include "base/text.h"
#include "symbols/byte_cursor.h"
#include "symbols/code/module_code.h"
#include "symbols/inquiry.h"
#include "symbols/layouts/containers.h"
#include "symbols/packing.h"

enum { NO_LAYOUT = 1 };

/* They follow those of inquiry.c, which shares the cache. */
enum topic { ASK_VARIABLE = 64, ASK_LOCAL_STATIC, ASK_FRAME, ASK_NAME, ASK_CLOSURE, ASK_TARGET };

struct question {
    enum topic topic;
    uint64_t number; /* An offset, or the position of a part. */
    const char *name;
    struct kept_layout *parent;
};

struct kept_layout {
    struct layout layout;
    struct question origin;
    struct target *targets; /* One for each part, once the DWARF has been read. */
};

struct layouts {
    struct arena arena;
    struct map by_question, by_key;
};

void layouts_free(struct layouts *layouts)
{
    if (!layouts)
        return;
    arena_clear(&layouts->arena);
    map_clear(&layouts->by_question);
    map_clear(&layouts->by_key);
    free(layouts);
}

static void pack_numbers(struct text *bytes, const uint64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        pack_number(bytes, numbers[i]);
}

static void pack(const struct layout *layout, struct text *bytes)
{
    const uint64_t numbers[] = { layout->form,       layout->size,    layout->is_record,  layout->is_rusts,
                                 layout->is_partial, layout->is_open, layout->parts.count };
    pack_text(bytes, layout->name);
    pack_numbers(bytes, numbers, COUNT_OF(numbers));
    VECTOR_EACH (part, &layout->parts) {
        const uint64_t fields[] = { part->start,      part->end,         part->kind,       part->is_array,
                                    part->base,       part->is_value,    part->piece,      part->is_lent,
                                    part->is_pointer, part->target_mark, part->steps.count };
        pack_numbers(bytes, fields, COUNT_OF(fields));
        pack_text(bytes, part->member);
        VECTOR_EACH (step, &part->steps) {
            pack_text(bytes, step->text);
            pack_text(bytes, step->type);
        }
    }
}

/* No item is shorter than a byte. */
static size_t take_count(struct byte_cursor *in)
{
    uint64_t count = cursor_uleb128(in);
    return count <= in->left ? count : 0;
}

static void unpack_part(struct byte_cursor *in, struct arena *arena, struct layout_part *part)
{
    part->start = cursor_uleb128(in);
    part->end = cursor_uleb128(in);
    part->kind = (enum word_kind)cursor_uleb128(in);
    part->is_array = cursor_uleb128(in);
    part->base = (uint32_t)cursor_uleb128(in);
    part->is_value = cursor_uleb128(in);
    part->piece = cursor_uleb128(in);
    part->is_lent = cursor_uleb128(in);
    part->is_pointer = cursor_uleb128(in);
    part->target_mark = cursor_uleb128(in);
    part->steps.count = take_count(in);
    part->steps.items = arena_allocate(arena, part->steps.count * sizeof *part->steps.items);
    part->member = cursor_string(in);
    VECTOR_EACH (step, &part->steps) {
        step->text = cursor_string(in);
        step->type = cursor_string(in);
    }
}

static struct kept_layout *unpack(struct symbol_file *file, struct question origin, const void *bytes,
                                  size_t size)
{
    struct arena *arena = &file->layouts->arena;
    uint64_t key = 0;
    for (size_t i = 0; i < size; i++)
        key = hash_step(key, ((const unsigned char *)bytes)[i]);
    uint64_t known = map_get(&file->layouts->by_key, key);
    if (known || !size)
        return (struct kept_layout *)(uintptr_t)known;
    struct byte_cursor in = { .next = arena_copy(arena, bytes, size), .left = size };
    struct kept_layout *kept = arena_allocate(arena, sizeof *kept);
    origin.name = arena_text(arena, origin.name);
    *kept = (struct kept_layout){ .layout.key = key, .layout.file = file, .origin = origin };
    struct layout *layout = &kept->layout;
    layout->name = cursor_string(&in);
    layout->form = (enum layout_form)cursor_uleb128(&in);
    layout->size = cursor_uleb128(&in);
    layout->is_record = cursor_uleb128(&in);
    layout->is_rusts = cursor_uleb128(&in);
    layout->is_partial = cursor_uleb128(&in);
    layout->is_open = cursor_uleb128(&in);
    layout->parts.count = take_count(&in);
    layout->parts.items = arena_allocate(arena, layout->parts.count * sizeof *layout->parts.items);
    VECTOR_EACH (part, &layout->parts)
        unpack_part(&in, arena, part);
    if (in.failed)
        return NULL;
    *map_slot(&file->layouts->by_key, key) = (uintptr_t)kept;
    return kept;
}

static Dwarf_Die find_closure(struct module_code *code, uint64_t offset)
{
    Dwarf_Die innermost = module_code_function(code, offset - 1);
    if (innermost.addr)
        debug_info_inlined(code->info, offset - 1, &innermost, 1);
    return innermost.addr ? containers_closure(innermost) : innermost;
}

static void keep_targets(struct kept_layout *kept, const struct outline *outline)
{
    if (kept && !kept->targets && outline->targets.count == kept->layout.parts.count &&
        outline->targets.count)
        kept->targets = arena_copy(&kept->layout.file->layouts->arena, outline->targets.items,
                                   outline->targets.count * sizeof *outline->targets.items);
}

/* Leaves the outline without a name if there is no answer. */
static void work_out(struct symbol_file *file, struct question question, struct outline *outline)
{
    struct module_code *code = inquiry_code(file, &outline->describer);
    struct type_index *index = outline->describer->index;
    struct kept_layout *parent = question.parent;
    struct target target = { .form = TARGET_OBJECT };
    if (!index)
        return;
    if (parent && !parent->targets) {
        SCOPED(drop_outline) struct outline again = { 0 };
        work_out(file, parent->origin, &again);
        keep_targets(parent, &again);
    }
    if (parent)
        target = parent->targets ? parent->targets[question.number] : (struct target){ 0 };
    else if (question.topic == ASK_NAME)
        target.type = type_index_find(index, question.name, (Dwarf_Die){ 0 });
    else if (question.topic == ASK_FRAME)
        target = (struct target){ TARGET_FRAME, module_code_function(code, question.number - 1),
                                  .header = question.number };
    else if (question.topic == ASK_CLOSURE)
        target = (struct target){ TARGET_CLOSURE, .type = find_closure(code, question.number) };
    else
        target.type =
            entry_type(type_index_variable(index, question.number, question.topic == ASK_LOCAL_STATIC));
    if (target.form != TARGET_NONE && (target.type.addr || target.form == TARGET_TEXT))
        outline_make(outline, target);
}

static struct kept_layout *answer(struct symbol_file *file, struct question question, uint64_t key)
{
    if (file->cache && cache_get(file->cache, key, &file->answer))
        return unpack(file, question, file->answer.items, file->answer.count);
    SCOPED(drop_outline) struct outline outline = { 0 };
    SCOPED(drop_text) struct text bytes = { 0 };
    work_out(file, question, &outline);
    if (outline.layout.name && (outline.layout.size || outline.layout.parts.count))
        pack(&outline.layout, &bytes);
    if (file->cache && module_code_is_complete(inquiry_code(file, &outline.describer)))
        cache_put(file->cache, key, &(byte_list){ (unsigned char *)bytes.bytes, bytes.length, bytes.length });
    struct kept_layout *kept = unpack(file, question, bytes.bytes, bytes.length);
    keep_targets(kept, &outline);
    return kept;
}

static const struct layout *ask(struct symbol_file *file, struct question question)
{
    if (!file || symbol_file_is_language_library(file))
        return NULL;
    if (!file->layouts)
        file->layouts = xcalloc(1, sizeof *file->layouts);
    uint64_t key = hash_step(hash_step(hash_text(question.topic, question.name), question.number),
                             question.parent ? question.parent->layout.key : 0);
    uint64_t known = map_get(&file->layouts->by_question, key);
    if (!known) {
        struct kept_layout *kept =
            symbol_file_begin_reading(file) && file->dwarf_image ? answer(file, question, key) : NULL;
        known = symbol_file_end_reading(file) && kept ? (uintptr_t)kept : NO_LAYOUT;
        *map_slot(&file->layouts->by_question, key) = known;
    }
    return known == NO_LAYOUT ? NULL : (const struct layout *)(uintptr_t)known;
}

const struct layout *layout_of_variable(struct symbol_file *file, uint64_t offset, bool is_thread_local,
                                        bool is_in_function)
{
    return ask(file, (struct question){ is_in_function ? ASK_LOCAL_STATIC : ASK_VARIABLE,
                                        .number = offset + (is_thread_local ? THREAD_LOCALS : 0) });
}

const struct layout *layout_of_frame(struct symbol_file *file, uint64_t offset)
{
    return ask(file, (struct question){ ASK_FRAME, .number = offset });
}

const struct layout *layout_of_name(struct symbol_file *file, const char *name)
{
    return ask(file, (struct question){ ASK_NAME, .name = name });
}

const struct layout *layout_of_closure(struct symbol_file *file, uint64_t offset)
{
    return ask(file, (struct question){ ASK_CLOSURE, .number = offset });
}

const struct layout *layout_of_target(const struct layout *layout, const struct layout_part *part)
{
    struct kept_layout *parent = (struct kept_layout *)layout;
    return ask(layout->file,
               (struct question){ ASK_TARGET, (uint64_t)(part - layout->parts.items), .parent = parent });
}
