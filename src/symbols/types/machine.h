/* Runs instructions on symbolic values, to learn what a register or a word of memory holds. */
#pragma once

#include "base/arena.h"
#include "symbols/code/linkage.h"
#include "symbols/code/variables.h"

/* Each symbol stands for a number that is not known. */
enum { SYMBOL_ZERO, SYMBOL_STACK, SYMBOL_BLOCK, FIRST_FRESH_SYMBOL };
enum { MOST_BINDINGS = 4 };

/* symbol * scale + offset */
struct value {
    uint32_t symbol;
    int32_t scale;
    uint64_t offset;
};

/* The symbol plus `offset` points to a `target`. */
struct binding {
    Dwarf_Die target;
    uint64_t offset;
};

struct symbol {
    uint32_t terms[2];    /* If it is a sum, those of its terms that could be pointers. */
    uint8_t parameters;   /* A bit for each of the function's arguments that it depends on. */
    uint8_t origins;      /* The same, but also through calls such as strlen. */
    bool was_given_block; /* It is the result of a call that got the block, and may be the block again. */
    bool is_parameter, is_product; /* Of two parameters. */
    bool is_in_block;              /* It points to some place in the block. */
    bool has_home;                 /* It was loaded from `home`, or stored there. */
    struct value home;
    uint64_t callee; /* If it is a result: the address of the call. */
    uint8_t binding_count;
    struct binding bindings[MOST_BINDINGS];
};

/* What is known at one point of one path. Copy it to branch. */
struct state {
    struct value registers[REGISTER_COUNT];
    const struct cell *memory;
    uint32_t calls;
    /* The registers that a call may have changed since they were written. GCC knows which ones a local callee
     * spares, so code that reads one still gets the old value; but it is no argument of the next call. */
    uint32_t doubtful;
    bool tested_block; /* The flags say whether the block is NULL. */
};

struct machine {
    const struct convention *convention;
    struct linkage *linkage;
    VECTOR(struct symbol) symbols;
    struct arena cells;
};

/* Gives the state at a function's entry. */
void machine_start(struct machine *machine, struct state *state);
void machine_clear(struct machine *machine);

struct value machine_fresh(struct machine *machine);
struct value machine_sum(struct machine *machine, const struct state *state,
                         const struct instruction_step *step);
/* A register, the frame address or zero, plus an offset. */
struct value machine_register(const struct state *state, uint8_t number, uint64_t offset);
/* False if nothing has been stored there, or loaded from there. */
bool machine_peek(const struct state *state, struct value address, struct value *value);
void machine_store(struct machine *machine, struct state *state, struct value address, struct value value);
void machine_step(struct machine *machine, struct state *state, const struct instruction_step *step);
/* Zero if the register has not been set for this call. */
struct value machine_argument(const struct machine *machine, const struct state *state, unsigned position);
/* Forgets what a callee may change. */
void machine_call(struct machine *machine, struct state *state, uint64_t address);
/* Forgets all but the stack frame. */
void machine_forget(struct machine *machine, struct state *state);
void machine_bind(struct machine *machine, struct value pointer, Dwarf_Die target);

static inline bool value_is(struct value value, uint32_t symbol)
{
    return value.symbol == symbol && (value.scale == 1 || symbol == SYMBOL_ZERO);
}
