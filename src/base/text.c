#include "base/text.h"

#include "base/scoped.h"
#include "base/vector.h"
#include "freestanding/wildcard.h"

#include <ctype.h>

bool text_starts_with(const char *text, const char *prefix)
{
    return *prefix == '\0' || (*text == *prefix && strncmp(text, prefix, strlen(prefix)) == 0);
}

bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text);
    return length >= strlen(suffix) && strcmp(text + length - strlen(suffix), suffix) == 0;
}

const char *text_file_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool text_starts_with_any(const char *text, const char *const *prefixes)
{
    while (*prefixes && !text_starts_with(text, *prefixes))
        prefixes++;
    return *prefixes;
}

bool text_contains_any(const char *text, const char *const *parts)
{
    while (*parts && !strstr(text, *parts))
        parts++;
    return *parts;
}

int text_index(const char *text, size_t length, const char *const *list)
{
    for (int i = 0; list[i]; i++)
        if (strncmp(list[i], text, length) == 0 && strlen(list[i]) == length)
            return i;
    return -1;
}

char *text_reserve(struct text *text, size_t size)
{
    text->bytes = vector_reserve(text->bytes, &text->capacity, text->length + size + 1, 1);
    return text->bytes + text->length;
}

void text_add_bytes(struct text *text, const char *bytes, size_t size)
{
    *(char *)mempcpy(text_reserve(text, size), bytes, size) = '\0';
    text->length += size;
}

void text_add(struct text *text, const char *string)
{
    text_add_bytes(text, string, strlen(string));
}

void text_format(struct text *text, const char *format, ...)
{
    SCOPED(drop_memory) char *string = FORMAT_ARGUMENTS(format);
    text_add(text, string);
}

void text_add_shell_word(struct text *text, const char *word)
{
    bool plain = *word;
    for (const char *next = word; *next; next++)
        plain &= isalnum((unsigned char)*next) || strchr("_-+=.,/:@%", *next);
    if (plain) {
        text_add(text, word);
        return;
    }
    text_add(text, "'");
    for (; *word; word++)
        text_add_bytes(text, *word == '\'' ? "'\\''" : word, *word == '\'' ? 4 : 1);
    text_add(text, "'");
}

void text_add_command(struct text *text, const char *arguments, size_t size)
{
    for (size_t at = 0; at < size;) {
        SCOPED(drop_memory) char *word = xstrndup(arguments + at, size - at);
        text_add(text, at ? " " : "");
        text_add_shell_word(text, word);
        at += strlen(word) + 1;
    }
}

const char *text_string(const struct text *text)
{
    return text->length ? text->bytes : "";
}

char *text_take(struct text *text)
{
    *text_reserve(text, 0) = '\0';
    char *string = text->bytes;
    *text = (struct text){ 0 };
    return string;
}

void drop_text(struct text *text)
{
    free(text->bytes);
    *text = (struct text){ 0 };
}

bool text_matches(const char *pattern, char any_one, const char *text, size_t length)
{
    return wildcard_matches(pattern, pattern + strlen(pattern), any_one, text, text + length);
}
