/* Which function a call or a tail call leads to. A symbol is given as its hash_text(0, ...), without version.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { MOST_EXITS = 24, MOST_SYMBOLS = 4 };

struct module_code;

/* Both are 0 if the target is computed. */
struct call_target {
    uint64_t function; /* In the same module. */
    uint64_t symbol;   /* If the loader looks it up. */
};

struct call_facts {
    uint64_t caller; /* The start of the function that makes the call. */
    uint64_t caller_symbols[MOST_SYMBOLS];
    struct call_target callee;
};

/* The jumps by which a function leaves for others. */
struct exit_facts {
    bool is_complete; /* No exit is computed, or missing from the list. */
    uint8_t count;
    struct exit {
        uint64_t offset; /* After the jump. */
        struct call_target target;
        bool is_dead_end; /* A library function that ends in no call that we could meet on a stack. */
    } exits[MOST_EXITS];
};

void calls_examine(struct module_code *code, uint64_t return_address, struct call_facts *facts);
void calls_find_exits(struct module_code *code, uint64_t function, struct exit_facts *facts);
