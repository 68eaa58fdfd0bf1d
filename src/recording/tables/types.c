/* How the records of type_records.h are stored. */
#include "recording/tables.h"

const char *const evidence_names[] = { "none",     "named",   "library", "constructor", "vtable",
                                       "variable", "global",  "field",   "parameter",   "return",
                                       "object",   "pointer", NULL };

/* clang-format off */
#define RECORD struct type_record
const struct table type_table = TABLE("types", "id",
    FIELD(id, ID), FIELD(name, TEXT), FIELD(element, ID), FIELD(size, WIDE), FIELD(alignment, NUMBER),
    FIELD(is_sequence, FLAG), FIELD(is_union, FLAG));
#undef RECORD

#define RECORD struct type_member_record
const struct table type_member_table = TABLE("type_members", NULL,
    FIELD(type, ID), FIELD(name, TEXT), FIELD(type_name, TEXT), FIELD(bit_offset, WIDE),
    FIELD(bit_size, WIDE), FIELD(alignment, NUMBER), FIELD(is_fixed, FLAG));
#undef RECORD
/* clang-format on */
