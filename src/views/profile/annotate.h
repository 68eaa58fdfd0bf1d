/* `memloupe annotate`: source files, with each line's allocations in the margin. */
#pragma once

#include "views/view.h"

struct annotate_options {
    struct words sources; /* Without any, the parts of every file of the program's own that allocate. */
    const struct words *source_map;
    enum metric metric;
    int context;             /* Lines shown around those with figures; -1 for the default. */
    struct printer *remarks; /* For what CSV and JSON have no place for. */
};

struct error *view_annotate(struct view *view, const struct annotate_options *options);
