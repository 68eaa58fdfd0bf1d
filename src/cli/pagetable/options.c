#include "cli/pagetable/options.h"

#include "base/scoped.h"
#include "cli/values.h"

#include <ctype.h>

void drop_pagetable_options(struct pagetable_options *options)
{
    free(options->dumps.items);
    free(options->walks.items);
    free(options->devices.items);
}

struct error *parse_register(const char *text, void *field)
{
    static const char digits[] = "0123456789abcdef";
    unsigned base = strncasecmp(text, "0x", 2) == 0 ? 16 : strncasecmp(text, "0b", 2) == 0 ? 2 : 10;
    /* Monitors print registers so; read as decimal or octal, they would be wrong without a sign of it. */
    if (base == 10 && text[0] == '0' && text[strspn(text, "0")] && isxdigit((unsigned char)text[1]))
        return error_new("\"%s\" starts with a zero; if it is hexadecimal, write 0x%s", text, text);
    struct given_number number = { 0 };
    for (const char *next = base == 10 ? text : text + 2; *next; next++) {
        if (*next == '_')
            continue;
        const char *digit = memchr(digits, tolower((unsigned char)*next), base);
        number.is_given = digit;
        if (!digit)
            break;
        if (__builtin_mul_overflow(number.value, base, &number.value) ||
            __builtin_add_overflow(number.value, (uint64_t)(digit - digits), &number.value))
            return error_new("%s does not fit in 64 bits", text);
    }
    *(struct given_number *)field = number;
    return number.is_given ? NULL : error_new("\"%s\" is not a number such as 4096 or 0x80000", text);
}

struct error *parse_exception_level(const char *text, void *field)
{
    static const char *const levels[] = { "1", "2", "3", NULL };
    int index = text_index(text, strlen(text), levels);
    *(int *)field = index + 1;
    return index < 0 ? not_one_of(text, strlen(text), levels) : NULL;
}

struct error *parse_walk(const char *text, void *field)
{
    struct given_number address = { 0 };
    struct error *error = parse_register(text, &address);
    if (!error)
        VECTOR_PUSH(&((struct pagetable_options *)field)->walks, address.value);
    return error;
}

struct error *parse_board(const char *text, void *field)
{
    int index = text_index(text, strlen(text), board_names);
    if (index < 0)
        return not_one_of(text, strlen(text), board_names);
    ((struct pagetable_options *)field)->board = &boards[index];
    return NULL;
}

struct error *parse_device(const char *text, void *field)
{
    const char *dash = strchr(text, '-');
    if (!dash)
        return error_new("\"%s\" is not a range such as 0x3f000000-0x3fffffff", text);
    SCOPED(drop_memory) char *start = xstrndup(text, (size_t)(dash - text));
    struct given_number first = { 0 };
    struct given_number last = { 0 };
    struct error *error = parse_register(start, &first);
    if (error || (error = parse_register(dash + 1, &last)))
        return error;
    if (last.value < first.value)
        return error_new("%s ends before it starts", text);
    VECTOR_PUSH(&((struct pagetable_options *)field)->devices,
                (struct physical_range){ first.value, last.value, "the peripherals given with --device" });
    return NULL;
}

struct error *parse_pagetable_part(const char *text, void *field)
{
    static const char *const names[] = { "registers", "map", "walk", "syndrome", "findings", NULL };
    int index = text_index(text, strlen(text), names);
    if (index < 0)
        return not_one_of(text, strlen(text), names);
    *(enum pagetable_part *)field = PART_REGISTERS + (enum pagetable_part)index;
    return NULL;
}
