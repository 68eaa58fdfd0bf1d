/* Asks what a module's code does. Each answer is plain data, worked out once, and kept in the cache with the
 * shapes that it names. Answers and shapes last until the file is closed. Where nothing can be learnt, an
 * answer is all zeros. */
#pragma once

#include "symbols/code/calls.h"
#include "symbols/types/request.h"

struct describer;
struct inquiry;
struct symbol_file;

void inquiry_free(struct inquiry *inquiry);
/* What answers are worked out from. Only while the file is being read. */
struct module_code *inquiry_code(struct symbol_file *file, struct describer **describer);

/* These take a return address, or the address after a jump. */
const struct call_facts *inquire_call(struct symbol_file *file, uint64_t offset);
const struct library_facts *inquire_library(struct symbol_file *file, uint64_t offset);
const struct flow_facts *inquire_flow(struct symbol_file *file, uint64_t offset, struct handover arrival);
const struct conduct_facts *inquire_conduct(struct symbol_file *file, uint64_t offset,
                                            struct request request);

const struct exit_facts *inquire_exits(struct symbol_file *file, uint64_t function);
/* By a key from one of this file's answers; NULL for 0. */
const struct shape *inquire_shape(struct symbol_file *file, uint64_t key);
/* A type that the file does not describe has only its name. */
const struct shape *inquire_named(struct symbol_file *file, const char *name);
/* The class whose objects start with a pointer to this offset, or NULL. */
const struct shape *inquire_vtable(struct symbol_file *file, uint64_t offset);
