/* Allocation that cannot fail: when memory runs out, memloupe says so and exits with 125. */
#pragma once

#include <stdarg.h>
#include <stddef.h>

#define NEVER_NULL __attribute__((returns_nonnull, warn_unused_result))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* A clause to add to that message, about what the user still has. It must last. */
void memory_set_last_words(const char *clause);

NEVER_NULL void *xmalloc(size_t size);
NEVER_NULL void *xcalloc(size_t count, size_t size);
NEVER_NULL void *xreallocarray(void *block, size_t count, size_t size);
NEVER_NULL char *xstrdup(const char *text);
NEVER_NULL char *xstrndup(const char *text, size_t length);
NEVER_NULL __attribute__((format(printf, 1, 2))) char *xasprintf(const char *format, ...);
NEVER_NULL __attribute__((format(printf, 1, 0))) char *xvasprintf(const char *format, va_list arguments);
