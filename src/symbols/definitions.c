#include "symbols/definitions.h"

#include "base/text.h"
#include "symbols/debug_info.h"
#include "symbols/symbol_file.h"
#include "symbols/types/entries.h"

enum { DEEPEST_SCOPE = 64 };

bool definition_at(struct symbol_file *file, uint64_t offset, bool is_code, struct definition *found)
{
    const struct symbol_names *names =
        symbol_file_begin_reading(file)
            ? symbol_file_symbol(file, is_code ? SYMBOL_FUNCTION : SYMBOL_VARIABLE, offset)
            : NULL;
    if (!symbol_file_end_reading(file) || !names)
        return false;
    *found = (struct definition){ names->start, names->end - names->start, names->readable, names->symbol };
    return true;
}

static bool find_symbol(const struct elf_image *image, const char *name, uint64_t *start)
{
    GElf_Shdr header;
    Elf_Data *data = image && gelf_getshdr(image->symtab, &header) ? elf_getdata(image->symtab, NULL) : NULL;
    GElf_Sym symbol;
    for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
        const char *candidate = elf_strptr(image->elf, header.sh_link, symbol.st_name);
        *start = symbol.st_value;
        if (candidate && symbol.st_size && strcmp(candidate, name) == 0)
            return true;
    }
    return false;
}

bool definition_named(struct symbol_file *file, const char *symbol, struct definition *found)
{
    uint64_t start = 0;
    bool exists = symbol_file_begin_reading(file) && find_symbol(file->symtab_image, symbol, &start);
    return symbol_file_end_reading(file) && exists && definition_at(file, start, false, found);
}

struct search {
    bool (*visit)(Dwarf_Die entry, struct search *search); /* Returns whether to stop. */
    uint64_t address;
    const char *name;
    unsigned line;
    char *found;
    struct code_ranges *ranges;
    const struct elf_image *image;
};

static bool search_under(Dwarf_Die scope, unsigned depth, struct search *search)
{
    if (search->visit(scope, search))
        return true;
    if (depth == DEEPEST_SCOPE || type_is_record(scope))
        return false;
    EACH_CHILD (child, scope)
        if (search_under(child, depth + 1, search))
            return true;
    return false;
}

static void search_units(struct symbol_file *file, struct search *search)
{
    struct debug_info *info = symbol_file_begin_reading(file) ? symbol_file_debug_info(file) : NULL;
    Dwarf_Die entry;
    search->image = file->module;
    for (Dwarf_CU *unit = NULL;
         info && dwarf_get_units(debug_info_dwarf(info), unit, &unit, NULL, NULL, &entry, NULL) == 0;)
        if (search_under(entry, 0, search))
            break;
    symbol_file_end_reading(file);
}

static bool is_at(Dwarf_Die variable, uint64_t address)
{
    Dwarf_Attribute location, indexed;
    Dwarf_Op *operations;
    size_t count;
    Dwarf_Addr found;
    if (!dwarf_attr(&variable, DW_AT_location, &location) ||
        dwarf_getlocation(&location, &operations, &count) != 0 || count != 1)
        return false;
    if (operations->atom == DW_OP_addr)
        return operations->number == address;
    return operations->atom == DW_OP_addrx && dwarf_getlocation_attr(&location, operations, &indexed) == 0 &&
           dwarf_formaddr(&indexed, &found) == 0 && found == address;
}

/* DWARF 5 numbers files from 0, which dwarf_decl_file takes for none. */
static const char *file_of(Dwarf_Die entry, unsigned attribute, const char **folder)
{
    Dwarf_Die unit;
    Dwarf_Files *files;
    Dwarf_Attribute folder_attribute;
    if (!dwarf_diecu(&entry, &unit, NULL, NULL) || dwarf_getsrcfiles(&unit, &files, NULL) != 0)
        return NULL;
    *folder = dwarf_formstring(dwarf_attr(&unit, DW_AT_comp_dir, &folder_attribute));
    return dwarf_filesrc(files, entry_number(entry, attribute, UINT32_MAX), NULL, NULL);
}

static bool note_variable(Dwarf_Die entry, struct search *search)
{
    if (entry_tag(entry) != DW_TAG_variable || !is_at(entry, search->address))
        return false;
    const char *folder = NULL;
    const char *path = file_of(entry, DW_AT_decl_file, &folder);
    search->line = (unsigned)entry_number(entry, DW_AT_decl_line, 0);
    search->found = !path ? NULL : *path == '/' || !folder ? xstrdup(path) : xasprintf("%s/%s", folder, path);
    return true;
}

char *definition_source(struct symbol_file *file, uint64_t start, bool is_code, unsigned *line)
{
    const struct source_location *locations;
    size_t count = is_code ? symbol_file_locate(file, start, &locations) : 0;
    struct search search = { .visit = note_variable, .address = start };
    if (!is_code)
        search_units(file, &search);
    *line = count ? locations[count - 1].line : search.line;
    return count && locations[count - 1].file ? xstrdup(locations[count - 1].file) : search.found;
}

static void add_range(const struct search *search, uint64_t start, uint64_t end)
{
    struct code_ranges *ranges = search->ranges;
    if (start >= end || !elf_image_has_code_at(search->image, start))
        return;
    if (ranges->count && ranges->items[ranges->count - 1].end == start)
        ranges->items[ranges->count - 1].end = end;
    else
        VECTOR_PUSH(ranges, (struct code_range){ start, end });
}

static bool is_wanted(const struct search *search, const char *path, uint64_t line)
{
    return path && line == search->line && strcmp(text_file_name(path), search->name) == 0;
}

static void note_rows(Dwarf_Die unit, const struct search *search)
{
    Dwarf_Lines *rows;
    size_t count = 0;
    dwarf_getsrclines(&unit, &rows, &count);
    for (size_t i = 0; i + 1 < count; i++) {
        Dwarf_Line *row = dwarf_onesrcline(rows, i);
        Dwarf_Addr start, end;
        int line;
        bool is_end;
        if (dwarf_lineno(row, &line) == 0 &&
            is_wanted(search, dwarf_linesrc(row, NULL, NULL), (uint64_t)line) &&
            dwarf_lineendsequence(row, &is_end) == 0 && !is_end && dwarf_lineaddr(row, &start) == 0 &&
            dwarf_lineaddr(dwarf_onesrcline(rows, i + 1), &end) == 0)
            add_range(search, start, end);
    }
}

static bool note_code(Dwarf_Die entry, struct search *search)
{
    const char *folder;
    if (entry_tag(entry) == DW_TAG_compile_unit)
        note_rows(entry, search);
    if (entry_tag(entry) != DW_TAG_inlined_subroutine ||
        !is_wanted(search, file_of(entry, DW_AT_call_file, &folder), entry_number(entry, DW_AT_call_line, 0)))
        return false;
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(&entry, at, &base, &start, &end)) > 0;)
        add_range(search, start, end);
    return false;
}

void definition_of_line(struct symbol_file *file, const char *path, unsigned line, struct code_ranges *ranges)
{
    search_units(
        file,
        &(struct search){ .visit = note_code, .name = text_file_name(path), .line = line, .ranges = ranges });
}

const char *symbol_file_build_id(struct symbol_file *file)
{
    return file->module ? file->module->build_id : NULL;
}
