#include "symbols/types/spelling.h"

#include "base/scoped.h"
#include "base/text.h"

#include <ctype.h>
#include <string.h>

enum { DEEPEST_TEMPLATE = 32 };

size_t spelling_span(const char *name, const char *stops)
{
    size_t length = 0;
    for (size_t depth = 0; name[length] && (depth || !strchr(stops, name[length])); length++) {
        if (strchr("<([{", name[length]))
            depth++;
        else if (depth && strchr(">)]}", name[length]) && (name[length] != '>' || name[length - 1] != '-'))
            depth--;
    }
    return length;
}

char *spelling_argument(const char *name, unsigned position)
{
    for (const char *at = strchr(name, '<'); at && (*at == '<' || *at == ','); position--) {
        at += 1 + strspn(at + 1, " ");
        size_t length = spelling_span(at, ",>");
        if (position == 0)
            return xstrndup(at, length);
        at += length;
    }
    return NULL;
}

const char *spelling_last_part(const char *name)
{
    for (const char *end; *(end = name + spelling_span(name, ":"));)
        name = end + 1;
    return name;
}

static bool is_word_character(char character)
{
    return isalnum((unsigned char)character) || character == '_' || (character & 0x80);
}

/* Only where it does not start or end in the middle of a word. `to` is no longer than `from`. */
static void shorten(char *text, const char *from, const char *to)
{
    size_t length = strlen(from);
    size_t kept = strlen(to);
    for (char *at = text; (at = strstr(at, from));) {
        if ((at > text && is_word_character(at[-1]) && is_word_character(*from)) ||
            (is_word_character(at[length]) && is_word_character(from[length - 1]))) {
            at++;
            continue;
        }
        memmove(at + kept, at + length, strlen(at + length) + 1);
        for (size_t i = 0; i < kept; i++)
            *at++ = to[i];
    }
}

static bool is_default_argument(const char *argument, const char *first)
{
    static const char *const helpers[] = { "std::less<",        "std::hash<",           "std::equal_to<",
                                           "std::char_traits<", "std::default_delete<", NULL };
    SCOPED(drop_memory) char *subject = spelling_argument(argument, 0);
    return text_starts_with(argument, "std::allocator<") ||
           text_starts_with(argument, "thrust::device_allocator<") ||
           (text_starts_with_any(argument, helpers) && strcmp(subject, first) == 0);
}

static void add_type(struct text *out, const char *name, size_t length, unsigned depth);

/* `at` is the opening bracket. Returns what follows the closing one. */
static const char *add_arguments(struct text *out, const char *at, bool has_defaults, unsigned depth)
{
    SCOPED(drop_memory) char *first = NULL;
    text_add_bytes(out, at, 1);
    size_t needed = out->length;
    do {
        size_t length = spelling_span(++at, ",>)");
        SCOPED(drop_text) struct text argument = { 0 };
        add_type(&argument, at, length, depth + 1);
        text_format(out, "%s%s", first ? ", " : "", text_string(&argument));
        if (!first || !has_defaults || !is_default_argument(text_string(&argument), first))
            needed = out->length;
        if (!first)
            first = text_take(&argument);
        at += length;
    } while (*at == ',');
    out->length = needed;
    text_add_bytes(out, at, *at != '\0');
    return at + (*at != '\0');
}

static void add_type(struct text *out, const char *name, size_t length, unsigned depth)
{
    SCOPED(drop_memory) char *copy = xstrndup(name, length);
    char *at = copy + strspn(copy, " ");
    /* The demangler has "T const*". */
    char *qualifier = at + spelling_span(at, "*&");
    while (qualifier > at && qualifier[-1] == ' ')
        qualifier--;
    if (qualifier - at > 6 && strncmp(qualifier - 6, " const", 6) == 0) {
        text_add(out, "const ");
        memmove(qualifier - 6, qualifier, strlen(qualifier) + 1);
    }
    if (isdigit((unsigned char)*at))
        at[strcspn(at, "uUlL")] = '\0';
    static const char *const libraries[] = { "std::", "const std::", "thrust::", NULL };
    bool is_standard = text_starts_with_any(at, libraries);
    for (const char *next = at; *next;) {
        const char *last = out->length ? &out->bytes[out->length - 1] : " ";
        if ((*next == '<' || *next == '(') && depth < DEEPEST_TEMPLATE) {
            next = add_arguments(out, next, is_standard && *next == '<', depth);
            continue;
        }
        if ((*next == '*' || *next == '&') && (is_word_character(*last) || *last == '>'))
            text_add(out, " ");
        if (*next != ' ' || (is_word_character(next[1]) && *last != '*'))
            text_add_bytes(out, next, 1);
        next++;
    }
}

char *spelling_normal(const char *name)
{
    static const char *const before[][2] = {
        { "(anonymous namespace)::", "" },
        { "__cxx11::", "" },
        { "std::__1::", "std::" },
        { "[abi:cxx11]", "" },
        { "long long unsigned int", "unsigned long long" },
        { "long unsigned int", "unsigned long" },
        { "short unsigned int", "unsigned short" },
        { "long int", "long" },
        { "short int", "short" },
    };
    SCOPED(drop_memory) char *copy = xstrdup(name);
    for (size_t i = 0; i < COUNT_OF(before); i++)
        shorten(copy, before[i][0], before[i][1]);
    /* Thrust's inline namespace has its version and the GPU's in its name. */
    for (char *at; (at = strstr(copy, "::THRUST_")) && strstr(at + 2, "::");)
        memmove(at, strstr(at + 2, "::"), strlen(strstr(at + 2, "::")) + 1);
    struct text out = { 0 };
    add_type(&out, copy, strlen(copy), 0);
    char *normal = text_take(&out);
    shorten(normal, "std::basic_string<char>", "std::string");
    shorten(normal, "std::basic_string<wchar_t>", "std::wstring");
    shorten(normal, "std::basic_string_view<char>", "std::string_view");
    return normal;
}

char *spelling_rust(const char *name)
{
    static const char *const noise[] = {
        ", alloc::alloc::Global",
        ", std::hash::random::RandomState",
        ", std::collections::hash::map::RandomState",
        "alloc::vec::",
        "alloc::string::",
        "alloc::boxed::",
        "alloc::rc::",
        "alloc::sync::",
        "alloc::collections::vec_deque::",
        "alloc::collections::btree::map::",
        "std::collections::hash::map::",
        "std::collections::hash::set::",
        "core::option::",
        "core::result::",
        "core::cell::",
    };
    char *copy = xstrdup(name);
    for (size_t i = 0; i < COUNT_OF(noise); i++)
        shorten(copy, noise[i], "");
    return copy;
}

const char *spelling_without_keywords(const char *name)
{
    static const char *const keywords[] = { "struct ", "class ", "union ", "enum ", "const ", NULL };
    while (text_starts_with_any(name, keywords) && strchr(name, ' ')[1])
        name = strchr(name, ' ') + 1;
    return name;
}
