/* What is known of the containers and smart pointers of libstdc++, libc++ and Rust: which of their words own
 * something, and how the blocks there are laid out. Any other record of those libraries is taken apart like
 * the program's own, but its members get no names. */
#pragma once

#include "symbols/layouts/outline.h"

enum library_record { LIBRARY_RECORD_NONE, LIBRARY_RECORD_HIDDEN, LIBRARY_RECORD_DONE };

/* Adds the parts of a container. For a record whose members are left to the caller, it may change the spot.
 */
enum library_record containers_add(struct outline *outline, Dwarf_Die record, struct spot *spot);
/* What a pointer to this type leads to. */
struct target containers_target(struct outline *outline, Dwarf_Die type, Dwarf_Die container);
/* The value in the block of an Rc or an Arc; otherwise the type itself. */
Dwarf_Die containers_payload(struct outline *outline, Dwarf_Die type);
void containers_make_block(struct outline *outline, struct target target);
/* The type of the closure that a function of std::function's allocates, or none. */
Dwarf_Die containers_closure(Dwarf_Die function);
