#include "symbols/types/describe.h"

#include "base/scoped.h"
#include "base/text.h"
#include "symbols/types/spelling.h"

#include <inttypes.h>

enum { MOST_PREFIXES = 64, MOST_MEMBERS = 4096 };

static const char unnamed[] = "{unnamed}";

/* A record goes by its own name if it has one, so that its typedefs do not split its figures. Anything else
 * keeps a typedef such as uint32_t, but not a class's value_type or a library's __private_t. */
static Dwarf_Die naming_entry(struct describer *describer, Dwarf_Die type)
{
    Dwarf_Die bare = type_bare(type);
    bool is_tagged = type_is_record(bare) || entry_tag(bare) == DW_TAG_enumeration_type;
    Dwarf_Die chosen = bare;
    if (is_tagged && entry_name(bare))
        return bare;
    for (int i = 0; i < LONGEST_TYPE_CHAIN && type.addr != bare.addr; i++, type = entry_type(type)) {
        const char *name = entry_tag(type) == DW_TAG_typedef ? entry_name(type) : NULL;
        if (name && is_tagged)
            chosen = type;
        else if (name && *name != '_' && !type_is_record(type_index_scope(describer->index, type)))
            return type;
    }
    return chosen;
}

static void add_name(struct describer *describer, struct text *out, Dwarf_Die type, unsigned depth);

static void add_parameters(struct describer *describer, struct text *out, Dwarf_Die function, unsigned depth)
{
    /* Only the outermost are spelt out, since damaged types could branch without end. */
    enum { DEEPEST = 3 };
    const char *separator = "";
    text_add(out, "(");
    EACH_CHILD (parameter, function) {
        if (entry_has(parameter, DW_AT_artificial))
            continue;
        text_add(out, separator);
        separator = ", ";
        if (entry_tag(parameter) != DW_TAG_formal_parameter || depth > DEEPEST) {
            text_add(out, "...");
            break;
        }
        add_name(describer, out, entry_type(parameter), depth + 1);
    }
    text_add(out, ")");
}

static void add_name(struct describer *describer, struct text *out, Dwarf_Die type, unsigned depth)
{
    type = naming_entry(describer, type);
    int tag = entry_tag(type);
    if (entry_name(type)) {
        SCOPED(drop_memory) char *full = type_index_full_name(describer->index, type);
        SCOPED(drop_memory)
        char *normal = entry_language(type) == DW_LANG_Rust ? spelling_rust(full) : spelling_normal(full);
        text_add(out, normal);
    } else if (!type.addr || depth > LONGEST_TYPE_CHAIN) {
        text_add(out, type.addr ? unnamed : "void");
    } else if (type_is_pointer(type) || tag == DW_TAG_ptr_to_member_type) {
        Dwarf_Die target = naming_entry(describer, entry_type(type));
        bool is_function = entry_tag(target) == DW_TAG_subroutine_type;
        add_name(describer, out, is_function ? entry_type(target) : target, depth + 1);
        text_add(out, text_ends_with(text_string(out), "*") ? "" : " ");
        text_add(out, is_function ? "(" : "");
        if (tag == DW_TAG_ptr_to_member_type) {
            add_name(describer, out, entry_linked_type(type, DW_AT_containing_type), LONGEST_TYPE_CHAIN + 1);
            text_add(out, "::");
        }
        text_add(out, tag == DW_TAG_reference_type ? "&" : "*");
        if (is_function) {
            text_add(out, ")");
            add_parameters(describer, out, target, depth + 1);
        }
    } else if (tag == DW_TAG_array_type) {
        add_name(describer, out, entry_type(type), depth + 1);
        EACH_CHILD (subrange, type) {
            if (subrange_length(subrange))
                text_format(out, "[%" PRIu64 "]", subrange_length(subrange));
            else
                text_add(out, "[]");
        }
    } else {
        text_add(out, unnamed);
    }
}

char *describe_name(struct describer *describer, Dwarf_Die type)
{
    struct text name = { 0 };
    add_name(describer, &name, type, 0);
    return text_take(&name);
}

static uint32_t alignment_of(struct describer *describer, Dwarf_Die type, unsigned depth);

static uint32_t member_alignment(struct describer *describer, Dwarf_Die member, unsigned depth)
{
    uint32_t stated = (uint32_t)entry_number(member, DW_AT_alignment, 0);
    return stated ? stated : alignment_of(describer, entry_type(member), depth + 1);
}

/* DWARF states it only where the source did. */
static uint32_t alignment_of(struct describer *describer, Dwarf_Die type, unsigned depth)
{
    uint64_t alignment = entry_number(type, DW_AT_alignment, 0);
    type = type_index_complete(describer->index, type);
    if (!alignment)
        alignment =
            entry_number(type, DW_AT_alignment, map_get(&describer->alignments, (uintptr_t)type.addr));
    if (alignment || depth > LONGEST_TYPE_CHAIN)
        return (uint32_t)alignment ? (uint32_t)alignment : 1;
    if (entry_tag(type) == DW_TAG_array_type && !entry_has(type, DW_AT_GNU_vector))
        return alignment_of(describer, entry_type(type), depth + 1);
    uint64_t size = type_index_size(describer->index, type);
    bool is_pair = entry_number(type, DW_AT_encoding, 0) == DW_ATE_complex_float ||
                   (entry_tag(type) == DW_TAG_ptr_to_member_type && size == 16);
    alignment = type_is_record(type) || size < 2 || size > 64 ? 1 : size >> is_pair;
    *map_slot(&describer->alignments, (uintptr_t)type.addr) = alignment;
    EACH_CHILD (member, type) {
        uint64_t position;
        uint32_t needed = member_is_stored(member) ? member_alignment(describer, member, depth) : 1;
        bool is_packed =
            needed > 1 && (size % needed || (!entry_has(member, DW_AT_bit_size) &&
                                             member_position(member, &position) && position / 8 % needed));
        if (is_packed)
            return 1;
        alignment = needed > alignment ? needed : alignment;
    }
    return (uint32_t)(*map_slot(&describer->alignments, (uintptr_t)type.addr) = alignment);
}

static void add_prefixes(struct describer *describer, struct shape *shape, Dwarf_Die type)
{
    type = type_index_complete(describer->index, type);
    EACH_CHILD (member, type) {
        uint64_t position = 0;
        bool is_element = entry_tag(type) == DW_TAG_array_type;
        if (shape->prefixes.count >= MOST_PREFIXES)
            return;
        if (!is_element && (!member_is_stored(member) || !member_position(member, &position) || position))
            continue;
        Dwarf_Die part = entry_type(is_element ? type : member);
        SCOPED(drop_memory) char *name = describe_name(describer, part);
        VECTOR_PUSH(&shape->prefixes, hash_text(0, name));
        add_prefixes(describer, shape, part);
    }
}

static void find_tail(struct describer *describer, struct shape *shape, Dwarf_Die type)
{
    uint64_t offset = 0;
    for (int i = 0; i < LONGEST_TYPE_CHAIN && type_is_record(type); i++) {
        Dwarf_Die last = { 0 };
        uint64_t position;
        EACH_CHILD (member, type)
            if (member_is_stored(member))
                last = member;
        if (!last.addr || !member_position(last, &position))
            return;
        offset += position / 8;
        type = type_index_complete(describer->index, entry_type(last));
    }
    uint64_t length = entry_tag(type) == DW_TAG_array_type ? subrange_length(entry_first_child(type)) : 2;
    shape->tail_offset = length <= 1 ? offset : 0;
    shape->tail_is_open = length == 0;
}

/* A base takes only the room of its members: an empty one none, and others may lend their padding. */
static void trim_bases(struct shape *shape)
{
    VECTOR_EACH (base, &shape->members)
        if (!*base->name && base->is_fixed)
            VECTOR_EACH (other, &shape->members)
                if (other != base && other->bit_offset - base->bit_offset < base->bit_size &&
                    (other->bit_offset > base->bit_offset || other->bit_size >= base->bit_size))
                    base->bit_size = other->bit_offset - base->bit_offset;
}

static void add_members(struct describer *describer, struct shape *shape, Dwarf_Die type, struct arena *texts)
{
    EACH_CHILD (member, type) {
        struct shape_member described = { .name = entry_name(member) ? entry_name(member) : "" };
        if (entry_tag(member) != DW_TAG_variant_part && !member_is_stored(member))
            continue;
        uint64_t size = type_index_size(describer->index, entry_type(member));
        bool is_array = entry_tag(type_bare(entry_type(member))) == DW_TAG_array_type;
        /* With a member missing, its room would pass for padding. */
        if (!member_position(member, &described.bit_offset) || (!size && !is_array) ||
            shape->members.count == MOST_MEMBERS) {
            shape->members.count = 0;
            return;
        }
        SCOPED(drop_memory) char *type_name = describe_name(describer, entry_type(member));
        described.type_name = arena_text(texts, type_name);
        described.bit_size = entry_number(member, DW_AT_bit_size, 8 * size);
        described.alignment = member_alignment(describer, member, 0);
        described.is_fixed =
            entry_tag(member) == DW_TAG_inheritance || entry_has(member, DW_AT_artificial) ||
            (is_array && shape->tail_offset && described.bit_offset == 8 * shape->tail_offset);
        VECTOR_PUSH(&shape->members, described);
    }
    trim_bases(shape);
}

static const struct shape *make_shape(struct describer *describer, Dwarf_Die type)
{
    SCOPED(drop_memory) char *name = describe_name(describer, type);
    struct shape shape = { .name = name, .size = type_index_size(describer->index, type) };
    if (!shape.size || strstr(name, unnamed))
        return NULL;
    shape.alignment = alignment_of(describer, type, 0);
    type = type_index_complete(describer->index, type);
    shape.kind = shape.size == 1 && entry_tag(type) == DW_TAG_base_type ? SHAPE_BYTE : SHAPE_SCALAR;
    SCOPED(arena_clear) struct arena texts = { 0 };
    add_prefixes(describer, &shape, type);
    if (type_is_record(type)) {
        shape.kind = entry_tag(type) == DW_TAG_union_type ? SHAPE_UNION : SHAPE_RECORD;
        find_tail(describer, &shape, type);
        add_members(describer, &shape, type, &texts);
    }
    const struct shape *kept = shape_set_add(&describer->shapes, &shape);
    free(shape.prefixes.items);
    free(shape.members.items);
    return kept;
}

const struct shape *describe_type(struct describer *describer, Dwarf_Die type)
{
    enum { NO_SHAPE = 1 };
    if (!type.addr)
        return NULL;
    uint64_t known = map_get(&describer->by_entry, (uintptr_t)type.addr);
    if (!known) {
        const struct shape *shape = make_shape(describer, type);
        known = *map_slot(&describer->by_entry, (uintptr_t)type.addr) = shape ? (uintptr_t)shape : NO_SHAPE;
    }
    return known == NO_SHAPE ? NULL : (const struct shape *)(uintptr_t)known;
}

const struct shape *describe_named(struct describer *describer, const char *name, Dwarf_Die near)
{
    if (text_ends_with(name, "*"))
        return shape_set_add(
            &describer->shapes,
            &(struct shape){ .name = name, .kind = SHAPE_SCALAR, .size = 8, .alignment = 8 });
    const struct shape *shape =
        describer->index ? describe_type(describer, type_index_find(describer->index, name, near)) : NULL;
    return shape ? shape
                 : shape_set_add(&describer->shapes, &(struct shape){ .name = name, .kind = SHAPE_RECORD });
}

void describer_clear(struct describer *describer)
{
    type_index_free(describer->index);
    shape_set_clear(&describer->shapes);
    map_clear(&describer->by_entry);
    map_clear(&describer->alignments);
}
