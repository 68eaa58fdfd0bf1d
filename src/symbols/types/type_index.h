/* What DWARF has no links for: an entry's scope, a declaration's definition, the variable at an address.
 * Units are indexed one by one, only as far as a question needs. Use it under mapping_guard_begin(). */
#pragma once

#include "symbols/debug_info.h"
#include "symbols/types/entries.h"

struct type_index;

struct type_index *type_index_new(struct debug_info *info);
void type_index_free(struct type_index *index);

/* The namespace or record that an entry is declared in, or none. */
Dwarf_Die type_index_scope(struct type_index *index, Dwarf_Die entry);
/* With its scopes, as the compiler spelt them. The caller frees it. */
char *type_index_full_name(struct type_index *index, Dwarf_Die entry);
/* By its normal spelling. The unit of `near`, which may be none, is searched first. */
Dwarf_Die type_index_find(struct type_index *index, const char *name, Dwarf_Die near);
/* The bare type, and its definition if it is only declared here. */
Dwarf_Die type_index_complete(struct type_index *index, Dwarf_Die type);
/* 0 if it is not known. */
uint64_t type_index_size(struct type_index *index, Dwarf_Die type);
/* Plus its offset, the address of a thread-local variable. */
#define THREAD_LOCALS (UINT64_C(1) << 63)
/* The variable that covers an address, and how far into it that is. */
Dwarf_Die type_index_global(struct type_index *index, uint64_t address, Dwarf_Die near,
                            uint64_t *displacement);
/* The variable that starts at an address, or none. */
Dwarf_Die type_index_variable(struct type_index *index, uint64_t address, bool is_in_function);
/* A function's declaration in the unit of `near`, by its symbol. */
Dwarf_Die type_index_prototype(struct type_index *index, const char *symbol, Dwarf_Die near);
/* Up to `most` records that extend this one, by inheritance or by starting with it. */
size_t type_index_extensions(struct type_index *index, Dwarf_Die record, Dwarf_Die near, Dwarf_Die *found,
                             size_t most);
