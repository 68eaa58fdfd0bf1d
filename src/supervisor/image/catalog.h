/* The modules, frames and stacks of the whole run. Each gets one id, however many processes and threads have
 * it, and is named and written to the recording when it first appears, while the program is still running. */
#pragma once

#include "ledger/functions.h"
#include "recording/records.h"
#include "symbols/relay.h"
#include "symbols/tail_calls.h"
#include "symbols/types/clue.h"

struct catalog;
struct recording;

/* With `name_on_request`, only the stacks passed to catalog_name_stack are named. */
struct catalog *catalog_new(struct recording *recording, bool name_on_request);
void catalog_free(struct catalog *catalog);

/* `descriptor` is of the file, or -1. */
uint32_t catalog_module(struct catalog *catalog, const char *path, const char *build_id, bool is_program,
                        int descriptor);
uint32_t catalog_frame(struct catalog *catalog, uint32_t module, uint64_t offset, uint64_t address);
/* `inner`; or, if several functions share its code, a frame for the one that `outer` called. */
uint32_t catalog_called_frame(struct catalog *catalog, uint32_t outer, uint32_t inner);
uint32_t catalog_allocator_frame(struct catalog *catalog, enum ledger_function function);
/* The outermost frame of every stack that ends early. */
uint32_t catalog_cut_mark(struct catalog *catalog);
/* Stands for an interpreter's C frames where they are left out. */
uint32_t catalog_interpreter_mark(struct catalog *catalog);
/* A line of interpreted code, in the function that starts at `first_line`. */
uint32_t catalog_script_frame(struct catalog *catalog, enum language language, uint32_t first_line,
                              struct location_record location);
/* `hash` covers all its frames. Without `may_repeat` it is taken to be new. */
uint32_t catalog_stack(struct catalog *catalog, uint64_t hash, bool may_repeat, struct stack_record stack);
/* The same stack with another innermost frame, which has only a name; or with NULL, without that frame. */
uint32_t catalog_stack_from(struct catalog *catalog, uint32_t stack, const char *function);
/* Looks up the names of a stack's frames, if that was put off. Returns `stack`, for use in an expression. */
uint32_t catalog_name_stack(struct catalog *catalog, uint32_t stack);

/* The frames that tail calls have removed from between two, outermost first. */
struct tail_chain {
    size_t count;
    uint32_t frames[LONGEST_TAIL_CHAIN];
};

/* NULL or empty if there are none, or they are not certain. It lasts until the next call. */
const struct tail_chain *catalog_tail_chain(struct catalog *catalog, uint32_t outer, uint32_t inner);

/* As relay_step(), once for each frame, and records which of its functions are wrappers. */
void catalog_relay(struct catalog *catalog, uint32_t frame, struct wrapper_relay *relay);
struct wrapper_relay catalog_allocator_relay(struct catalog *catalog, enum ledger_function function);

/* NULL for an unknown module. */
struct symbol_file *catalog_module_file(struct catalog *catalog, uint32_t module);
/* For typing.c. With `name_on_request` no code is examined, so there are no files. */
struct typist *catalog_typist(struct catalog *catalog);
struct symbol_file *catalog_code_file(struct catalog *catalog, uint32_t module);
struct clue_frame catalog_code_at(struct catalog *catalog, uint32_t frame);
/* The same for a frame that has been named, also on request. */
struct clue_frame catalog_named_code_at(struct catalog *catalog, uint32_t frame);

/* "table+8", or the module and offset if no variable is known there. The caller frees it. */
char *catalog_describe_data(struct catalog *catalog, uint32_t module, uint64_t offset);

struct hook_specs;
/* Those give their names to the functions from FUNCTION_HOOKED on. They must last. */
void catalog_name_hooks(struct catalog *catalog, const struct hook_specs *hooks);
