#include "symbols/layouts/draft.h"

#include "base/scoped.h"
#include "base/text.h"
#include "symbols/code/variables.h"
#include "symbols/layouts/containers.h"

#include <ctype.h>

enum { WORD = 8, DEEPEST_NESTING = 64, MOST_ENTRIES = 1 << 18 };

static const char *keep(struct draft *draft, char *text)
{
    SCOPED(drop_memory) char *owned = text;
    return arena_text(&draft->texts, owned);
}

static const char *name_of(struct draft *draft, Dwarf_Die type)
{
    const char *name = keep(draft, describe_name(draft->describer, type));
    return strstr(name, "{unnamed}") ? "" : name;
}

static uint64_t size_of(struct draft *draft, Dwarf_Die type)
{
    return type_index_size(draft->describer->index, type);
}

/* "Folder.files", by the innermost record that has a name. */
static const char *member_name(struct draft *draft)
{
    for (size_t i = draft->path.count; i--;) {
        Dwarf_Die record = draft->path.items[i].record;
        const char *name = entry_name(type_bare(record));
        if (!name && record.addr)
            name = name_of(draft, record);
        if (!name || !*name)
            continue;
        struct text text = { 0 };
        text_add_bytes(&text, name, strcspn(name, "<"));
        for (; i < draft->path.count; i++)
            text_add(&text, draft->path.items[i].record.addr ? draft->path.items[i].text : "");
        return keep(draft, text_take(&text));
    }
    return "";
}

/* Two files may each have a `struct node` of their own. */
static uint64_t mark_of(Dwarf_Die type)
{
    type = type_bare(type);
    for (int i = 0; i < LONGEST_TYPE_CHAIN && (type_is_pointer(type) || entry_tag(type) == DW_TAG_array_type);
         i++)
        type = type_bare(entry_type(type));
    return entry_number(type, DW_AT_decl_line, 0) << 24 ^ entry_number(type, DW_AT_byte_size, 0);
}

struct layout_part *draft_add_part(struct draft *draft, uint64_t start, uint64_t size, enum part_kind kind,
                                   struct target target)
{
    struct layout_part part = { .start = start,
                                .end = size == UINT64_MAX ? size : start + size,
                                .kind = kind,
                                .member = member_name(draft) };
    part.target_mark = mark_of(target.type);
    VECTOR_EACH (step, &draft->path)
        VECTOR_PUSH(&part.steps, (struct layout_step){ step->text, name_of(draft, step->type) });
    VECTOR_PUSH(&draft->layout.parts, part);
    VECTOR_PUSH(&draft->targets, target);
    return &draft->layout.parts.items[draft->layout.parts.count - 1];
}

void draft_add_step(struct draft *draft, struct draft_step step, struct spot spot)
{
    VECTOR_PUSH(&draft->path, step);
    draft_add_object(
        draft, step.type,
        (struct spot){ .offset = spot.offset, .pointer_kind = PART_POINTER, .depth = spot.depth });
    draft->path.count--;
}

static bool is_byte(Dwarf_Die bare)
{
    return !type_is_record(bare) && entry_number(bare, DW_AT_byte_size, 0) == 1;
}

static void add_array(struct draft *draft, Dwarf_Die array, struct spot spot)
{
    Dwarf_Die element = entry_type(array);
    uint64_t size = size_of(draft, array);
    uint64_t stride = size_of(draft, element);
    bool may_run_on = size <= stride && spot.offset + size + WORD > draft->layout.size && draft->path.count;
    draft->layout.is_open |= may_run_on;
    if (may_run_on)
        size = UINT64_MAX;
    if (is_byte(type_bare(element))) {
        if (size >= WORD)
            draft_add_part(draft, spot.offset, size, PART_BYTES, (struct target){ 0 });
        return;
    }
    if (stride < WORD)
        return;
    size_t before = draft->path.count;
    EACH_CHILD (dimension, array)
        VECTOR_PUSH(&draft->path, (struct draft_step){ .text = "[]", .type = element });
    draft_add_part(draft, spot.offset, size, PART_NESTED, (struct target){ TARGET_OBJECT, .type = element });
    draft->path.count = before;
}

/* Rust calls a tuple's fields __0 and so on, and gcc puts __ before the name of what a lambda captures. */
static const char *step_of_member(struct draft *draft, Dwarf_Die record, const char *name)
{
    bool is_decorated =
        text_starts_with(name, "__") &&
        (isdigit((unsigned char)name[2]) || (!entry_name(record) && entry_language(record) != DW_LANG_C11 &&
                                             entry_language(record) != DW_LANG_C99));
    return keep(draft, xasprintf(".%s", name + (is_decorated ? 2 : 0)));
}

/* `scope` is the record, or one of the variants of a Rust enum in it. */
static void add_members(struct draft *draft, Dwarf_Die record, Dwarf_Die scope, struct spot spot,
                        bool are_hidden)
{
    EACH_CHILD (member, scope) {
        int tag = entry_tag(member);
        uint64_t position;
        if ((tag == DW_TAG_variant_part || tag == DW_TAG_variant) && spot.depth++ < DEEPEST_NESTING) {
            add_members(draft, record, member, spot, are_hidden);
            spot.depth--;
        }
        if (!member_is_stored(member) || entry_has(member, DW_AT_bit_size) ||
            (entry_has(member, DW_AT_artificial) && entry_name(type_bare(record))))
            continue;
        if (!member_position(member, &position)) {
            draft->layout.is_partial = true;
            continue;
        }
        struct spot inner = spot;
        inner.offset += position / 8;
        if (are_hidden || tag == DW_TAG_inheritance || !entry_name(member))
            draft_add_object(draft, entry_type(member), inner);
        else
            draft_add_step(draft,
                           (struct draft_step){ step_of_member(draft, type_bare(record), entry_name(member)),
                                                entry_type(member), record },
                           inner);
    }
}

static void add_record(struct draft *draft, Dwarf_Die declared, Dwarf_Die record, struct spot spot)
{
    enum library_record kind = containers_add(draft, record, &spot);
    if (kind == LIBRARY_RECORD_DONE)
        return;
    draft->layout.is_partial |= entry_has(record, DW_AT_declaration);
    add_members(draft, declared, record, spot, kind == LIBRARY_RECORD_HIDDEN);
}

static void add_pointer(struct draft *draft, Dwarf_Die pointer, struct spot spot)
{
    Dwarf_Die target = entry_type(pointer);
    if (entry_tag(type_bare(target)) == DW_TAG_subroutine_type)
        return;
    bool is_box = entry_name(pointer) && text_starts_with(entry_name(pointer), "alloc::boxed::Box<");
    draft_add_part(draft, spot.offset, WORD, is_box ? PART_UNIQUE : spot.pointer_kind,
                   containers_target(draft, target, spot.container))
        ->is_array = spot.points_to_array;
}

void draft_add_object(struct draft *draft, Dwarf_Die type, struct spot spot)
{
    if (++spot.depth > DEEPEST_NESTING || ++draft->entries_seen > MOST_ENTRIES) {
        draft->layout.is_partial = true;
        return;
    }
    Dwarf_Die bare = type_index_complete(draft->describer->index, type);
    uint64_t encoding = entry_number(bare, DW_AT_encoding, 0);
    if (type_is_pointer(bare))
        add_pointer(draft, bare, spot);
    else if (entry_tag(bare) == DW_TAG_array_type)
        add_array(draft, bare, spot);
    else if (type_is_record(bare))
        add_record(draft, type, bare, spot);
    else if ((encoding == DW_ATE_unsigned || encoding == DW_ATE_signed) && size_of(draft, bare) == WORD)
        draft_add_part(draft, spot.offset, WORD, PART_NUMBER, (struct target){ 0 });
}

static void make_frame(struct draft *draft, Dwarf_Die function, uint64_t offset)
{
    SCOPED(drop_vector) struct variable_list variables = { 0 };
    variables_read(function, &variables);
    VECTOR_EACH (variable, &variables) {
        const char *name = entry_name(variable->entry);
        if (!name || variable->base == REGISTER_NONE || offset - 1 < variable->start ||
            offset - 1 >= variable->end || (!variable->in_memory && variable->offset))
            continue;
        VECTOR_PUSH(&draft->path, (struct draft_step){ .text = name, .type = variable->type });
        struct layout_part *part =
            draft_add_part(draft, variable->offset,
                           variable->piece_size ? variable->piece_size : size_of(draft, variable->type),
                           PART_NESTED, (struct target){ TARGET_OBJECT, .type = variable->type });
        draft->path.count--;
        part->base = variable->base;
        part->is_value = !variable->in_memory;
        part->is_lent = variable->is_pointer && entry_tag(variable->entry) == DW_TAG_formal_parameter;
        part->piece = variable->piece_offset;
        part->member = entry_name(variable->function) ? entry_name(variable->function) : "";
    }
}

static void make_object(struct draft *draft, Dwarf_Die type)
{
    Dwarf_Die bare = type_index_complete(draft->describer->index, type);
    draft->layout.name = name_of(draft, containers_payload(draft, type));
    draft->layout.size = size_of(draft, type);
    draft->layout.is_record = type_is_record(bare);
    draft->layout.form = is_byte(bare) ? LAYOUT_TEXT : LAYOUT_OBJECT;
    draft_add_object(draft, type, (struct spot){ .pointer_kind = PART_POINTER });
}

void draft_make(struct draft *draft, struct target target)
{
    draft->layout.name = target.container.addr ? name_of(draft, target.container) : "";
    draft->layout.is_rusts = entry_language(target.type) == DW_LANG_Rust;
    if (target.form == TARGET_FRAME)
        make_frame(draft, target.type, target.header);
    else if (target.form == TARGET_OBJECT || target.form == TARGET_CLOSURE)
        make_object(draft, target.type);
    else
        containers_make_block(draft, target);
    if (target.form == TARGET_CLOSURE && !*draft->layout.name) {
        draft->layout.name = "lambda";
        VECTOR_EACH (part, &draft->layout.parts)
            if (part->steps.count && !*part->member)
                part->member = keep(draft, xasprintf("lambda%s", part->steps.items->text));
    }
}

void drop_draft(struct draft *draft)
{
    VECTOR_EACH (part, &draft->layout.parts)
        free(part->steps.items);
    free(draft->layout.parts.items);
    free(draft->targets.items);
    free(draft->path.items);
    arena_clear(&draft->texts);
}
