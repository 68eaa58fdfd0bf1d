/* Spells C++ and Rust types one way, as people write them, whichever compiler or demangler spelt them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Without inline namespaces and default template arguments. The caller frees it. */
char *spelling_normal(const char *name);
/* Without the paths of Rust's standard library and its default arguments. The caller frees it. */
char *spelling_rust(const char *name);

/* How much of a name comes before the first of the characters in `stops` that is outside all brackets. */
size_t spelling_span(const char *name, const char *stops);
/* One argument, from 0, of the first template in a name; or NULL. The caller frees it. */
char *spelling_argument(const char *name, unsigned position);
/* The part after the last "::" that is outside all brackets. */
const char *spelling_last_part(const char *name);
/* After any "struct", "const" and the like. */
const char *spelling_without_keywords(const char *name);
