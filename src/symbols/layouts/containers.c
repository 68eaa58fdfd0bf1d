#include "symbols/layouts/containers.h"

#include "base/text.h"

enum { WORD = 8, DEEPEST_MEMBER = 12 };

/* One way from a container to its blocks. The libraries' ABIs fix the distances and the sizes. */
struct anchor {
    const char *member; /* At any depth. With "", it is the first pointer. */
    enum target_form form;
    uint8_t words;  /* Of the member that point there. */
    uint8_t header; /* Of a node. */
    /* The pointers that bound the elements in use, by their distance from the member. */
    struct bound {
        uint8_t distance;
        enum word_kind kind;
    } bounds[4];
};

/* Each list has libstdc++'s members, and then those of libc++'s versions. */
static const struct anchor vector_anchors[] = {
    { "_M_start", TARGET_ELEMENTS, 1, .bounds = { { 8, WORD_END } } },
    { "__begin_", TARGET_ELEMENTS, 1, .bounds = { { 8, WORD_END } } },
    { 0 }
};
static const struct anchor string_anchors[] = { { "_M_p", TARGET_TEXT, .words = 1 },
                                                { "__r_", TARGET_TEXT, .words = 3 },
                                                { "__rep_", TARGET_TEXT, .words = 3 },
                                                { 0 } };
static const struct anchor deque_anchors[] = {
    { "_M_map", TARGET_CHUNKS, 1,
      .bounds = { { 16, WORD_FIRST }, { 40, WORD_FIRST }, { 48, WORD_END }, { 72, WORD_LAST } } },
    { "__map_", TARGET_CHUNKS, 1, .bounds = { { 8, WORD_FIRST }, { 16, WORD_END } } },
    { 0 }
};
static const struct anchor list_anchors[] = { { "_M_node", TARGET_NODE, 2, .header = 16 },
                                              { "__end_", TARGET_NODE, 2, .header = 16 },
                                              { 0 } };
static const struct anchor forward_anchors[] = { { "_M_head", TARGET_NODE, 1, .header = 8 },
                                                 { "__before_begin_", TARGET_NODE, 1, .header = 8 },
                                                 { 0 } };
static const struct anchor tree_anchors[] = { { "_M_header", TARGET_NODE, 4, .header = 32 },
                                              { "__begin_node_", TARGET_NODE, 3, .header = 32 },
                                              { 0 } };
static const struct anchor table_anchors[] = {
    { "_M_buckets", TARGET_TEXT, .words = 1 },         { "_M_before_begin", TARGET_NODE, 1, .header = 8 },
    { "__bucket_list_", TARGET_TEXT, .words = 1 },     { "__p1_", TARGET_NODE, 1, .header = 16 },
    { "__first_node_", TARGET_NODE, 1, .header = 16 }, { 0 }
};
static const struct anchor rust_vector_anchors[] = { { "", TARGET_ELEMENTS, .words = 1 }, { 0 } };
static const struct anchor rust_table_anchors[] = { { "ctrl", TARGET_TABLE, .words = 1 }, { 0 } };

static const struct container {
    const char *stem;
    const struct anchor *anchors;
    bool is_map;
} containers[] = {
    { "vector", vector_anchors, false },
    { "basic_string", string_anchors, false },
    { "deque", deque_anchors, false },
    { "list", list_anchors, false },
    { "forward_list", forward_anchors, false },
    { "set", tree_anchors, false },
    { "multiset", tree_anchors, false },
    { "map", tree_anchors, true },
    { "multimap", tree_anchors, true },
    { "unordered_set", table_anchors, false },
    { "unordered_multiset", table_anchors, false },
    { "unordered_map", table_anchors, true },
    { "unordered_multimap", table_anchors, true },
    { "RawVec", rust_vector_anchors, false },
    { "RawTable", rust_table_anchors, false },
};

static bool has_stem(Dwarf_Die type, const char *stem)
{
    const char *name = entry_name(type);
    return name && text_starts_with(name, stem) && (!name[strlen(stem)] || name[strlen(stem)] == '<');
}

static bool is_of_library(struct describer *describer, Dwarf_Die record)
{
    static const char *const cxx[] = { "std", "__gnu_cxx", NULL };
    static const char *const rust[] = { "std", "core", "alloc", "hashbrown", NULL };
    Dwarf_Die outermost = { 0 };
    for (int i = 0; i < LONGEST_TYPE_CHAIN && (record = type_index_scope(describer->index, record)).addr; i++)
        outermost = record;
    const char *name = entry_tag(outermost) == DW_TAG_namespace ? entry_name(outermost) : NULL;
    return name &&
           text_index(name, strlen(name), entry_language(outermost) == DW_LANG_Rust ? rust : cxx) >= 0;
}

static Dwarf_Die type_parameter(Dwarf_Die entry, unsigned position)
{
    EACH_CHILD (child, entry)
        if (entry_tag(child) == DW_TAG_template_type_parameter && !position--)
            return entry_type(child);
    return (Dwarf_Die){ 0 };
}

/* Adds its offset. */
static bool find_member(struct outline *outline, Dwarf_Die record, const char *name, uint64_t *offset,
                        unsigned depth)
{
    EACH_CHILD (member, record) {
        uint64_t position;
        if (!member_is_stored(member) || !member_position(member, &position))
            continue;
        Dwarf_Die type = type_index_complete(outline->describer->index, entry_type(member));
        bool is_found =
            *name ? entry_name(member) && strcmp(entry_name(member), name) == 0 : type_is_pointer(type);
        if (is_found || (depth < DEEPEST_MEMBER && type_is_record(type) &&
                         find_member(outline, type, name, offset, depth + 1))) {
            *offset += position / 8;
            return true;
        }
    }
    return false;
}

static bool add_container(struct outline *outline, const struct container *known, Dwarf_Die record,
                          struct spot spot)
{
    size_t before = outline->layout.parts.count;
    struct target target = { .type = type_parameter(record, known->is_map), .container = spot.container };
    if (known->is_map)
        target.key = type_parameter(record, 0);
    bool has_bits = has_stem(record, "vector") && has_stem(type_bare(target.type), "bool");
    for (const struct anchor *anchor = known->anchors; anchor->member; anchor++) {
        uint64_t offset = spot.offset;
        if (!find_member(outline, record, anchor->member, &offset, 0))
            continue;
        target.form = has_bits ? TARGET_TEXT : anchor->form;
        target.header = anchor->header;
        outline_add_part(outline, offset, (uint64_t)anchor->words * WORD, WORD_UNIQUE, target);
        for (size_t i = 0; i < COUNT_OF(anchor->bounds) && anchor->bounds[i].distance; i++)
            outline_add_part(outline, offset + anchor->bounds[i].distance, WORD, anchor->bounds[i].kind,
                             (struct target){ 0 });
    }
    /* clang only declares the strings that the library instantiates. libc++'s has its pointer last. */
    if (outline->layout.parts.count == before && known->anchors == string_anchors) {
        target.form = TARGET_TEXT;
        bool is_llvms = has_stem(type_index_scope(outline->describer->index, record), "__1");
        outline_add_part(outline, spot.offset + (is_llvms ? 2 * WORD : 0), WORD, WORD_UNIQUE, target);
    }
    return outline->layout.parts.count > before;
}

/* The object's address is followed by that of the counts, which make_shared puts in the same block. */
static void add_shared_pointer(struct outline *outline, Dwarf_Die record, struct spot spot)
{
    Dwarf_Die object = type_parameter(record, 0);
    bool is_array = entry_tag(type_bare(object)) == DW_TAG_array_type;
    outline_add_part(outline, spot.offset, WORD, WORD_COUNTED,
                     containers_target(outline, is_array ? entry_type(type_bare(object)) : object, record))
        ->is_array = is_array;
    outline_add_part(outline, spot.offset + WORD, WORD, WORD_COUNTED, (struct target){ 0 });
}

static bool add_special(struct outline *outline, Dwarf_Die record, const char *name, struct spot spot)
{
    uint64_t size = type_index_size(outline->describer->index, record);
    const char *iterator = strstr(name, "iterator");
    if (has_stem(record, "weak_ptr") || has_stem(record, "Weak") || has_stem(record, "basic_string_view") ||
        has_stem(record, "span") || (iterator && (size_t)(iterator - name) < strcspn(name, "<")))
        outline_add_part(outline, spot.offset, size ? size : (uint64_t)2 * WORD, WORD_WEAK,
                         (struct target){ 0 });
    else if (has_stem(record, "shared_ptr"))
        add_shared_pointer(outline, record, spot);
    else if (has_stem(record, "function") && size)
        outline_add_part(outline, spot.offset, size, WORD_CLOSURE, (struct target){ 0 });
    else if ((has_stem(record, "__aligned_membuf") || has_stem(record, "__aligned_buffer")) &&
             type_parameter(record, 0).addr)
        outline_add_object(outline, type_parameter(record, 0), spot);
    else
        return false;
    return true;
}

/* Rust describes a pointer to a slice or to a trait's object as a record, which is named as the pointer is.
 */
static enum library_record add_wide_pointer(Dwarf_Die record, const char *name, struct spot *spot)
{
    bool is_box = text_starts_with(name, "alloc::boxed::Box<");
    if (entry_language(record) != DW_LANG_Rust || !(is_box || *name == '&' || *name == '*'))
        return LIBRARY_RECORD_NONE;
    spot->pointer_kind = is_box ? WORD_UNIQUE : spot->pointer_kind;
    EACH_CHILD (member, record)
        spot->points_to_array |= has_stem(member, "length") && spot->pointer_kind != WORD_COUNTED;
    return LIBRARY_RECORD_HIDDEN;
}

enum library_record containers_add(struct outline *outline, Dwarf_Die record, struct spot *spot)
{
    const char *name = entry_name(record) ? entry_name(record) : "";
    if (!is_of_library(outline->describer, record))
        return add_wide_pointer(record, name, spot);
    if (has_stem(record, "pair"))
        return LIBRARY_RECORD_NONE;
    static const char *const named_blocks[] = { "Vec",     "VecDeque", "String",   "HashMap",
                                                "HashSet", "BTreeMap", "BTreeSet", NULL };
    bool is_rust = entry_language(record) == DW_LANG_Rust;
    if (!is_rust || (!spot->container.addr && text_index(name, strcspn(name, "<"), named_blocks) >= 0))
        spot->container = record;
    for (size_t i = 0; i < COUNT_OF(containers); i++)
        if (has_stem(record, containers[i].stem) && add_container(outline, &containers[i], record, *spot))
            return LIBRARY_RECORD_DONE;
    if (add_special(outline, record, name, *spot))
        return LIBRARY_RECORD_DONE;
    if (has_stem(record, "unique_ptr")) {
        spot->pointer_kind = WORD_UNIQUE;
        spot->points_to_array = entry_tag(type_bare(type_parameter(record, 0))) == DW_TAG_array_type;
    } else if (has_stem(record, "Rc") || has_stem(record, "Arc")) {
        spot->pointer_kind = WORD_COUNTED;
    } else if (has_stem(record, "BTreeMap") || has_stem(record, "LinkedList")) {
        spot->pointer_kind = WORD_UNIQUE;
    }
    return LIBRARY_RECORD_HIDDEN;
}

struct target containers_target(struct outline *outline, Dwarf_Die type, Dwarf_Die container)
{
    if (has_stem(type_bare(type), "LeafNode") && is_of_library(outline->describer, type_bare(type)))
        return (struct target){ TARGET_NODE, type_bare(type), .container = container };
    return (struct target){ type_bare(type).addr ? TARGET_OBJECT : TARGET_NONE, .type = type };
}

Dwarf_Die containers_payload(struct outline *outline, Dwarf_Die type)
{
    Dwarf_Die bare = type_bare(type);
    bool is_counted = has_stem(bare, "RcInner") || has_stem(bare, "RcBox") || has_stem(bare, "ArcInner");
    return is_counted && is_of_library(outline->describer, bare) ? type_parameter(bare, 0) : type;
}

static uint64_t align_for(struct outline *outline, uint64_t offset, Dwarf_Die type)
{
    const struct shape *shape = describe_type(outline->describer, type);
    uint64_t alignment = shape && shape->alignment ? shape->alignment : WORD;
    return (offset + alignment - 1) / alignment * alignment;
}

/* Returns where it ends. */
static uint64_t add_element(struct outline *outline, const char *step, Dwarf_Die type, uint64_t offset)
{
    uint64_t size = type_index_size(outline->describer->index, type);
    outline->layout.is_partial |= !size && entry_language(type) != DW_LANG_Rust;
    outline_add_step(outline, (struct outline_step){ .text = step, .type = type },
                     (struct spot){ .offset = offset });
    return offset + size;
}

/* A node of Rust's B-tree has its keys and values in arrays, and any children after them. */
static void make_tree_node(struct outline *outline, Dwarf_Die leaf)
{
    EACH_CHILD (member, leaf) {
        uint64_t position;
        bool is_keys = has_stem(member, "keys");
        if (!(is_keys || has_stem(member, "vals")) || !member_position(member, &position))
            continue;
        Dwarf_Die element = type_parameter(leaf, !is_keys);
        VECTOR_PUSH(&outline->path,
                    (struct outline_step){ .text = is_keys ? "[key]" : "[]", .type = element });
        outline_add_part(outline, position / 8,
                         type_index_size(outline->describer->index, entry_type(member)), WORD_NESTED,
                         (struct target){ TARGET_OBJECT, .type = element });
        outline->path.count--;
    }
    outline->layout.size = type_index_size(outline->describer->index, leaf);
    outline_add_part(outline, outline->layout.size, UINT64_MAX, WORD_LINK, (struct target){ 0 });
}

static void make_node(struct outline *outline, struct target target)
{
    outline->layout.size = UINT32_MAX;
    outline_add_part(outline, 0, target.header, WORD_LINK, (struct target){ 0 });
    uint64_t offset = align_for(outline, target.header, target.type);
    if (target.key.addr) {
        offset = add_element(outline, "[key]", target.key, align_for(outline, offset, target.key));
        offset = align_for(outline, offset, target.type);
    }
    outline->layout.size = add_element(outline, "[]", target.type, offset);
}

/* Its elements are tuples of a key and a value, which for a set has no size. */
static void make_table(struct outline *outline, Dwarf_Die tuple)
{
    bool is_set = entry_name(tuple) && text_ends_with(entry_name(tuple), ", ())");
    EACH_CHILD (member, tuple) {
        uint64_t position;
        if (member_is_stored(member) && member_position(member, &position))
            add_element(outline, has_stem(member, "__0") && !is_set ? "[key]" : "[]", entry_type(member),
                        position / 8);
    }
}

void containers_make_block(struct outline *outline, struct target target)
{
    struct layout *layout = &outline->layout;
    uint64_t element_size = type_index_size(outline->describer->index, target.type);
    layout->form = target.form == TARGET_NODE    ? LAYOUT_NODE
                   : target.form == TARGET_TABLE ? LAYOUT_TABLE
                                                 : LAYOUT_ELEMENTS;
    layout->size = target.form == TARGET_CHUNKS                  ? WORD
                   : target.form == TARGET_TEXT || !element_size ? 1
                                                                 : element_size;
    if (target.form == TARGET_CHUNKS) {
        target.form = TARGET_ELEMENTS;
        outline_add_part(outline, 0, WORD, WORD_UNIQUE, target);
    } else if (target.form == TARGET_NODE && !target.header) {
        make_tree_node(outline, target.type);
    } else if (target.form == TARGET_NODE) {
        make_node(outline, target);
    } else if (target.form == TARGET_TABLE) {
        make_table(outline, type_bare(target.type));
    } else if (target.form == TARGET_ELEMENTS) {
        add_element(outline, "[]", target.type, 0);
        /* A vector of bytes may be an arena, which a string is not. */
        layout->is_partial |= element_size == 1 && !has_stem(target.container, "String");
    }
}

Dwarf_Die containers_closure(Dwarf_Die function)
{
    if (!has_stem(function, "_M_create") && !has_stem(function, "_M_init_functor"))
        return (Dwarf_Die){ 0 };
    /* Their second parameter is a reference to it. */
    unsigned position = 0;
    EACH_CHILD (parameter, entry_declaration(function))
        if (entry_tag(parameter) == DW_TAG_formal_parameter && position++)
            return entry_type(type_bare(entry_type(parameter)));
    return (Dwarf_Die){ 0 };
}
