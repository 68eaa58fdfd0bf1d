#include "symbols/types/type_index.h"

#include "base/map.h"
#include "base/scoped.h"
#include "base/text.h"
#include "base/vector.h"
#include "symbols/types/spelling.h"

/* Searching every unit of a huge program for something that is not there would take minutes. */
enum { MOST_SEARCHED_ENTRIES = 8 << 20, MOST_NAMESAKES = 4096 };

struct item {
    Dwarf_Die entry;
    uint32_t scope, namesake; /* One more than an index into `items`, like the maps' values. */
};

struct global {
    uint64_t address, size;
    Dwarf_Die entry;
};

struct type_index {
    struct debug_info *info;
    size_t units_searched;
    bool searched_all;
    size_t entries_seen;
    struct map indexed_units;
    VECTOR(struct item) items;
    struct map by_entry, by_stem, prototypes;
    struct map found; /* By full name and unit. */
    VECTOR(struct global) globals;
    VECTOR(Dwarf_Die) variables; /* Also those inside the functions of the first `units_entered`. */
    struct map variable_numbers; /* By address; from 1. */
    size_t units_entered, entries_entered;
    /* Chained through `namesake`, by the name of what they start with. */
    VECTOR(struct item) extensions;
    struct map extensions_by_base;
};

struct type_index *type_index_new(struct debug_info *info)
{
    struct type_index *index = xcalloc(1, sizeof *index);
    index->info = info;
    return index;
}

void type_index_free(struct type_index *index)
{
    if (!index)
        return;
    struct map *maps[] = { &index->indexed_units,   &index->by_entry, &index->by_stem,
                           &index->prototypes,      &index->found,    &index->extensions_by_base,
                           &index->variable_numbers };
    for (size_t i = 0; i < COUNT_OF(maps); i++)
        map_clear(maps[i]);
    free(index->items.items);
    free(index->globals.items);
    free(index->variables.items);
    free(index->extensions.items);
    free(index);
}

/* Compilers agree on a name up to its template arguments. */
static uint64_t stem_hash(const char *name)
{
    uint64_t hash = 0;
    for (; *name && *name != '<'; name++)
        hash = hash * 131 + (unsigned char)*name;
    return hash_step(0, hash);
}

/* 0 if it has no fixed one. */
static uint64_t address_of(Dwarf_Die variable)
{
    Dwarf_Attribute location;
    Dwarf_Attribute indirect;
    Dwarf_Op *operations;
    size_t count;
    if (!dwarf_attr(&variable, DW_AT_location, &location) ||
        dwarf_getlocation(&location, &operations, &count) != 0 || count == 0)
        return 0;
    Dwarf_Addr address = operations->number;
    if (count == 2 && operations->atom == DW_OP_const8u &&
        (operations[1].atom == DW_OP_form_tls_address || operations[1].atom == DW_OP_GNU_push_tls_address))
        return THREAD_LOCALS + address;
    if (operations->atom != DW_OP_addr &&
        ((operations->atom != DW_OP_addrx && operations->atom != DW_OP_GNU_addr_index) ||
         dwarf_getlocation_attr(&location, operations, &indirect) != 0 ||
         dwarf_formaddr(&indirect, &address) != 0))
        return 0;
    /* clang merges variables on AArch64, and gives each as an offset from the first. */
    bool is_merged = count == 2 && operations[1].atom == DW_OP_plus_uconst;
    return address && (count == 1 || is_merged) ? address + (is_merged ? operations[1].number : 0) : 0;
}

/* Returns its address. */
static uint64_t add_variable(struct type_index *index, Dwarf_Die entry)
{
    uint64_t address = address_of(entry);
    if (address && !map_get(&index->variable_numbers, address)) {
        VECTOR_PUSH(&index->variables, entry);
        *map_slot(&index->variable_numbers, address) = index->variables.count;
    }
    return address;
}

static void add_global(struct type_index *index, Dwarf_Die entry)
{
    uint64_t address = add_variable(index, entry);
    if (address)
        VECTOR_PUSH(&index->globals, (struct global){ address, 0, entry });
}

/* An unnamed record goes by the place of its definition. */
static uint64_t base_key(Dwarf_Die record)
{
    const char *name = entry_name(record);
    return name ? hash_text(0, name)
                : hash_step(entry_number(record, DW_AT_decl_line, 0),
                            entry_number(record, DW_AT_byte_size, 0));
}

static void add_extension(struct type_index *index, Dwarf_Die record)
{
    Dwarf_Die base = { 0 };
    EACH_CHILD (member, record) {
        if (!member_is_stored(member))
            continue;
        Dwarf_Die type = type_bare(entry_type(member));
        /* A pair of points is no kind of point. */
        if (base.addr ? type.addr == base.addr : !type_is_record(type))
            return;
        if (!base.addr)
            base = type;
        if (entry_tag(member) == DW_TAG_inheritance)
            break;
    }
    if (!base.addr)
        return;
    uint64_t *newest = map_slot(&index->extensions_by_base, base_key(base));
    VECTOR_PUSH(&index->extensions, (struct item){ .entry = record, .namesake = (uint32_t)*newest });
    *newest = index->extensions.count;
}

static uint32_t add_item(struct type_index *index, Dwarf_Die entry, uint32_t scope, bool by_name)
{
    const char *name = by_name ? entry_name(entry) : NULL;
    uint64_t *newest = name ? map_slot(&index->by_stem, stem_hash(name)) : NULL;
    VECTOR_PUSH(&index->items, (struct item){ entry, scope, newest ? (uint32_t)*newest : 0 });
    if (newest)
        *newest = index->items.count;
    if (scope)
        *map_slot(&index->by_entry, (uintptr_t)entry.addr) = index->items.count;
    return (uint32_t)index->items.count;
}

static void index_unit(struct type_index *index, Dwarf_Die member, unsigned depth);

static void index_scope(struct type_index *index, Dwarf_Die parent, uint32_t scope, unsigned depth)
{
    bool is_rust = entry_language(parent) == DW_LANG_Rust;
    EACH_CHILD (entry, parent) {
        if (++index->entries_seen > 2 * MOST_SEARCHED_ENTRIES)
            return;
        int tag = entry_tag(entry);
        if (tag == DW_TAG_variable) {
            add_global(index, entry);
        } else if (tag == DW_TAG_imported_unit) {
            if (depth < LONGEST_TYPE_CHAIN)
                index_unit(index, entry_referent(entry, DW_AT_import), depth + 1);
        } else if (tag == DW_TAG_subprogram && (is_rust || (!scope && entry_has(entry, DW_AT_declaration)))) {
            uint32_t item = add_item(index, entry, scope, false);
            if (!scope && !entry_has(entry, DW_AT_linkage_name))
                *map_slot(&index->prototypes, hash_text(0, entry_name(entry))) = item;
        } else if (tag == DW_TAG_typedef || tag == DW_TAG_enumeration_type || tag == DW_TAG_base_type) {
            add_item(index, entry, scope, !scope || tag != DW_TAG_typedef);
        } else if (tag == DW_TAG_namespace || type_is_record(entry)) {
            bool is_defined = tag != DW_TAG_namespace && !entry_has(entry, DW_AT_declaration);
            uint32_t item = add_item(index, entry, scope, is_defined);
            if (is_defined && tag != DW_TAG_union_type)
                add_extension(index, entry);
            if (depth < LONGEST_TYPE_CHAIN)
                index_scope(index, entry, item, depth + 1);
        }
    }
}

static void index_unit(struct type_index *index, Dwarf_Die member, unsigned depth)
{
    Dwarf_Die unit;
    if (member.addr && dwarf_diecu(&member, &unit, NULL, NULL) &&
        !(*map_slot(&index->indexed_units, (uintptr_t)unit.addr))++)
        index_scope(index, unit, 0, depth);
}

static bool index_another_unit(struct type_index *index)
{
    index->searched_all = index->searched_all || index->entries_seen > MOST_SEARCHED_ENTRIES ||
                          index->units_searched == debug_info_unit_count(index->info);
    if (!index->searched_all)
        index_unit(index, debug_info_unit(index->info, index->units_searched++), 0);
    return !index->searched_all;
}

Dwarf_Die type_index_scope(struct type_index *index, Dwarf_Die entry)
{
    entry = entry_declaration(entry);
    index_unit(index, entry, 0);
    uint64_t item = map_get(&index->by_entry, (uintptr_t)entry.addr);
    return item ? index->items.items[index->items.items[item - 1].scope - 1].entry : (Dwarf_Die){ 0 };
}

char *type_index_full_name(struct type_index *index, Dwarf_Die entry)
{
    char *name = xstrdup(entry_name(entry) ? entry_name(entry) : "");
    for (int i = 0; i < LONGEST_TYPE_CHAIN && (entry = type_index_scope(index, entry)).addr; i++) {
        if (entry_name(entry)) {
            SCOPED(drop_memory) char *inner = name;
            name = xasprintf("%s::%s", entry_name(entry), inner);
        }
    }
    return name;
}

/* Among the items after `seen`; and only in one unit, if that is given. */
static uint32_t find_item(struct type_index *index, const char *name, size_t seen,
                          const struct Dwarf_CU *unit)
{
    uint32_t item = (uint32_t)map_get(&index->by_stem, stem_hash(spelling_last_part(name)));
    for (int tries = 0; item > seen && tries < MOST_NAMESAKES; item = index->items.items[item - 1].namesake) {
        Dwarf_Die entry = index->items.items[item - 1].entry;
        if (unit && entry.cu != unit)
            continue;
        tries++;
        SCOPED(drop_memory) char *full = type_index_full_name(index, entry);
        SCOPED(drop_memory) char *normal = spelling_normal(full);
        SCOPED(drop_memory) char *rusts = entry_language(entry) == DW_LANG_Rust ? spelling_rust(full) : NULL;
        if ((strcmp(normal, name) == 0 || (rusts && strcmp(rusts, name) == 0)) &&
            !entry_has(type_bare(entry), DW_AT_declaration))
            return item;
    }
    return 0;
}

Dwarf_Die type_index_find(struct type_index *index, const char *name, Dwarf_Die near)
{
    uint64_t key = hash_text((uintptr_t)near.cu, name);
    uint64_t known = map_get(&index->found, key);
    if (!known) {
        index_unit(index, near, 0);
        uint32_t item = near.addr ? find_item(index, name, 0, near.cu) : 0;
        for (size_t seen = 0; !item;) {
            item = find_item(index, name, seen, NULL);
            seen = index->items.count;
            if (!item && !index_another_unit(index))
                break;
        }
        known = *map_slot(&index->found, key) = item + UINT64_C(1);
    }
    return known > 1 ? index->items.items[known - 2].entry : (Dwarf_Die){ 0 };
}

Dwarf_Die type_index_complete(struct type_index *index, Dwarf_Die type)
{
    type = type_bare(type);
    if (!type_is_record(type) || !entry_has(type, DW_AT_declaration))
        return type;
    SCOPED(drop_memory) char *full = type_index_full_name(index, type);
    SCOPED(drop_memory) char *name = spelling_normal(full);
    Dwarf_Die definition = type_bare(type_index_find(index, name, (Dwarf_Die){ 0 }));
    return type_is_record(definition) ? definition : type;
}

uint64_t type_index_size(struct type_index *index, Dwarf_Die type)
{
    uint64_t count = 1;
    type = type_index_complete(index, type);
    for (int i = 0; i < LONGEST_TYPE_CHAIN && entry_tag(type) == DW_TAG_array_type; i++) {
        EACH_CHILD (subrange, type)
            count *= subrange_length(subrange);
        type = type_index_complete(index, entry_type(type));
    }
    uint64_t usual = type_is_pointer(type) ? 8 : 0;
    if (entry_tag(type) == DW_TAG_ptr_to_member_type)
        usual = entry_tag(type_bare(entry_type(type))) == DW_TAG_subroutine_type ? 16 : 8;
    uint64_t size = count * entry_number(type, DW_AT_byte_size, usual);
    return size >> 48 ? 0 : size;
}

Dwarf_Die type_index_global(struct type_index *index, uint64_t address, Dwarf_Die near,
                            uint64_t *displacement)
{
    enum { LARGEST_VARIABLE = 1 << 20 };
    index_unit(index, near, 0);
    size_t seen = 0;
    do {
        for (; seen < index->globals.count; seen++) {
            struct global global = index->globals.items[seen];
            *displacement = address - global.address;
            if (*displacement >= LARGEST_VARIABLE)
                continue;
            if (!global.size) {
                /* Measuring may index more units, and so move the list. */
                global.size = type_index_size(index, entry_type(global.entry));
                index->globals.items[seen].size = global.size ? global.size : 1;
            }
            if (*displacement < global.size)
                return global.entry;
        }
    } while (index_another_unit(index));
    return (Dwarf_Die){ 0 };
}

static void add_local_statics(struct type_index *index, Dwarf_Die scope, unsigned depth)
{
    EACH_CHILD (entry, scope) {
        int tag = entry_tag(entry);
        if (++index->entries_entered > 2 * MOST_SEARCHED_ENTRIES)
            return;
        if (tag == DW_TAG_variable)
            add_variable(index, entry);
        else if (depth < LONGEST_TYPE_CHAIN && !entry_has(entry, DW_AT_declaration) &&
                 (tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block || tag == DW_TAG_namespace))
            add_local_statics(index, entry, depth + 1);
    }
}

Dwarf_Die type_index_variable(struct type_index *index, uint64_t address, bool is_in_function)
{
    while (is_in_function && !map_get(&index->variable_numbers, address) &&
           index->units_entered < debug_info_unit_count(index->info))
        add_local_statics(index, debug_info_unit(index->info, index->units_entered++), 0);
    while (!map_get(&index->variable_numbers, address) && index_another_unit(index))
        continue;
    uint64_t number = map_get(&index->variable_numbers, address);
    return number ? index->variables.items[number - 1] : (Dwarf_Die){ 0 };
}

Dwarf_Die type_index_prototype(struct type_index *index, const char *symbol, Dwarf_Die near)
{
    index_unit(index, near, 0);
    uint64_t item = map_get(&index->prototypes, hash_text(0, symbol));
    return item ? index->items.items[item - 1].entry : (Dwarf_Die){ 0 };
}

size_t type_index_extensions(struct type_index *index, Dwarf_Die record, Dwarf_Die near, Dwarf_Die *found,
                             size_t most)
{
    index_unit(index, near, 0);
    index_unit(index, record, 0);
    size_t count = 0;
    for (uint64_t item = map_get(&index->extensions_by_base, base_key(record)); item && count < most;) {
        const struct item *extension = &index->extensions.items[item - 1];
        /* Only what this code can see, so that the answer does not depend on what else has been indexed. */
        if (extension->entry.cu == near.cu || extension->entry.cu == record.cu)
            found[count++] = extension->entry;
        item = extension->namesake;
    }
    return count;
}
