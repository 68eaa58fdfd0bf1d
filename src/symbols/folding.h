/* Compilers and linkers fold functions with equal code into one. Such functions are "twins" here, and are
 * numbered from 1; the first is the one that the DWARF at the address describes. Mere aliases are no twins.
 */
#pragma once

#include "symbols/debug_info.h"

struct folding;
struct symbol_file;

/* A return address. */
struct folding_call {
    struct symbol_file *file;
    uint64_t offset;
    bool is_folded;
    unsigned twin; /* That made the call, if it is folded and that is known. */
};

/* Which of the twins at a code offset a call was meant for, or 0 if that is not certain. */
unsigned folding_called_twin(struct symbol_file *file, uint64_t offset, struct folding_call call);

/* These are for symbols.c, while it reads the file. The first renames the last location if there are twins.
 */
void folding_name_alternatives(struct symbol_file *file, uint64_t offset, location_list *locations);
void folding_locate(struct symbol_file *file, uint64_t offset, unsigned number, location_list *locations);
void folding_free(struct folding *folding);
