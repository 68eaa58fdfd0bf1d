/* A short text that is a value, so that it can be made inside a call to printf. */
#pragma once

#include "base/error.h"

struct figure {
    char text[96];
};

/* What does not fit is cut off. */
PRINTF_LIKE(1) struct figure figure_of(const char *format, ...);
