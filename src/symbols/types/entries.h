/* Small questions about DWARF entries. An entry with no `addr` is none, which as a type is void. */
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdbool.h>

/* Bounds the chains of references, which damaged DWARF can make endless. */
enum { LONGEST_TYPE_CHAIN = 24 };

/* Declares `child`, each child in turn. */
#define EACH_CHILD(child, parent) \
    for (Dwarf_Die child = entry_first_child(parent); child.addr; child = entry_next_sibling(child))

Dwarf_Die entry_first_child(Dwarf_Die entry);
Dwarf_Die entry_next_sibling(Dwarf_Die entry);
int entry_tag(Dwarf_Die entry);
/* What one of the entry's own attributes refers to. */
Dwarf_Die entry_referent(Dwarf_Die entry, unsigned attribute);
/* These six also look in the entry's abstract origin and its declaration. */
bool entry_inherits(Dwarf_Die entry, unsigned attribute);
const char *entry_text(Dwarf_Die entry, unsigned attribute);
const char *entry_name(Dwarf_Die entry);
Dwarf_Die entry_linked_type(Dwarf_Die entry, unsigned attribute);
Dwarf_Die entry_type(Dwarf_Die entry);
uint64_t entry_number(Dwarf_Die entry, unsigned attribute, uint64_t otherwise);
bool entry_has(Dwarf_Die entry, unsigned attribute);
/* The end of its chain of abstract origins and specifications. */
Dwarf_Die entry_declaration(Dwarf_Die entry);
int entry_language(Dwarf_Die entry);

/* Without typedefs and qualifiers. */
Dwarf_Die type_bare(Dwarf_Die type);
/* These take bare types. A reference is a pointer; a union is a record. */
bool type_is_pointer(Dwarf_Die type);
bool type_is_record(Dwarf_Die type);
/* Of one dimension; 0 if it is open. */
uint64_t subrange_length(Dwarf_Die subrange);
/* Whether a record's child takes room in it: a base, or a member that is not static. */
bool member_is_stored(Dwarf_Die member);
/* In bits. False for a virtual base, whose place is not fixed. */
bool member_position(Dwarf_Die member, uint64_t *position);
