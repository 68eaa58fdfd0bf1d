#include "symbols/layouts/outline.h"

#include "base/scoped.h"
#include "base/text.h"
#include "symbols/code/variables.h"
#include "symbols/layouts/containers.h"

#include <ctype.h>

enum { WORD = 8, DEEPEST_NESTING = 64, MOST_ENTRIES = 1 << 18 };

static const char *keep(struct outline *outline, char *text)
{
    SCOPED(drop_memory) char *owned = text;
    return arena_text(&outline->texts, owned);
}

static const char *name_of(struct outline *outline, Dwarf_Die type)
{
    const char *name = keep(outline, describe_name(outline->describer, type));
    return strstr(name, "{unnamed}") ? "" : name;
}

static uint64_t size_of(struct outline *outline, Dwarf_Die type)
{
    return type_index_size(outline->describer->index, type);
}

/* "Folder.files", by the innermost record that has a name. */
static const char *member_name(struct outline *outline)
{
    for (size_t i = outline->path.count; i--;) {
        Dwarf_Die record = outline->path.items[i].record;
        const char *name = entry_name(type_bare(record));
        if (!name && record.addr)
            name = name_of(outline, record);
        if (!name || !*name)
            continue;
        struct text text = { 0 };
        text_add_bytes(&text, name, strcspn(name, "<"));
        for (; i < outline->path.count; i++)
            text_add(&text, outline->path.items[i].record.addr ? outline->path.items[i].text : "");
        return keep(outline, text_take(&text));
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

struct layout_part *outline_add_part(struct outline *outline, uint64_t start, uint64_t size,
                                     enum word_kind kind, struct target target)
{
    struct layout_part part = { .start = start,
                                .end = size == UINT64_MAX ? size : start + size,
                                .kind = kind,
                                .member = member_name(outline) };
    part.target_mark = mark_of(target.type);
    VECTOR_EACH (step, &outline->path)
        VECTOR_PUSH(&part.steps, (struct layout_step){ step->text, name_of(outline, step->type) });
    VECTOR_PUSH(&outline->layout.parts, part);
    VECTOR_PUSH(&outline->targets, target);
    return &outline->layout.parts.items[outline->layout.parts.count - 1];
}

void outline_add_step(struct outline *outline, struct outline_step step, struct spot spot)
{
    VECTOR_PUSH(&outline->path, step);
    outline_add_object(
        outline, step.type,
        (struct spot){
            .offset = spot.offset, .end = spot.end, .pointer_kind = WORD_POINTER, .depth = spot.depth });
    outline->path.count--;
}

static bool is_byte(Dwarf_Die bare)
{
    return !type_is_record(bare) && entry_number(bare, DW_AT_byte_size, 0) == 1;
}

static void add_array(struct outline *outline, Dwarf_Die array, struct spot spot)
{
    Dwarf_Die element = entry_type(array);
    uint64_t size = size_of(outline, array);
    uint64_t stride = size_of(outline, element);
    bool may_run_on =
        size <= stride && spot.offset + size + WORD > outline->layout.size && outline->path.count;
    outline->layout.is_open |= may_run_on;
    if (may_run_on)
        size = UINT64_MAX;
    if (is_byte(type_bare(element))) {
        if (size >= WORD)
            outline_add_part(outline, spot.offset, size, WORD_BYTES, (struct target){ 0 });
        return;
    }
    if (stride < WORD)
        return;
    size_t before = outline->path.count;
    EACH_CHILD (dimension, array)
        VECTOR_PUSH(&outline->path, (struct outline_step){ .text = "[]", .type = element });
    outline_add_part(outline, spot.offset, size, WORD_NESTED,
                     (struct target){ TARGET_OBJECT, .type = element });
    outline->path.count = before;
}

/* Rust calls a tuple's fields __0 and so on, and gcc puts __ before the name of what a lambda captures. */
static const char *step_of_member(struct outline *outline, Dwarf_Die record, const char *name)
{
    bool is_decorated =
        text_starts_with(name, "__") &&
        (isdigit((unsigned char)name[2]) || (!entry_name(record) && entry_language(record) != DW_LANG_C11 &&
                                             entry_language(record) != DW_LANG_C99));
    return keep(outline, xasprintf(".%s", name + (is_decorated ? 2 : 0)));
}

/* How far a member can reach, which for a type that is only declared is all that is known of its size. */
static uint64_t end_of_member(struct outline *outline, Dwarf_Die record, uint64_t position)
{
    uint64_t end = 8 * size_of(outline, record);
    EACH_CHILD (other, type_index_complete(outline->describer->index, record)) {
        uint64_t next;
        if (member_is_stored(other) && member_position(other, &next) && next > position && next < end)
            end = next;
    }
    return end / 8;
}

/* `scope` is the record, or one of the variants of a Rust enum in it. */
static void add_members(struct outline *outline, Dwarf_Die record, Dwarf_Die scope, struct spot spot,
                        bool are_hidden)
{
    EACH_CHILD (member, scope) {
        int tag = entry_tag(member);
        uint64_t position;
        if ((tag == DW_TAG_variant_part || tag == DW_TAG_variant) && spot.depth++ < DEEPEST_NESTING) {
            add_members(outline, record, member, spot, are_hidden);
            spot.depth--;
        }
        if (!member_is_stored(member) || entry_has(member, DW_AT_bit_size) ||
            (entry_has(member, DW_AT_artificial) && entry_name(type_bare(record))))
            continue;
        if (!member_position(member, &position))
            continue;
        struct spot inner = spot;
        inner.offset += position / 8;
        inner.is_base = tag == DW_TAG_inheritance;
        if (entry_has(type_bare(entry_type(member)), DW_AT_declaration))
            inner.end = spot.offset + end_of_member(outline, record, position);
        if (are_hidden || tag == DW_TAG_inheritance || !entry_name(member))
            outline_add_object(outline, entry_type(member), inner);
        else
            outline_add_step(
                outline,
                (struct outline_step){ step_of_member(outline, type_bare(record), entry_name(member)),
                                       entry_type(member), record },
                inner);
    }
}

/* Counts the virtual bases that have members, and leaves the last in `found`. */
static unsigned find_virtual_bases(struct outline *outline, Dwarf_Die record, Dwarf_Die *found,
                                   unsigned depth)
{
    unsigned count = 0;
    EACH_CHILD (member, record) {
        uint64_t position;
        if (entry_tag(member) != DW_TAG_inheritance || depth > LONGEST_TYPE_CHAIN ||
            ++outline->entries_seen > MOST_ENTRIES)
            continue;
        Dwarf_Die base = type_index_complete(outline->describer->index, entry_type(member));
        if (!member_position(member, &position) && base.addr != found->addr &&
            size_of(outline, base) != WORD) {
            *found = base;
            count++;
        }
        count += find_virtual_bases(outline, base, found, depth + 1);
    }
    return count;
}

/* A single virtual base ends the whole object. Where several lie, only the vtable says. */
static void add_virtual_base(struct outline *outline, Dwarf_Die record, struct spot spot)
{
    Dwarf_Die base = { 0 };
    unsigned count = find_virtual_bases(outline, record, &base, 0);
    uint64_t size = size_of(outline, base);
    if (count == 1 && size && size < size_of(outline, record)) {
        spot.offset += (size_of(outline, record) - size) / WORD * WORD;
        spot.is_base = true;
        outline_add_object(outline, base, spot);
    } else if (count) {
        outline->layout.is_partial = true;
    }
}

static void add_record(struct outline *outline, Dwarf_Die declared, Dwarf_Die record, struct spot spot)
{
    enum library_record kind = containers_add(outline, record, &spot);
    if (kind == LIBRARY_RECORD_DONE)
        return;
    if (entry_has(record, DW_AT_declaration) && spot.end > spot.offset)
        outline_add_part(outline, spot.offset, spot.end - spot.offset, WORD_BYTES, (struct target){ 0 });
    else if (entry_has(record, DW_AT_declaration))
        outline->layout.is_partial = true;
    add_members(outline, declared, record, spot, kind == LIBRARY_RECORD_HIDDEN);
    if (!spot.is_base)
        add_virtual_base(outline, record, spot);
}

static void add_pointer(struct outline *outline, Dwarf_Die pointer, struct spot spot)
{
    Dwarf_Die target = entry_type(pointer);
    if (entry_tag(type_bare(target)) == DW_TAG_subroutine_type)
        return;
    bool is_box = entry_name(pointer) && text_starts_with(entry_name(pointer), "alloc::boxed::Box<");
    outline_add_part(outline, spot.offset, WORD, is_box ? WORD_UNIQUE : spot.pointer_kind,
                     containers_target(outline, target, spot.container))
        ->is_array = spot.points_to_array;
}

void outline_add_object(struct outline *outline, Dwarf_Die type, struct spot spot)
{
    if (++spot.depth > DEEPEST_NESTING || ++outline->entries_seen > MOST_ENTRIES) {
        outline->layout.is_partial = true;
        return;
    }
    Dwarf_Die bare = type_index_complete(outline->describer->index, type);
    uint64_t encoding = entry_number(bare, DW_AT_encoding, 0);
    if (type_is_pointer(bare))
        add_pointer(outline, bare, spot);
    else if (entry_tag(bare) == DW_TAG_array_type)
        add_array(outline, bare, spot);
    else if (type_is_record(bare))
        add_record(outline, type, bare, spot);
    else if ((encoding == DW_ATE_unsigned || encoding == DW_ATE_signed) && size_of(outline, bare) == WORD)
        outline_add_part(outline, spot.offset, WORD, WORD_NUMBER, (struct target){ 0 });
}

static void make_frame(struct outline *outline, Dwarf_Die function, uint64_t offset)
{
    SCOPED(drop_vector) struct variable_list variables = { 0 };
    variables_read(function, &variables);
    VECTOR_EACH (variable, &variables) {
        const char *name = entry_name(variable->entry);
        if (!name || variable->base == REGISTER_NONE || offset - 1 < variable->start ||
            offset - 1 >= variable->end || (!variable->in_memory && variable->offset))
            continue;
        VECTOR_PUSH(&outline->path, (struct outline_step){ .text = name, .type = variable->type });
        struct layout_part *part =
            outline_add_part(outline, variable->offset,
                             variable->piece_size ? variable->piece_size : size_of(outline, variable->type),
                             WORD_NESTED, (struct target){ TARGET_OBJECT, .type = variable->type });
        outline->path.count--;
        part->base = variable->base;
        part->is_value = !variable->in_memory;
        part->is_lent = entry_tag(variable->entry) == DW_TAG_formal_parameter ||
                        entry_inherits(variable->entry, DW_AT_artificial) ||
                        entry_tag(type_bare(variable->type)) != DW_TAG_pointer_type;
        part->is_pointer = variable->is_pointer;
        part->piece = variable->piece_offset;
        part->member = entry_name(variable->function) ? entry_name(variable->function) : "";
    }
}

static void make_object(struct outline *outline, Dwarf_Die type)
{
    Dwarf_Die bare = type_index_complete(outline->describer->index, type);
    outline->layout.name = name_of(outline, containers_payload(outline, type));
    outline->layout.size = size_of(outline, type);
    outline->layout.is_record = type_is_record(bare);
    outline->layout.form = is_byte(bare) ? LAYOUT_TEXT : LAYOUT_OBJECT;
    outline_add_object(outline, type, (struct spot){ .pointer_kind = WORD_POINTER });
}

void outline_make(struct outline *outline, struct target target)
{
    outline->layout.name = target.container.addr ? name_of(outline, target.container) : "";
    outline->layout.is_rusts = entry_language(target.type) == DW_LANG_Rust;
    if (target.form == TARGET_FRAME)
        make_frame(outline, target.type, target.header);
    else if (target.form == TARGET_OBJECT || target.form == TARGET_CLOSURE)
        make_object(outline, target.type);
    else
        containers_make_block(outline, target);
    if (target.form == TARGET_CLOSURE && !*outline->layout.name) {
        outline->layout.name = "lambda";
        VECTOR_EACH (part, &outline->layout.parts)
            if (part->steps.count && !*part->member)
                part->member = keep(outline, xasprintf("lambda%s", part->steps.items->text));
    }
}

void drop_outline(struct outline *outline)
{
    VECTOR_EACH (part, &outline->layout.parts)
        free(part->steps.items);
    free(outline->layout.parts.items);
    free(outline->targets.items);
    free(outline->path.items);
    arena_clear(&outline->texts);
}
