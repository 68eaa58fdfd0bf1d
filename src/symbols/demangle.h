/* Turns linker symbols into names for people. */
#pragma once

#include <stdbool.h>

bool is_mangled(const char *symbol);
/* Demangles C++ (with parameters, without the return type) and Rust (without hashes), and drops symbol
 * versions and the suffixes of compiler clones. Any other name is copied. The caller frees the result. */
char *readable_name(const char *symbol);
