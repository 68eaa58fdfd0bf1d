/* Makes shapes from DWARF types. Use it under mapping_guard_begin(). */
#pragma once

#include "symbols/types/shape.h"
#include "symbols/types/type_index.h"

struct describer {
    struct type_index *index; /* NULL without DWARF. */
    struct shape_set shapes;
    struct map by_entry, alignments;
};

/* As in the source, without qualifiers. The caller frees it. */
char *describe_name(struct describer *describer, Dwarf_Die type);
/* NULL for void, for a function, and for a type with no name or no known size. */
const struct shape *describe_type(struct describer *describer, Dwarf_Die type);
/* By its normal spelling. If there is no such type in the DWARF, the shape has only the name. */
const struct shape *describe_named(struct describer *describer, const char *name, Dwarf_Die near);
void describer_clear(struct describer *describer);
