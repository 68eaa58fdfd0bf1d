/* Finds what the pointer at an address is declared to point to. */
#pragma once

#include "symbols/code/module_code.h"
#include "symbols/types/facts.h"
#include "symbols/types/machine.h"
#include "symbols/types/type_index.h"

enum { MOST_TARGETS = 8 };

struct targets {
    size_t count;
    struct target {
        Dwarf_Die type; /* None for void. */
        enum source source;
        bool is_alternative; /* Of a union. */
    } items[MOST_TARGETS];
};

/* One moment in a walk through a function. */
struct viewpoint {
    struct module_code *code;
    struct type_index *index;
    const struct routine *routine;
    const struct machine *machine;
    const struct state *state;
    uint64_t address;
};

/* Adds the targets of the pointers that lie `offset` bytes into a type. */
void places_in_type(struct type_index *index, Dwarf_Die type, uint64_t offset, enum source source,
                    struct targets *targets);
void places_at(const struct viewpoint *view, struct value address, struct targets *targets);
/* The definition or declaration of what a call leads to, or none. */
Dwarf_Die places_callee(const struct viewpoint *view, struct destination destination);
