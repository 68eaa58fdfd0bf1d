/* A forked child inherits its parent's leaks, and each should be reported once.
 *
 * A child answers for an inherited block only if the process that allocated it never freed it either, and no
 * one has answered for it yet. After a fork among threads it never does: what the others held is simply gone.
 */
#pragma once

#include "supervisor/image/image.h"

struct inherited_leak {
    struct process_image *owner;
    size_t site;
    struct leak_record leak;
};

/* Writes a leak of a final scan, or holds it back until all processes have ended. */
void inherited_assign_blame(struct process_image *image, struct process_image *owner, size_t site,
                            struct leak_record *leak);
/* After a scan, whose leaks were held back from `first` on: writes those that are sure to be repeats. */
void inherited_write_repeats(struct run *run, size_t first);
void inherited_write_held_back(struct run *run);
