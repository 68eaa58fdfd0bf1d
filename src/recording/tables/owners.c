/* How the records of owner_records.h are stored. */
#include "recording/tables.h"

const char *const owner_kind_names[] = { "root", "member", "shared", "unowned",
                                         "lost", "others", "vendor", NULL };

static const char *const ring_kinds[] = { "plain", "shared_ptr", "rc", NULL };

/* clang-format off */
#define RECORD struct owner_record
const struct table owner_table = TABLE("owners", NULL,
    FIELD(scan, ID), FIELD(number, NUMBER), FIELD(above, ID), CHOICE(kind, owner_kind_names), FIELD(step, TEXT),
    FIELD(type_name, TEXT), FIELD(objects, WIDE), FIELD(scope, TEXT), FIELD(holders, TEXT));
#undef RECORD

#define RECORD struct owner_block_record
const struct table owner_block_table = TABLE("owner_blocks", NULL,
    FIELD(scan, ID), FIELD(node, NUMBER), FIELD(thread, ID), FIELD(stack, ID), FIELD(bytes, WIDE),
    FIELD(blocks, WIDE), FIELD(type, ID), FIELD(phase, ID), FIELD(size, WIDE), CHOICE(space, space_names),
    FIELD(is_vendors, FLAG));
#undef RECORD

#define RECORD struct ring_record
const struct table ring_table = TABLE("rings", NULL,
    FIELD(scan, ID), FIELD(stack, ID), FIELD(members, TEXT), CHOICE(kind, ring_kinds));
#undef RECORD
/* clang-format on */
