#include "analysis/code/wrapper_names.h"

#include "analysis/code/names.h"
#include "base/scoped.h"
#include "base/text.h"

#include <ctype.h>
#include <string.h>

static const char *const allocating_words[] = { "malloc", "calloc",  "realloc", "zalloc",    "memalign",
                                                "strdup", "strndup", "memdup",  "wcsdup",    "asprintf",
                                                "xalloc", "emalloc", "palloc",  "xnrealloc", NULL };
/* What may follow the word: g_malloc0_n, sqlite3MallocZero, ztrymalloc_usable_internal. */
static const char *const variant_words[] = {
    "usable",  "internal", "zeroed",  "zero",  "array",  "raw",    "nn",      "n",       "printf",
    "vprintf", "impl",     "aligned", "ordie", "orfree", "orfail", "checked", "wrapper", "wrap",
    "gently",  "finish",   "fn",      "func",  "ex",     "z",      NULL,
};
/* The wrappers of widely used libraries and programs, whose names have none of those words. */
static const char *const known_wrappers[] = { "g_slice_alloc", "g_slice_alloc0", "xpalloc", "xmemdup0",
                                              "vasnprintf",    "xfree",          "g_free",  "zfree",
                                              "sqlite3_free",  "PyMem_Free",     NULL };

enum { MAX_WRAPPER_PREFIX = 14 };

static bool only_variants(const char *rest)
{
    if (!*rest)
        return true;
    for (const char *const *word = variant_words; *word; word++)
        if (text_starts_with(rest, *word))
            return only_variants(rest + strlen(*word));
    return false;
}

bool is_named_like_wrapper(const char *function)
{
    SCOPED(drop_memory) char *plain = function_short_name(function);
    char *name = strrchr(plain, ':') ? strrchr(plain, ':') + 1 : plain;
    if (text_index(name, strlen(name), known_wrappers) >= 0)
        return true;
    char *letters = name;
    for (const char *next = name; *next; next++)
        if (isalpha((unsigned char)*next))
            *letters++ = (char)tolower((unsigned char)*next);
    *letters = '\0';
    if (letters - name > 3 * (long)MAX_WRAPPER_PREFIX)
        return false;
    for (const char *const *word = allocating_words; *word; word++) {
        const char *found = strstr(name, *word);
        if (found && found - name <= MAX_WRAPPER_PREFIX && only_variants(found + strlen(*word)))
            return true;
    }
    return false;
}
