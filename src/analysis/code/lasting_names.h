/* Names of code that stay the same when the program is built again. */
#pragma once

#include "base/map.h"
#include "recording/reader.h"

/* The hashes of the build ids that both recordings have. */
struct map common_builds_find(struct recording *first, struct recording *second);
bool frame_is_in_builds(struct recording *recording, const struct stack_frame *frame,
                        const struct map *builds);
/* The function's short name. Without one, the address if the module is in `common_builds`, or else one name
 * for all such code of the module. The caller frees it. */
char *lasting_name(struct recording *recording, const struct stack_frame *frame,
                   const struct map *common_builds);
