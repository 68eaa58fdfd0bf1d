#include "symbols/debug_info.h"

#include "base/map.h"
#include "base/scoped.h"
#include "symbols/debug_search.h"
#include "symbols/function_name.h"
#include "symbols/line_table.h"
#include "symbols/range_index.h"
#include "symbols/split_units.h"
#include "symbols/types/entries.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>

/* Bounds recursion on damaged DWARF. */
enum { DEEPEST_NESTING = 512 };

/* One address range of an inlined call. */
struct inlined_call {
    uint64_t start, end;
    unsigned depth;
    Dwarf_Die entry;
};

struct function {
    Dwarf_Die entry;
    bool calls_read;
    VECTOR(struct inlined_call) calls; /* A call comes before those inlined into it. */
};

enum search_depth {
    SEARCHED_NOTHING,
    SEARCHED_NAMESPACES, /* Finds nearly all functions, and skips most of the unit. */
    SEARCHED_EVERYTHING, /* Also finds those in local classes and inside other functions. */
};

struct unit {
    Dwarf_Die entry; /* With split DWARF, the skeleton. */
    Dwarf_Die full;  /* What has its functions and types, once `full_searched`; or none. */
    bool full_searched;
    struct line_table *lines;
    enum search_depth searched;
    VECTOR(struct function) functions;
    struct range_index function_index;
};

struct debug_info {
    const struct elf_image *image;
    Dwarf *dwarf;
    struct elf_image *shared_image;
    Dwarf *shared_dwarf;
    struct split_units split_units;
    struct line_sections sections;
    VECTOR(struct unit) units;
    struct range_index unit_index;
    bool lacks_split_file;
    VECTOR(char *) names;
    struct map names_by_entry; /* One more than an index into `names`. */
};

/* Returns whether the entry has any code that the linker kept. */
static bool index_ranges(const struct debug_info *info, Dwarf_Die *entry, struct range_index *index,
                         size_t value)
{
    size_t count_before = index->ranges.count;
    Dwarf_Addr base;
    Dwarf_Addr start;
    Dwarf_Addr end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(entry, next, &base, &start, &end)) > 0;)
        if (elf_image_has_code_at(info->image, start))
            range_index_add(index, start, end, value);
    return index->ranges.count > count_before;
}

/* From the units themselves, since clang writes no .debug_aranges. */
static void index_units(struct debug_info *info)
{
    Dwarf_Die entry;
    for (Dwarf_CU *unit = NULL; dwarf_get_units(info->dwarf, unit, &unit, NULL, NULL, &entry, NULL) == 0;) {
        if (entry.addr) {
            index_ranges(info, &entry, &info->unit_index, info->units.count);
            VECTOR_PUSH(&info->units, (struct unit){ .entry = entry });
        }
    }
    range_index_sort(&info->unit_index);
}

/* Left to itself, libdw would take any file of the right name, and would not look under the sysroot. */
static bool attach_shared_file(struct debug_info *info, const char *sysroot)
{
    const char *name;
    const void *id;
    ssize_t id_size = dwelf_dwarf_gnu_debugaltlink(info->dwarf, &name, &id);
    SCOPED(drop_memory)
    char *build_id = id_size > 0 ? build_id_in_hex(id, (size_t)id_size) : supplement_link(info->image, &name);
    if (!build_id)
        return id_size == 0;
    info->shared_image = search_shared_debug_file(info->image, name, build_id, sysroot);
    if (info->shared_image && elf_image_inflate(info->shared_image))
        info->shared_dwarf = dwarf_begin_elf(info->shared_image->elf, DWARF_C_READ, NULL);
    if (info->shared_dwarf)
        dwarf_setalt(info->dwarf, info->shared_dwarf);
    return info->shared_dwarf != NULL;
}

struct debug_info *debug_info_open(struct elf_image *image, const struct elf_image *module,
                                   const char *sysroot, enum debug_gap *gap)
{
    struct debug_info *info = xcalloc(1, sizeof *info);
    info->image = image;
    info->split_units = (struct split_units){ .skeletons = image, .module = module };
    *gap = !elf_image_inflate(image)                                          ? GAP_COMPRESSION
           : !(info->dwarf = dwarf_begin_elf(image->elf, DWARF_C_READ, NULL)) ? GAP_UNREADABLE
           : !attach_shared_file(info, sysroot)                               ? GAP_SHARED_FILE
                                                                              : GAP_NOTHING;
    if (*gap) {
        debug_info_close(info);
        return NULL;
    }
    info->sections = (struct line_sections){ .line = elf_image_debug_contents(image, "line"),
                                             .line_str = elf_image_debug_contents(image, "line_str"),
                                             .str = elf_image_debug_contents(image, "str") };
    index_units(info);
    *gap = info->units.count ? GAP_NOTHING : GAP_UNREADABLE;
    return info;
}

static void forget_functions(struct unit *unit)
{
    VECTOR_EACH (function, &unit->functions)
        free(function->calls.items);
    unit->functions.count = 0;
    range_index_clear(&unit->function_index);
}

void debug_info_close(struct debug_info *info)
{
    if (!info)
        return;
    VECTOR_EACH (unit, &info->units) {
        forget_functions(unit);
        free(unit->functions.items);
        line_table_free(unit->lines);
    }
    free(info->units.items);
    range_index_clear(&info->unit_index);
    VECTOR_EACH (name, &info->names)
        free(*name);
    free(info->names.items);
    map_clear(&info->names_by_entry);
    split_units_clear(&info->split_units);
    dwarf_end(info->dwarf);
    dwarf_end(info->shared_dwarf);
    elf_image_close(info->shared_image);
    free(info);
}

static void index_functions(const struct debug_info *info, struct unit *unit, Dwarf_Die *scope,
                            unsigned nesting)
{
    Dwarf_Die entry;
    if (nesting > DEEPEST_NESTING || dwarf_child(scope, &entry) != 0)
        return;
    do {
        int tag = dwarf_tag(&entry);
        if (tag == DW_TAG_subprogram &&
            index_ranges(info, &entry, &unit->function_index, unit->functions.count))
            VECTOR_PUSH(&unit->functions, (struct function){ .entry = entry });
        if (tag == DW_TAG_namespace || unit->searched == SEARCHED_EVERYTHING)
            index_functions(info, unit, &entry, nesting + 1);
    } while (dwarf_siblingof(&entry, &entry) == 0);
}

static Dwarf_Die full_entry(struct debug_info *info, struct unit *unit)
{
    if (!unit->full_searched) {
        uint8_t type = 0;
        dwarf_cu_info(unit->entry.cu, NULL, &type, NULL, NULL, NULL, NULL, NULL);
        unit->full = type == DW_UT_skeleton ? split_units_find(&info->split_units, unit->entry) : unit->entry;
        unit->full_searched = true;
        info->lacks_split_file |= !unit->full.addr;
    }
    return unit->full;
}

static void search_deeper(struct debug_info *info, struct unit *unit)
{
    unit->searched++;
    forget_functions(unit);
    Dwarf_Die full = full_entry(info, unit);
    index_functions(info, unit, full.addr ? &full : &unit->entry, 0);
    range_index_sort(&unit->function_index);
}

static struct function *find_function(struct debug_info *info, struct unit *unit, uint64_t address)
{
    for (;;) {
        const struct range *range = range_index_find(&unit->function_index, address);
        if (range)
            return &unit->functions.items[range->value];
        if (unit->searched == SEARCHED_EVERYTHING)
            return NULL;
        search_deeper(info, unit);
    }
}

static void read_inlined_calls(struct function *function, Dwarf_Die *scope, unsigned depth)
{
    Dwarf_Die entry;
    if (depth > DEEPEST_NESTING || dwarf_child(scope, &entry) != 0)
        return;
    do {
        int tag = dwarf_tag(&entry);
        if (tag == DW_TAG_inlined_subroutine) {
            struct inlined_call call = { .depth = depth, .entry = entry };
            Dwarf_Addr base;
            for (ptrdiff_t next = 0; (next = dwarf_ranges(&entry, next, &base, &call.start, &call.end)) > 0;)
                VECTOR_PUSH(&function->calls, call);
        }
        if (tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block || tag == DW_TAG_try_block ||
            tag == DW_TAG_catch_block)
            read_inlined_calls(function, &entry, depth + 1);
    } while (dwarf_siblingof(&entry, &entry) == 0);
}

static bool read_number(Dwarf_Die *entry, unsigned name, Dwarf_Word *value)
{
    Dwarf_Attribute attribute;
    return dwarf_formudata(dwarf_attr(entry, name, &attribute), value) == 0;
}

static void read_lines(const struct debug_info *info, struct unit *unit)
{
    Dwarf_Attribute attribute;
    const char *build_folder = dwarf_formstring(dwarf_attr(&unit->entry, DW_AT_comp_dir, &attribute));
    Dwarf_Word offset;
    if (!read_number(&unit->entry, DW_AT_stmt_list, &offset))
        offset = UINT64_MAX;
    unit->lines = line_table_read(&info->sections, offset, build_folder, info->image);
}

static void name_location(struct debug_info *info, Dwarf_Die *entry, struct source_location *location)
{
    /* All inlined copies of a function share its abstract entry, and so one demangling. */
    Dwarf_Die origin = entry_referent(*entry, DW_AT_abstract_origin);
    if (!origin.addr)
        origin = *entry;
    uint64_t *known = map_slot(&info->names_by_entry, (uintptr_t)origin.addr);
    if (!*known) {
        VECTOR_PUSH(&info->names, function_qualified_name(&origin));
        *known = info->names.count;
    }
    location->function = info->names.items[*known - 1];
    location->symbol = function_plain_name(&origin);
}

/* The call at the address that `inner` is inlined into, or with no `inner` the innermost; or NULL. */
static struct inlined_call *next_outer_call(struct function *function, uint64_t address,
                                            const struct inlined_call *inner)
{
    if (!function->calls_read)
        read_inlined_calls(function, &function->entry, 0);
    function->calls_read = true;

    for (size_t i = inner ? (size_t)(inner - function->calls.items) : function->calls.count; i-- > 0;) {
        struct inlined_call *call = &function->calls.items[i];
        if (address >= call->start && address < call->end && (!inner || call->depth < inner->depth))
            return call;
    }
    return NULL;
}

/* Appends the functions inlined at the address. `place` starts as the address's own line, and ends as the
 * line in `function` itself. */
static void locate_inlined(struct debug_info *info, struct unit *unit, struct function *function,
                           uint64_t address, struct source_location *place, location_list *locations)
{
    for (struct inlined_call *call = NULL; (call = next_outer_call(function, address, call));) {
        place->inlined = true;
        name_location(info, &call->entry, place);
        VECTOR_PUSH(locations, *place);

        *place = (struct source_location){ 0 };
        Dwarf_Word number;
        if (read_number(&call->entry, DW_AT_call_file, &number))
            place->file = line_table_file(unit->lines, number);
        if (place->file && read_number(&call->entry, DW_AT_call_line, &number))
            place->line = (unsigned)number;
    }
}

static struct line_table *lines_of(const struct debug_info *info, struct unit *unit)
{
    if (!unit->lines)
        read_lines(info, unit);
    return unit->lines;
}

static unsigned declared_line(Dwarf_Die function)
{
    return (unsigned)entry_number(function, DW_AT_decl_line, 0);
}

/* `function` may be NULL. */
static void locate_in(struct debug_info *info, struct unit *unit, struct function *function, uint64_t address,
                      bool name_outermost, location_list *locations)
{
    struct source_location place = { 0 };
    line_table_find(lines_of(info, unit), address, function ? declared_line(function->entry) : 0, &place.file,
                    &place.line);
    if (function) {
        locate_inlined(info, unit, function, address, &place, locations);
        if (name_outermost)
            name_location(info, &function->entry, &place);
    }
    if (function || place.file)
        VECTOR_PUSH(locations, place);
}

bool debug_info_locate(struct debug_info *info, uint64_t address, bool name_outermost,
                       location_list *locations)
{
    const struct range *range = range_index_find(&info->unit_index, address);
    if (!range)
        return true;
    struct unit *unit = &info->units.items[range->value];
    locate_in(info, unit, find_function(info, unit, address), address, name_outermost, locations);
    return unit->full.addr;
}

size_t debug_info_functions(struct debug_info *info, uint64_t address, size_t most_units,
                            struct debug_function *found, size_t most)
{
    size_t count = 0;
    size_t searched = 0;
    const struct range *first = range_index_find(&info->unit_index, address);
    for (const struct range *in = first; in && searched++ < most_units;
         in = range_index_next_twin(&info->unit_index, in, address)) {
        struct unit *unit = &info->units.items[in->value];
        if (!find_function(info, unit, address))
            continue;
        for (const struct range *range = range_index_find(&unit->function_index, address);
             range && count < most; range = range_index_next_twin(&unit->function_index, range, address))
            found[count++] = (struct debug_function){ unit->functions.items[range->value].entry, in->value };
    }
    return count;
}

void debug_info_locate_as(struct debug_info *info, struct debug_function twin, uint64_t address,
                          location_list *locations)
{
    struct unit *unit = &info->units.items[twin.unit];
    if (dwarf_haspc(&twin.entry, address) > 0) {
        struct function function = { .entry = twin.entry };
        locate_in(info, unit, &function, address, false, locations);
        free(function.calls.items);
        return;
    }
    /* lld keeps the lines of a function that it folds away, but not what is inlined there. GCC keeps neither.
     */
    struct source_location place = { 0 };
    Dwarf_Die inlined;
    const struct range *kept = range_index_find(&info->unit_index, address);
    size_t copies =
        line_table_find(lines_of(info, unit), address, declared_line(twin.entry), &place.file, &place.line);
    if (copies <= (kept && kept->value == twin.unit) || debug_info_inlined(info, address, &inlined, 1)) {
        bool is_declared_here = entry_declaration(twin.entry).cu == twin.entry.cu;
        place.file = is_declared_here
                         ? line_table_file(unit->lines, entry_number(twin.entry, DW_AT_decl_file, UINT64_MAX))
                         : NULL;
        place.line = place.file ? declared_line(twin.entry) : 0;
    }
    VECTOR_PUSH(locations, place);
}

Dwarf *debug_info_dwarf(const struct debug_info *info)
{
    return info->dwarf;
}

size_t debug_info_unit_count(const struct debug_info *info)
{
    return info->units.count;
}

Dwarf_Die debug_info_unit(struct debug_info *info, size_t number)
{
    return full_entry(info, &info->units.items[number]);
}

static struct function *function_at(struct debug_info *info, uint64_t address)
{
    const struct range *range = range_index_find(&info->unit_index, address);
    return range ? find_function(info, &info->units.items[range->value], address) : NULL;
}

Dwarf_Die debug_info_function(struct debug_info *info, uint64_t address)
{
    const struct function *function = function_at(info, address);
    return function ? function->entry : (Dwarf_Die){ 0 };
}

size_t debug_info_inlined(struct debug_info *info, uint64_t address, Dwarf_Die *calls, size_t most)
{
    struct function *function = function_at(info, address);
    size_t count = 0;
    for (struct inlined_call *call = NULL;
         function && count < most && (call = next_outer_call(function, address, call));)
        calls[count++] = call->entry;
    return count;
}

const char *debug_info_name(struct debug_info *info, Dwarf_Die function)
{
    struct source_location location;
    name_location(info, &function, &location);
    return location.function;
}

bool debug_info_lacks_split_file(const struct debug_info *info)
{
    return info->lacks_split_file;
}
