/* The functions of one module, decoded on demand. Use it while the file is being read. */
#pragma once

#include "base/map.h"
#include "symbols/code/linkage.h"
#include "symbols/code/variables.h"
#include "symbols/symbol_file.h"

/* The code of one function. */
struct routine {
    Dwarf_Die entry; /* None without DWARF. */
    uint64_t start;
    struct listing listing; /* In order of address. */
    uint32_t *came_from;    /* For each instruction, as routine_previous() needs it. */
    bool variables_read;
    struct variable_list variables;
};

struct module_code {
    struct symbol_file *file;
    struct debug_info *info; /* NULL without DWARF. */
    struct linkage *linkage; /* NULL if the code cannot be read, and then so is the convention. */
    const struct convention *convention;
    VECTOR(struct routine *) routines;
    struct map routines_by_start;
    size_t instruction_count;
    bool lacks_decoder;
};

void module_code_open(struct module_code *code, struct symbol_file *file);
void module_code_close(struct module_code *code);
/* False if a later run may know more. */
bool module_code_is_complete(const struct module_code *code);

/* Its DWARF entry, or none. */
Dwarf_Die module_code_function(struct module_code *code, uint64_t address);
/* Where the function at an address is entered, or 0. */
uint64_t module_code_function_start(struct module_code *code, uint64_t address);
/* The symbol of a call's destination, or NULL. */
const char *module_code_symbol(struct module_code *code, struct destination destination);
/* NULL if there is none. It lasts until the next call. */
struct routine *module_code_routine(struct module_code *code, uint64_t address);

/* The instruction that covers an address, or NULL. */
const struct instruction *routine_instruction(const struct routine *routine, uint64_t address);
/* Where a jump or branch leads, if that is within the routine. */
const struct instruction *routine_target(const struct routine *routine, const struct instruction *jump);
/* What runs next if the instruction goes nowhere else, or NULL. */
const struct instruction *routine_next(const struct routine *routine, const struct instruction *instruction);
/* The one before on a shortest path from the entry, or NULL. `is_guess` is set if a jump table or an
 * exception leads to the instruction: the one before then only has the same stack frame. */
const struct instruction *routine_previous(struct routine *routine, const struct instruction *instruction,
                                           bool *is_guess);
