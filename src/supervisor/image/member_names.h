/* Names what lies at an offset of a block, from the block's type. */
#pragma once

#include <stdint.h>

struct recording;

/* "session.expires", "Order[3].price", or "int[10]" just past an array of ten. NULL unless that is certain.
 * The caller frees it. */
char *member_name(struct recording *recording, uint32_t type, uint64_t block_size, int64_t offset);
