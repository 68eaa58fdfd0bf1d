/* Guesses which name a user meant to type. Offer each name that would be right, then ask for the error. */
#pragma once

#include "base/error.h"

#include <stddef.h>

/* Set the first two members, and zero the rest. */
struct spelling {
    const char *typed;
    size_t length;
    const char *nearest; /* NULL until a name is near enough. */
    size_t distance;
};

void spelling_offer(struct spelling *spelling, const char *name);
/* Takes over the error, and adds "did you mean" if there is a guess. `prefix` goes before the name. */
struct error *spelling_suggest(const struct spelling *spelling, const char *prefix, struct error *error);
