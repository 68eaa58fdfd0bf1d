/* Where a function keeps the variables that are pointers, or may hold some. */
#pragma once

#include "symbols/code/instruction.h"
#include "symbols/types/entries.h"

/* As a `base`: the stack pointer before the function was called. */
enum { REGISTER_FRAME_ADDRESS = 0xfe };

/* A variable, or a piece of one, over a range of code. */
struct variable {
    uint64_t start, end;
    uint8_t base;
    bool in_memory;  /* At base + offset. Otherwise that sum is its value. */
    bool is_pointer; /* Otherwise a record or an array. */
    uint64_t offset;
    uint64_t piece_offset, piece_size; /* The size is 0 for a whole variable. */
    Dwarf_Die entry, type, function;   /* The function may be an inlined one. */
};

struct variable_list {
    struct variable *items;
    size_t count, capacity;
};

void variables_read(Dwarf_Die function, struct variable_list *list);
/* The type of the parameter that is passed in each argument register, or none. Without `follows_abi`, as for
 * a clone, only the locations of the parameters are believed. */
void variables_of_arguments(Dwarf_Die function, uint64_t start, bool follows_abi,
                            const struct convention *convention, Dwarf_Die types[MOST_ARGUMENTS]);
