#include "symbols/symbol_table.h"

#include "base/map.h"
#include "base/scoped.h"
#include "base/text.h"
#include "symbols/demangle.h"
#include "symbols/range_index.h"

/* A linker that folds identical code can give one function thousands of names. */
enum { MOST_ALIASES = 64 };

struct symbol_table {
    Elf *elf;
    Elf_Data *symbols;
    size_t string_section;
    struct range_index index; /* Values are symbol numbers. */
    VECTOR(struct symbol_names) names;
    struct map names_by_symbol; /* One more than an index into `names`. */
};

struct alias {
    const char *name;
    bool local, weak;
};

static bool is_kind(const struct elf_image *image, const GElf_Sym *symbol, enum symbol_kind kind)
{
    switch (GELF_ST_TYPE(symbol->st_info)) {
    case STT_FUNC:
    case STT_GNU_IFUNC:
        return kind == SYMBOL_FUNCTION;
    case STT_OBJECT:
        return kind == SYMBOL_VARIABLE;
    case STT_TLS:
        return kind == SYMBOL_THREAD_LOCAL;
    case STT_NOTYPE: /* Assembly with .size but no .type. */
        return kind != SYMBOL_THREAD_LOCAL &&
               (kind == SYMBOL_FUNCTION) == elf_image_has_code_at(image, symbol->st_value);
    default:
        return false;
    }
}

struct symbol_table *symbol_table_read(const struct elf_image *image, Elf_Scn *section, enum symbol_kind kind)
{
    struct symbol_table *table = xcalloc(1, sizeof *table);
    GElf_Ehdr file_header;
    GElf_Shdr header;
    if (!section || !gelf_getshdr(section, &header) || !gelf_getehdr(image->elf, &file_header))
        return table;
    table->elf = image->elf;
    table->symbols = elf_getdata(section, NULL);
    table->string_section = header.sh_link;

    uint64_t thumb_bit = file_header.e_machine == EM_ARM && kind == SYMBOL_FUNCTION;
    GElf_Sym symbol;
    for (int number = 1; table->symbols && gelf_getsym(table->symbols, number, &symbol); number++) {
        uint64_t start = symbol.st_value & ~thumb_bit;
        if (symbol.st_shndx != SHN_UNDEF && symbol.st_shndx != SHN_ABS && is_kind(image, &symbol, kind))
            range_index_add(&table->index, start, start + symbol.st_size, (size_t)number);
    }
    range_index_sort(&table->index);
    return table;
}

void symbol_table_free(struct symbol_table *table)
{
    if (!table)
        return;
    VECTOR_EACH (names, &table->names) {
        free(names->readable);
        free(names->symbol);
        free(names->aliases);
        free(names->likely_twins);
    }
    free(table->names.items);
    map_clear(&table->names_by_symbol);
    range_index_clear(&table->index);
    free(table);
}

/* The shortest name, not counting its version; then one with a version; then the first in the alphabet. */
static bool valgrind_prefers(const struct alias *a, const struct alias *b)
{
    size_t a_length = strcspn(a->name, "@");
    size_t b_length = strcspn(b->name, "@");
    if (a_length != b_length)
        return a_length < b_length;
    if (a->name[a_length] != b->name[b_length])
        return a->name[a_length] == '@';
    return strcmp(a->name, b->name) < 0;
}

static bool people_prefer(const struct alias *a, const struct alias *b)
{
    size_t a_underscores = strspn(a->name, "_");
    size_t b_underscores = strspn(b->name, "_");
    if (a->local != b->local)
        return b->local;
    if (a_underscores != b_underscores)
        return a_underscores < b_underscores;
    return valgrind_prefers(a, b);
}

static size_t collect_aliases(const struct symbol_table *table, const struct range *range, uint64_t address,
                              struct alias aliases[MOST_ALIASES])
{
    size_t count = 0;
    for (; range && count < MOST_ALIASES; range = range_index_next_twin(&table->index, range, address)) {
        GElf_Sym symbol;
        if (!gelf_getsym(table->symbols, (int)range->value, &symbol))
            continue;
        const char *name = elf_strptr(table->elf, table->string_section, symbol.st_name);
        if (name && *name)
            aliases[count++] = (struct alias){ name, GELF_ST_BIND(symbol.st_info) == STB_LOCAL,
                                               GELF_ST_BIND(symbol.st_info) == STB_WEAK };
    }
    return count;
}

/* A C function's aliases are weak or start with an underscore, by custom. */
static char *list_likely_twins(const struct alias *aliases, size_t count)
{
    struct text list = { 0 };
    for (size_t i = 0; count > 1 && i < count; i++)
        if (is_mangled(aliases[i].name) || (!aliases[i].weak && *aliases[i].name != '_'))
            text_format(&list, "%s%s", list.length ? " " : "", aliases[i].name);
    return list.bytes;
}

static struct symbol_names choose_names(const struct alias *aliases, size_t count, const struct range *range)
{
    const struct alias *for_valgrind = aliases;
    const struct alias *for_people = aliases;
    for (size_t i = 1; i < count; i++) {
        if (valgrind_prefers(&aliases[i], for_valgrind))
            for_valgrind = &aliases[i];
        if (people_prefer(&aliases[i], for_people))
            for_people = &aliases[i];
    }

    char *others = NULL;
    for (size_t i = 0; i < count; i++) {
        if (strcmp(aliases[i].name, for_valgrind->name) == 0)
            continue;
        SCOPED(drop_memory) char *before = others;
        others = before ? xasprintf("%s %s", before, aliases[i].name) : xstrdup(aliases[i].name);
    }
    return (struct symbol_names){ range->start,
                                  range->end,
                                  readable_name(for_people->name),
                                  xstrdup(for_valgrind->name),
                                  others,
                                  list_likely_twins(aliases, count) };
}

const struct symbol_names *symbol_table_find(struct symbol_table *table, uint64_t address)
{
    const struct range *range = range_index_find(&table->index, address);
    if (!range)
        return NULL;
    uint64_t known = map_get(&table->names_by_symbol, range->value);
    if (known)
        return &table->names.items[known - 1];

    struct alias aliases[MOST_ALIASES];
    size_t count = collect_aliases(table, range, address, aliases);
    if (count == 0)
        return NULL;
    VECTOR_PUSH(&table->names, choose_names(aliases, count, range));
    *map_slot(&table->names_by_symbol, range->value) = table->names.count;
    return &table->names.items[table->names.count - 1];
}
