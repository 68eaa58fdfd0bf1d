/* Small tests on strings, and a string that grows. */
#pragma once

#include "base/error.h"
#include "base/memory.h"

#include <stdbool.h>
#include <stddef.h>

/* In a function like printf: the formatted string, which the caller frees. */
#define FORMAT_ARGUMENTS(format)                         \
    ({                                                   \
        va_list arguments;                               \
        va_start(arguments, format);                     \
        char *formatted = xvasprintf(format, arguments); \
        va_end(arguments);                               \
        formatted;                                       \
    })

bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
/* `*` matches any text, and `any_one`, unless it is NUL, any one byte. */
bool text_matches(const char *pattern, char any_one, const char *text, size_t length);
/* What follows the last slash. */
const char *text_file_name(const char *path);

/* These take a list that ends in NULL. */
bool text_starts_with_any(const char *text, const char *const *prefixes);
bool text_contains_any(const char *text, const char *const *parts);
/* The position in the list of the first `length` bytes of `text`, or -1. */
int text_index(const char *text, size_t length, const char *const *list);

/* A vector of strings that it does not own. */
struct words {
    const char **items;
    size_t count, capacity;
};

/* A zeroed one is empty. Once anything is added, `bytes` ends in a NUL. Works with SCOPED(drop_text). */
struct text {
    char *bytes;
    size_t length, capacity;
};

/* Makes room for `size` more bytes and a NUL, and returns where they go. */
char *text_reserve(struct text *text, size_t size);
void text_add_bytes(struct text *text, const char *bytes, size_t size);
void text_add(struct text *text, const char *string);
PRINTF_LIKE(2) void text_format(struct text *text, const char *format, ...);
/* Quoted, if a shell would not take it as one word. */
void text_add_shell_word(struct text *text, const char *word);
/* Adds NUL-terminated arguments as they would be typed. */
void text_add_command(struct text *text, const char *arguments, size_t size);
/* Never NULL. */
const char *text_string(const struct text *text);
/* Hands the string over, and leaves the text empty. */
char *text_take(struct text *text);
void drop_text(struct text *text);
