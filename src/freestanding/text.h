/* Builds and reads short texts without stdio, which is unsafe inside malloc, handlers and vfork children. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Each text_put returns the new end, where it has left a NUL. The caller provides the room. */
static inline char *text_put(char *at, const char *text)
{
    return stpcpy(at, text);
}

static inline char *text_put_number(char *at, uint64_t number, unsigned base)
{
    size_t digits = 1;
    for (uint64_t rest = number / base; rest; rest /= base)
        digits++;
    for (size_t i = digits; i--; number /= base)
        at[i] = "0123456789abcdef"[number % base];
    at[digits] = '\0';
    return at + digits;
}

/* Also steps over the one character that ends the number. */
static inline uint64_t text_take_number(const char **cursor, unsigned base)
{
    uint64_t number = 0;
    for (;; ++*cursor) {
        char letter = **cursor;
        if (letter >= '0' && letter <= '9')
            number = number * base + (unsigned)(letter - '0');
        else if (base == 16 && letter >= 'a' && letter <= 'f')
            number = number * base + (unsigned)(letter - 'a' + 10);
        else
            break;
    }
    if (**cursor)
        ++*cursor;
    return number;
}

static inline bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline const char *text_file_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}
