#include "symbols/types/library.h"

#include "base/scoped.h"
#include "base/text.h"
#include "symbols/code/rtti.h"
#include "symbols/types/spelling.h"

enum { MOST_INLINED = 64 };

enum family {
    FAMILY_ANY,
    FAMILY_VECTOR,
    FAMILY_STRING,
    FAMILY_DEQUE,
    FAMILY_LIST,
    FAMILY_TREE,
    FAMILY_TABLE,
    FAMILY_FUNCTION,
    FAMILY_SHARED,
    FAMILY_RAW_VEC,
    FAMILY_BOX,
};

#define BIT(family) (UINT32_C(1) << (family))

/* What the first template arguments are. */
enum contents { HOLDS_NOTHING, HOLDS_ELEMENTS, HOLDS_NODES, HOLDS_PAIRS };

struct known_name {
    const char *name;
    enum role role;
    enum family family;
    enum contents contents;
    uint32_t built_on;
    const char *shown; /* Rust's only. */
};

/* Classes and functions in std, of libstdc++ and libc++; and Thrust's. */
static const struct known_name cxx_names[] = {
    { .name = "vector", ROLE_CONTAINER, FAMILY_VECTOR, HOLDS_ELEMENTS },
    { .name = "_Vector_base", ROLE_INSIDE, FAMILY_VECTOR },
    { .name = "device_vector", ROLE_CONTAINER, FAMILY_VECTOR, HOLDS_ELEMENTS },
    { .name = "host_vector", ROLE_CONTAINER, FAMILY_VECTOR, HOLDS_ELEMENTS },
    { .name = "valarray", ROLE_CONTAINER, FAMILY_VECTOR, HOLDS_ELEMENTS },
    { .name = "basic_string", ROLE_CONTAINER, FAMILY_STRING },
    { .name = "string", ROLE_CONTAINER, FAMILY_STRING },
    { .name = "deque", ROLE_CONTAINER, FAMILY_DEQUE, HOLDS_ELEMENTS },
    { .name = "_Deque_base", ROLE_INSIDE, FAMILY_DEQUE },
    { .name = "list", ROLE_CONTAINER, FAMILY_LIST, HOLDS_NODES },
    { .name = "forward_list", ROLE_CONTAINER, FAMILY_LIST, HOLDS_NODES },
    { .name = "_List_base", ROLE_INSIDE, FAMILY_LIST },
    { .name = "_Fwd_list_base", ROLE_INSIDE, FAMILY_LIST },
    { .name = "map", ROLE_CONTAINER, FAMILY_TREE, HOLDS_PAIRS },
    { .name = "multimap", ROLE_CONTAINER, FAMILY_TREE, HOLDS_PAIRS },
    { .name = "set", ROLE_CONTAINER, FAMILY_TREE, HOLDS_NODES },
    { .name = "multiset", ROLE_CONTAINER, FAMILY_TREE, HOLDS_NODES },
    { .name = "_Rb_tree", ROLE_INSIDE, FAMILY_TREE },
    { .name = "__tree", ROLE_INSIDE, FAMILY_TREE },
    { .name = "unordered_map", ROLE_CONTAINER, FAMILY_TABLE, HOLDS_PAIRS },
    { .name = "unordered_multimap", ROLE_CONTAINER, FAMILY_TABLE, HOLDS_PAIRS },
    { .name = "unordered_set", ROLE_CONTAINER, FAMILY_TABLE, HOLDS_NODES },
    { .name = "unordered_multiset", ROLE_CONTAINER, FAMILY_TABLE, HOLDS_NODES },
    { .name = "_Hashtable", ROLE_INSIDE, FAMILY_TABLE },
    { .name = "_Hashtable_alloc", ROLE_INSIDE, FAMILY_TABLE },
    { .name = "__hash_table", ROLE_INSIDE, FAMILY_TABLE },
    { .name = "function", ROLE_CONTAINER, FAMILY_FUNCTION },
    { .name = "_Base_manager", ROLE_INSIDE, FAMILY_FUNCTION },
    { .name = "shared_ptr", ROLE_CONTAINER, FAMILY_SHARED },
    { .name = "__shared_count", ROLE_INSIDE, FAMILY_SHARED },
    { .name = "make_unique", ROLE_OBJECT, FAMILY_ANY },
    { .name = "make_unique_for_overwrite", ROLE_OBJECT, FAMILY_ANY },
    { .name = "make_shared", ROLE_OBJECT, FAMILY_SHARED, .built_on = BIT(FAMILY_SHARED) },
    { .name = "allocate_shared", ROLE_OBJECT, FAMILY_SHARED, .built_on = BIT(FAMILY_SHARED) },
};

/* Rust's modules. Their functions have the container's type arguments as their own. */
static const struct known_name rust_names[] = {
    { "alloc::raw_vec::", ROLE_CONTAINER, FAMILY_RAW_VEC, HOLDS_ELEMENTS, 0, "Vec" },
    { "alloc::vec::", ROLE_CONTAINER, FAMILY_VECTOR, HOLDS_ELEMENTS, BIT(FAMILY_RAW_VEC), "Vec" },
    { "alloc::string::", ROLE_CONTAINER, FAMILY_STRING, HOLDS_NOTHING,
      BIT(FAMILY_RAW_VEC) | BIT(FAMILY_VECTOR), "String" },
    { "alloc::str::", ROLE_CONTAINER, FAMILY_STRING, HOLDS_NOTHING, BIT(FAMILY_RAW_VEC) | BIT(FAMILY_VECTOR),
      "String" },
    { "alloc::collections::vec_deque::", ROLE_CONTAINER, FAMILY_DEQUE, HOLDS_ELEMENTS, BIT(FAMILY_RAW_VEC),
      "VecDeque" },
    { "alloc::collections::linked_list::", ROLE_CONTAINER, FAMILY_LIST, HOLDS_NODES, BIT(FAMILY_BOX),
      "LinkedList" },
    { "alloc::collections::btree::", ROLE_CONTAINER, FAMILY_TREE, HOLDS_PAIRS, BIT(FAMILY_BOX), "BTreeMap" },
    { "alloc::rc::", ROLE_CONTAINER, FAMILY_SHARED, HOLDS_NODES, BIT(FAMILY_BOX), "Rc" },
    { "alloc::sync::", ROLE_CONTAINER, FAMILY_SHARED, HOLDS_NODES, BIT(FAMILY_BOX), "Arc" },
    { "alloc::boxed::", ROLE_OBJECT, FAMILY_BOX, HOLDS_NOTHING, 0, NULL },
    { "hashbrown::raw::", ROLE_INSIDE, FAMILY_TABLE, HOLDS_NOTHING, 0, NULL },
    { "hashbrown::set::", ROLE_CONTAINER, FAMILY_TABLE, HOLDS_ELEMENTS, BIT(FAMILY_TABLE), "HashSet" },
    { "hashbrown::", ROLE_CONTAINER, FAMILY_TABLE, HOLDS_PAIRS, 0, "HashMap" },
};

static const char *const rust_crates[] = { "alloc::", "core::", "std::", "hashbrown::",
                                           "__rust",  "__rdl",  NULL };

struct examination {
    struct describer *describer;
    Dwarf_Die function; /* The one that the others are inlined into, or none. */
    struct library_facts *facts;
    size_t count;
};

static void add_role(struct examination *exam, const struct known_name *known, enum role role,
                     const struct shape *shape)
{
    struct library_role *roles = exam->facts->roles;
    uint64_t key = shape ? shape->key : 0;
    for (size_t i = 0; i < exam->count; i++)
        if (roles[i].shape == key && roles[i].role == role && roles[i].family == known->family)
            return;
    if (exam->count == MOST_LIBRARY_ROLES || (!shape && role != ROLE_INSIDE))
        return;
    struct library_role *added = &roles[exam->count++];
    added->shape = key;
    added->role = role;
    added->family = known->family;
    added->built_on = known->built_on;
}

static void add_container(struct examination *exam, const struct known_name *known, const char *name,
                          const struct shape *element)
{
    struct shape shape = { .name = name,
                           .kind = known->contents == HOLDS_ELEMENTS ? SHAPE_SEQUENCE : SHAPE_NODE,
                           .element = element && element->size ? element->key : 0 };
    add_role(exam, known, ROLE_CONTAINER, shape_set_add(&exam->describer->shapes, &shape));
}

/* `name` ends with the template arguments of the known class or function. */
static void add_cxx_role(struct examination *exam, const struct known_name *known, const char *name)
{
    if (known->role == ROLE_INSIDE) {
        add_role(exam, known, ROLE_INSIDE, NULL);
        return;
    }
    SCOPED(drop_memory) char *normal = spelling_normal(name);
    SCOPED(drop_memory) char *argument = spelling_argument(normal, known->contents == HOLDS_PAIRS);
    bool is_array = argument && text_ends_with(argument, "[]");
    if (is_array)
        argument[strlen(argument) - strlen("[]")] = '\0';
    const struct shape *element = NULL;
    if (argument && (known->contents || known->role == ROLE_OBJECT))
        element = describe_named(exam->describer, spelling_without_keywords(argument), exam->function);
    if (known->role == ROLE_OBJECT)
        add_role(exam, known, is_array ? ROLE_ARRAY : ROLE_OBJECT, element);
    else
        add_container(exam, known, normal, strcmp(normal, "std::vector<bool>") == 0 ? NULL : element);
}

/* Returns whether it is a library's function. */
static bool examine_cxx(struct examination *exam, const char *name)
{
    static const char *const namespaces[] = { "std::", "__gnu_cxx::", "thrust::", "operator new", NULL };
    if (!text_starts_with_any(name, namespaces)) {
        /* A program's own allocator for containers. */
        const char *last = spelling_last_part(name);
        return last - name >= 3 && last[-3] == '>' && text_starts_with(last, "allocate(");
    }
    for (const char *part = name; *part;) {
        size_t length = spelling_span(part, ":(");
        size_t stem = strcspn(part, "<:([");
        for (size_t i = 0; i < COUNT_OF(cxx_names); i++) {
            if (strlen(cxx_names[i].name) == stem && strncmp(cxx_names[i].name, part, stem) == 0) {
                SCOPED(drop_memory) char *head = xstrndup(name, (size_t)(part - name) + length);
                /* Calling a std::function runs the program's code, which may have left no frame. */
                if (!text_starts_with(part + length, "::operator()"))
                    add_cxx_role(exam, &cxx_names[i], head);
                return true;
            }
        }
        if (part[length] != ':')
            break;
        part += length + strspn(part + length, ":");
    }
    return true;
}

static Dwarf_Die type_argument(Dwarf_Die function, const char *name)
{
    for (int i = 0; i < 2; i++) {
        EACH_CHILD (child, function)
            if (entry_tag(child) == DW_TAG_template_type_parameter && entry_name(child) &&
                strcmp(entry_name(child), name) == 0)
                return entry_type(child);
        function = entry_declaration(function);
    }
    return (Dwarf_Die){ 0 };
}

static void add_rust_role(struct examination *exam, const struct known_name *known, Dwarf_Die function)
{
    struct describer *describer = exam->describer;
    Dwarf_Die key = known->contents == HOLDS_PAIRS ? type_argument(function, "K") : (Dwarf_Die){ 0 };
    Dwarf_Die value = type_argument(function, known->contents == HOLDS_PAIRS ? "V" : "T");
    if (known->role == ROLE_OBJECT && entry_name(function) && strstr(entry_name(function), "_slice"))
        return;
    if (known->role == ROLE_INSIDE || known->role == ROLE_OBJECT) {
        add_role(exam, known, known->role,
                 known->role == ROLE_OBJECT ? describe_type(describer, value) : NULL);
    } else if (known->contents == HOLDS_NOTHING) {
        add_container(exam, known, known->shown, NULL);
    } else if (value.addr && (key.addr || known->contents != HOLDS_PAIRS)) {
        SCOPED(drop_memory) char *key_name = key.addr ? describe_name(describer, key) : NULL;
        SCOPED(drop_memory) char *value_name = describe_name(describer, value);
        SCOPED(drop_memory)
        char *name =
            xasprintf("%s<%s%s%s>", known->shown, key_name ? key_name : "", key_name ? ", " : "", value_name);
        add_container(exam, known, name, key.addr ? NULL : describe_type(describer, value));
    }
}

static bool examine_rust(struct examination *exam, Dwarf_Die function)
{

    SCOPED(drop_memory) char *name = type_index_full_name(exam->describer->index, function);
    for (size_t i = 0; i < COUNT_OF(rust_names); i++) {
        if (text_starts_with(name, rust_names[i].name)) {
            add_rust_role(exam, &rust_names[i], function);
            break;
        }
    }
    return text_starts_with_any(name, rust_crates) || strstr(name, "::__rust_");
}

static bool examine_c(struct examination *exam, const char *name)
{
    static const char *const copiers[] = { "strdup",       "strndup",       "asprintf",  "vasprintf",
                                           "asprintf_chk", "vasprintf_chk", "getline",   "getdelim",
                                           "getcwd",       "g_strdup",      "g_strndup", NULL };
    static const struct known_name copier = { .role = ROLE_ARRAY };
    name += strspn(name, "_");
    if (text_index(name, strlen(name), copiers) < 0)
        return false;
    struct shape character = { .name = "char", .kind = SHAPE_BYTE, .size = 1, .alignment = 1 };
    add_role(exam, &copier, ROLE_ARRAY, shape_set_add(&exam->describer->shapes, &character));
    return true;
}

static bool examine_name(struct examination *exam, const char *name)
{
    return name && (examine_c(exam, name) || examine_cxx(exam, name));
}

/* Parts of Rust's library come without DWARF. Its symbols start with _R, or end with a hash. */
static bool is_rust_library(const struct symbol_names *names)
{
    enum { HASH_LENGTH = sizeof "17h0123456789abcdefE" - 1 };
    size_t length = strlen(names->symbol);
    bool is_rust = text_starts_with(names->symbol, "_R") || text_starts_with(names->symbol, "__rust") ||
                   (length > HASH_LENGTH && text_starts_with(names->symbol + length - HASH_LENGTH, "17h"));
    return is_rust && text_starts_with_any(names->readable + (*names->readable == '<'), rust_crates);
}

void library_examine(struct module_code *code, struct describer *describer, uint64_t offset,
                     struct library_facts *facts)
{
    struct examination exam = { describer, module_code_function(code, offset - 1), facts, 0 };
    Dwarf_Die functions[MOST_INLINED + 1];
    size_t count =
        exam.function.addr ? debug_info_inlined(code->info, offset - 1, functions, MOST_INLINED) : 0;
    functions[count] = exam.function;
    const struct symbol_names *names = symbol_file_symbol(code->file, SYMBOL_FUNCTION, offset - 1);
    facts->is_nameless = !names && !exam.function.addr;
    bool is_rust = entry_language(exam.function) == DW_LANG_Rust;
    for (size_t i = 0; i <= count && !facts->reaches_other_code; i++) {
        if (is_rust)
            facts->reaches_other_code = !examine_rust(&exam, functions[i]);
        else if (i == count && names)
            facts->reaches_other_code = !is_rust_library(names) && !examine_name(&exam, names->readable);
        else
            facts->reaches_other_code =
                !functions[i].addr || !examine_name(&exam, debug_info_name(code->info, functions[i]));
    }
}

const struct shape *library_class_of_vtable(struct module_code *code, struct describer *describer,
                                            uint64_t vtable_pointer)
{
    static const char prefix[] = "vtable for ";
    static const char *const with_object[] = { "std::_Sp_counted_ptr_inplace<", "std::__shared_ptr_emplace<",
                                               NULL };
    char *name = rtti_class_name(code->linkage, vtable_pointer);
    /* The loader fills in a program's copy of a library's vtable; and with -fno-rtti there is only the
     * symbol. */
    const struct symbol_names *names =
        name ? NULL : symbol_file_symbol(code->file, SYMBOL_VARIABLE, vtable_pointer);
    if (names && names->start + 16 == vtable_pointer && text_starts_with(names->readable, prefix))
        name = xstrdup(names->readable + strlen(prefix));
    if (!name)
        return NULL;
    SCOPED(drop_memory) char *normal = spelling_normal(name);
    free(name);
    SCOPED(drop_memory)
    char *object = text_starts_with_any(normal, with_object) ? spelling_argument(normal, 0) : NULL;
    if (object)
        return shape_set_add(
            &describer->shapes,
            &(struct shape){ .name = object,
                             .kind = SHAPE_NODE,
                             .element = describe_named(describer, object, (Dwarf_Die){ 0 })->key });
    return describe_named(describer, normal, (Dwarf_Die){ 0 });
}
