/* The modules, frames and stacks of the whole run. Each gets one id, however many processes and threads have
 * it, and is named and written to the recording when it first appears, while the program is still running. */
#pragma once

#include "ledger/functions.h"
#include "recording/records.h"

struct catalog;
struct recording;

/* With `name_on_request`, only the stacks passed to catalog_name_stack are named. */
struct catalog *catalog_new(struct recording *recording, bool name_on_request);
void catalog_free(struct catalog *catalog);

/* `descriptor` is of the file, or -1. */
uint32_t catalog_module(struct catalog *catalog, const char *path, const char *build_id, bool is_program,
                        int descriptor);
uint32_t catalog_frame(struct catalog *catalog, uint32_t module, uint64_t offset, uint64_t address);
uint32_t catalog_allocator_frame(struct catalog *catalog, enum ledger_function function);
/* `hash` covers all its frames. The record's id is ignored. Without `may_repeat` it is taken to be new. */
uint32_t catalog_stack(struct catalog *catalog, uint64_t hash, bool may_repeat, struct stack_record stack);
/* Returns the stack. */
uint32_t catalog_name_stack(struct catalog *catalog, uint32_t stack);

uint32_t catalog_type(struct catalog *catalog, const char *name);

/* "table+8", or the module and offset if no variable is known there. The caller frees it. */
char *catalog_describe_data(struct catalog *catalog, uint32_t module, uint64_t offset);
