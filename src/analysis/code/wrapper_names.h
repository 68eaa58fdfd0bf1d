/* Guesses at wrappers from their names, for code that could not be read. */
#pragma once

#include <stdbool.h>

/* Whether a function's name says that it only passes a request on to the allocator. */
bool is_named_like_wrapper(const char *function);
