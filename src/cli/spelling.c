#include "cli/spelling.h"

#include <ctype.h>
#include <stdint.h>
#include <string.h>

enum { LONGEST = 40, LEAST_ABBREVIATION = 3, LETTERS_PER_SLIP = 3, MOST_SLIPS = 2 };

static size_t least_of(size_t first, size_t second)
{
    return first < second ? first : second;
}

/* How many letters must be added, dropped, replaced, or swapped with their neighbour. */
static size_t count_slips(const char *typed, size_t length, const char *name)
{
    size_t name_length = strlen(name);
    if (length > LONGEST || name_length > LONGEST)
        return SIZE_MAX;
    size_t slips[LONGEST + 1][LONGEST + 1] = { 0 };
    for (size_t i = 0; i <= length; i++) {
        for (size_t k = 0; k <= name_length; k++) {
            if (!i || !k) {
                slips[i][k] = i + k;
                continue;
            }
            size_t best = slips[i - 1][k - 1] + (tolower((unsigned char)typed[i - 1]) != name[k - 1]);
            best = least_of(best, least_of(slips[i - 1][k], slips[i][k - 1]) + 1);
            if (i > 1 && k > 1 && typed[i - 1] == name[k - 2] && typed[i - 2] == name[k - 1])
                best = least_of(best, slips[i - 2][k - 2] + 1);
            slips[i][k] = best;
        }
    }
    return slips[length][name_length];
}

void spelling_offer(struct spelling *spelling, const char *name)
{
    size_t distance = count_slips(spelling->typed, spelling->length, name);
    /* The start of a name ranks below every name that is only misspelt. */
    if (distance > least_of(spelling->length / LETTERS_PER_SLIP, MOST_SLIPS)) {
        if (spelling->length < LEAST_ABBREVIATION || strncmp(name, spelling->typed, spelling->length) != 0)
            return;
        distance = MOST_SLIPS + strlen(name);
    }
    if (!spelling->nearest || distance < spelling->distance) {
        spelling->nearest = name;
        spelling->distance = distance;
    }
}

struct error *spelling_suggest(const struct spelling *spelling, const char *prefix, struct error *error)
{
    if (!spelling->nearest)
        return error;
    struct error *longer =
        error_new("%s; did you mean %s%s?", error_message(error), prefix, spelling->nearest);
    error_free(error);
    return longer;
}
