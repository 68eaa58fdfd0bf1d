/* `memloupe type`: a type's members and padding, and what the padding cost at the peak. */
#pragma once

#include "views/view.h"

struct error *view_type(struct view *view, const char *name);
