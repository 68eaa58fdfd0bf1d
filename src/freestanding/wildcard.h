/* Patterns in which only * and `any_one` are special, which rules out fnmatch. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

static inline bool wildcard_matches(const char *pattern, const char *end, char any_one, const char *text,
                                    const char *text_end)
{
    const char *after_star = NULL;
    const char *retry = NULL;
    while (text < text_end) {
        if (pattern < end && *pattern == '*') {
            after_star = ++pattern;
            retry = text;
        } else if (pattern < end && (*pattern == any_one || *pattern == *text)) {
            pattern++;
            text++;
        } else if (after_star) {
            pattern = after_star;
            text = ++retry;
        } else {
            return false;
        }
    }
    while (pattern < end && *pattern == '*')
        pattern++;
    return pattern == end;
}
