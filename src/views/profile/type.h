/* memloupe type. */
#pragma once

#include "views/view.h"

struct error *view_type(struct view *view, const char *name);
