/* Says in plain words why a view is partial, and how to mend that. */
#pragma once

#include "views/view.h"

/* The caller frees it. */
char *notice_text(struct recording *recording, const struct notice_record *notice);
/* Prints each kind of notice once, then the modules that the view showed without source lines.
 * Returns whether it printed anything; if `spaced`, an empty line comes first. */
bool print_notices(struct view *view, uint32_t process, bool spaced);
