#include "cli/values.h"

#include "base/scoped.h"
#include "cli/options.h"

#include <ctype.h>
#include <limits.h>

struct error *parse_switch(const char *text, void *field)
{
    (void)text;
    *(bool *)field = true;
    return NULL;
}

struct error *parse_text(const char *text, void *field)
{
    *(const char **)field = text;
    return *text ? NULL : error_new("the value is empty");
}

struct error *parse_another(const char *text, void *field)
{
    VECTOR_PUSH((struct words *)field, text);
    return NULL;
}

static struct error *parse_up_to(const char *text, int *field, int most)
{
    char *end;
    unsigned long number = strtoul(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end || number > (unsigned long)most)
        return error_new("\"%s\" is not a number from 0 to %d", text, most);
    *field = (int)number;
    return NULL;
}

struct error *parse_number(const char *text, void *field)
{
    return parse_up_to(text, field, INT_MAX);
}

struct error *parse_exit_status(const char *text, void *field)
{
    return parse_up_to(text, field, UCHAR_MAX);
}

struct error *not_one_of(const char *text, size_t length, const char *const *names)
{
    SCOPED(drop_text) struct text list = { 0 };
    for (; *names; names++)
        text_format(&list, "%s%s", list.length ? ", " : "", *names);
    return error_new("\"%.*s\" is not one of: %s", (int)length, text, text_string(&list));
}

struct error *parse_leak_kinds(const char *text, void *field)
{
    unsigned *kinds = field;
    *kinds = strcmp(text, "all") == 0 ? LEAKS_ALL : 0;
    for (bool more = !*kinds; more; more = *text++) {
        size_t length = strcspn(text, ",");
        int kind = text_index(text, length, leak_kind_names);
        if (kind < 0)
            return not_one_of(text, length, leak_kind_names);
        *kinds |= LEAK_BIT(kind);
        text += length;
    }
    return NULL;
}

struct error *parse_top_keys(const char *text, void *field)
{
    static const char *const planned[] = { "type", "phase", "size", "lifetime", NULL };
    struct top_query *query = field;
    unsigned seen = 0;
    query->key_count = 0;
    do {
        size_t length = strcspn(text, ",");
        int key = text_index(text, length, top_key_names);
        if (text_index(text, length, planned) >= 0)
            return error_new("the key \"%.*s\" is not available yet", (int)length, text);
        if (key < 0)
            return not_one_of(text, length, top_key_names);
        if (!(seen & 1U << key))
            query->keys[query->key_count++] = key;
        seen |= 1U << key;
        text += length;
    } while (*text++);
    return NULL;
}

struct error *parse_metric(const char *text, void *field)
{
    int metric = text_index(text, strlen(text), metric_names);
    if (metric < 0)
        return not_one_of(text, strlen(text), metric_names);
    *(enum metric *)field = metric;
    return NULL;
}
