#include "symbols/folding.h"

#include "base/arena.h"
#include "base/scoped.h"
#include "base/text.h"
#include "symbols/demangle.h"
#include "symbols/function_index.h"
#include "symbols/inquiry.h"
#include "symbols/symbol_file.h"
#include "symbols/types/entries.h"

enum { MOST_TWINS = 64, MOST_SHOWN = 3, MOST_UNITS = 16, DEEPEST_SCOPE = 128 };

struct twin {
    const char *name, *symbol;
    struct debug_function function; /* Its entry may be none. */
};

struct twins {
    size_t count;
    struct twin *items;
};

struct folding {
    struct arena arena;
    struct map by_start; /* To a struct twins. */
    struct function_index functions;
};

void folding_free(struct folding *folding)
{
    if (!folding)
        return;
    arena_clear(&folding->arena);
    map_clear(&folding->by_start);
    function_index_clear(&folding->functions);
    free(folding);
}

/* A name from DWARF may lack its parameters. */
static bool is_same_name(const char *name, const char *from_dwarf)
{
    return from_dwarf && text_starts_with(name, from_dwarf) && strchr("(", name[strlen(from_dwarf)]);
}

static struct twin *find_twin(const struct twins *twins, const char *name)
{
    for (size_t i = 0; i < twins->count; i++)
        if (is_same_name(twins->items[i].name, name))
            return &twins->items[i];
    return NULL;
}

static void add_symbol(struct folding *folding, struct twins *twins, const char *symbol, size_t length)
{
    SCOPED(drop_memory) char *whole = xstrndup(symbol, length);
    SCOPED(drop_memory) char *name = readable_name(whole);
    if (twins->count < MOST_TWINS && !find_twin(twins, name))
        twins->items[twins->count++] = (struct twin){ .name = arena_text(&folding->arena, name),
                                                      .symbol = arena_text(&folding->arena, whole) };
}

static void add_symbols(struct folding *folding, struct twins *twins, const char *symbols)
{
    for (const char *next = symbols; next && *next; next += *next == ' ') {
        size_t length = strcspn(next, " ");
        add_symbol(folding, twins, next, length);
        next += length;
    }
}

/* gold drops the symbols of the static functions that it folds, but points their DWARF at the shared code. */
static void add_described(struct symbol_file *file, struct twins *twins,
                          const struct debug_function *functions, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const char *name = debug_info_name(file->debug_info, functions[i].entry);
        struct twin *twin = name ? find_twin(twins, name) : NULL;
        if (!twin && name && count > 1 && twins->count < MOST_TWINS) {
            const char *symbol = entry_text(functions[i].entry, DW_AT_linkage_name);
            twin = &twins->items[twins->count++];
            *twin = (struct twin){ .name = name, .symbol = symbol ? symbol : name };
        }
        if (twin && !twin->function.entry.addr)
            twin->function = functions[i];
    }
}

/* Only DWARF can tell: an alias has no definition of its own. */
static void drop_aliases(struct symbol_file *file, struct twins *twins, struct debug_function kept)
{
    struct function_index *index = &file->folding->functions;
    size_t count = 0;
    for (size_t i = 0; i < twins->count; i++) {
        struct twin twin = twins->items[i];
        if (!twin.function.entry.addr)
            twin.function = function_index_find(index, file->debug_info, twin.symbol, kept.unit);
        if (!twin.function.entry.addr && !is_mangled(twin.symbol) && !function_index_is_partial(index))
            continue;
        twins->items[count++] = twin;
        if (twin.function.entry.addr == kept.entry.addr) {
            twins->items[count - 1] = twins->items[0];
            twins->items[0] = twin;
        }
    }
    twins->count = count;
}

static void find_twins(struct symbol_file *file, uint64_t offset, const struct symbol_names *names,
                       struct twins *twins)
{
    struct debug_info *info = symbol_file_debug_info(file);
    struct debug_function functions[MOST_TWINS];
    /* With other linkers, the further units only repeat an inline function. */
    bool is_by_gold = file->dwarf_image && elf_image_section(file->dwarf_image, ".note.gnu.gold-version");
    size_t count =
        info ? debug_info_functions(info, offset, is_by_gold ? MOST_UNITS : 1, functions, MOST_TWINS) : 0;
    if (!count) {
        add_symbols(file->folding, twins, names->likely_twins);
        return;
    }
    if (count == 1 && !names->aliases)
        return;
    add_symbols(file->folding, twins, names->symbol);
    add_symbols(file->folding, twins, names->aliases);
    add_described(file, twins, functions, count);
    if (twins->count > 1)
        drop_aliases(file, twins, functions[0]);
}

/* None, or at least two. */
static struct twins twins_at(struct symbol_file *file, uint64_t offset)
{
    /* The C library is full of aliases, and is not built with folding. */
    const struct symbol_names *names =
        symbol_file_is_language_library(file) ? NULL : symbol_file_symbol(file, SYMBOL_FUNCTION, offset);
    if (!names)
        return (struct twins){ 0 };
    if (!file->folding)
        file->folding = xcalloc(1, sizeof *file->folding);
    struct folding *folding = file->folding;
    uint64_t *known = map_slot(&folding->by_start, names->start);
    if (!*known) {
        struct twin found[MOST_TWINS];
        struct twins twins = { .items = found };
        find_twins(file, offset, names, &twins);
        twins.count = twins.count > 1 ? twins.count : 0;
        twins.items = twins.count ? arena_copy(&folding->arena, found, twins.count * sizeof *found) : NULL;
        *known = (uintptr_t)arena_copy(&folding->arena, &twins, sizeof twins);
    }
    return *(const struct twins *)(uintptr_t)*known;
}

void folding_name_alternatives(struct symbol_file *file, uint64_t offset, location_list *locations)
{
    struct twins twins = twins_at(file, offset);
    if (!twins.count || !locations->count)
        return;
    SCOPED(drop_text) struct text names = { 0 };
    for (size_t i = 0; i < twins.count && i < MOST_SHOWN; i++)
        text_format(&names, "%s%s", i ? " or " : "", twins.items[i].name);
    text_add(&names, twins.count > MOST_SHOWN ? " or others" : "");
    struct source_location *outermost = &locations->items[locations->count - 1];
    outermost->function = arena_text(&file->folding->arena, names.bytes);
    outermost->is_folded = true;
}

void folding_locate(struct symbol_file *file, uint64_t offset, unsigned number, location_list *locations)
{
    struct twins twins = twins_at(file, offset);
    if (number - 1 >= twins.count)
        return;
    const struct twin *twin = &twins.items[number - 1];
    if (twin->function.entry.addr)
        debug_info_locate_as(file->debug_info, twin->function, offset, locations);
    struct source_location *outermost = VECTOR_REACH(locations, locations->count ? locations->count - 1 : 0);
    const struct symbol_names *names = symbol_file_symbol(file, SYMBOL_FUNCTION, offset);
    /* Suppressions go on seeing the names that Valgrind sees. */
    outermost->function = twin->name;
    outermost->symbol = names->symbol;
    outermost->aliases = names->aliases;
}

static uint64_t address_in(Dwarf_Die entry, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Addr address;
    return dwarf_formaddr(dwarf_attr(&entry, name, &attribute), &address) == 0 ? address : 0;
}

/* The function that the source calls there, or none. */
static Dwarf_Die find_callee(Dwarf_Die scope, uint64_t return_address, unsigned depth)
{
    /* For a tail call, clang gives the address of the jump: 2 or 5 bytes on x86-64, 4 on AArch64. */
    enum { LONGEST_JUMP = 5 };
    EACH_CHILD (entry, scope) {
        int tag = entry_tag(entry);
        if (tag == DW_TAG_GNU_call_site && address_in(entry, DW_AT_low_pc) == return_address)
            return entry_referent(entry, DW_AT_abstract_origin);
        if (tag == DW_TAG_call_site && (address_in(entry, DW_AT_call_return_pc) == return_address ||
                                        return_address - 1 - address_in(entry, DW_AT_call_pc) < LONGEST_JUMP))
            return entry_referent(entry, DW_AT_call_origin);
        bool is_scope = tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine;
        Dwarf_Die callee = is_scope && depth < DEEPEST_SCOPE ? find_callee(entry, return_address, depth + 1)
                                                             : (Dwarf_Die){ 0 };
        if (callee.addr)
            return callee;
    }
    return (Dwarf_Die){ 0 };
}

/* The caller frees it. NULL if DWARF does not say. */
static char *called_name(struct folding_call call)
{
    struct debug_info *info = symbol_file_begin_reading(call.file) ? symbol_file_debug_info(call.file) : NULL;
    Dwarf_Die caller = { 0 };
    /* The twins of a folded caller may call different twins. */
    struct twins callers =
        info && call.is_folded ? twins_at(call.file, call.offset - 1) : (struct twins){ 0 };
    if (call.twin - 1 < callers.count)
        caller = callers.items[call.twin - 1].function.entry;
    else if (info && !call.is_folded)
        caller = debug_info_function(info, call.offset - 1);
    Dwarf_Die callee = find_callee(caller, call.offset, 0);
    const char *name = callee.addr ? debug_info_name(info, callee) : NULL;
    return symbol_file_end_reading(call.file) && name ? xstrdup(name) : NULL;
}

static bool has_symbol(const struct twin *twin, uint64_t hash)
{
    SCOPED(drop_memory) char *unversioned = xstrndup(twin->symbol, strcspn(twin->symbol, "@"));
    return hash_text(0, unversioned) == hash;
}

unsigned folding_called_twin(struct symbol_file *file, uint64_t offset, struct folding_call call)
{
    SCOPED(drop_memory) char *name = called_name(call);
    /* A call into another module names its symbol. */
    uint64_t symbol = call.file != file ? inquire_call(call.file, call.offset)->callee.symbol : 0;
    struct twins twins = symbol_file_begin_reading(file) ? twins_at(file, offset) : (struct twins){ 0 };
    unsigned found = 0;
    unsigned matches = 0;
    for (unsigned i = 0; i < twins.count; i++) {
        if (symbol ? has_symbol(&twins.items[i], symbol) : is_same_name(twins.items[i].name, name)) {
            found = i + 1;
            matches++;
        }
    }
    return symbol_file_end_reading(file) && matches == 1 ? found : 0;
}
