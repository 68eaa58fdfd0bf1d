/* The functions or the variables of one ELF symbol table, by address. */
#pragma once

#include "symbols/elf_image.h"

struct symbol_table;

enum symbol_kind { SYMBOL_FUNCTION, SYMBOL_VARIABLE, SYMBOL_THREAD_LOCAL };

struct symbol_names {
    uint64_t start, end;
    char *readable;     /* From the alias that people know best. */
    char *symbol;       /* The alias that Valgrind picks. */
    char *aliases;      /* The others, separated by blanks; or NULL. */
    char *likely_twins; /* Likewise those of all its symbols that do not look like mere aliases. */
};

/* `section` may be NULL, which gives an empty table. The image must outlive the table. */
struct symbol_table *symbol_table_read(const struct elf_image *image, Elf_Scn *section,
                                       enum symbol_kind kind);
void symbol_table_free(struct symbol_table *table);
/* NULL unless a symbol's size covers the address: the nearest symbol before it is often another function. */
const struct symbol_names *symbol_table_find(struct symbol_table *table, uint64_t address);
