#include "recording/packing.h"

#include "base/assertion.h"
#include "base/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_NUMBER_SIZE = 21 /* With its sign and comma. */, MAX_FIELDS = 32 };

static char *write_long_number(char *out, int64_t number)
{
    uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;
    if (number < 0)
        *out++ = '-';
    for (uint64_t digits = rest; digits >= 10; digits /= 10)
        out++;
    char *end = out + 1;
    do
        *out-- = (char)('0' + rest % 10);
    while (rest /= 10);
    return end;
}

static inline char *write_number(char *out, int64_t number)
{
    if ((uint64_t)number >= 10)
        return write_long_number(out, number);
    *out = (char)('0' + number);
    return out + 1;
}

void pack_numbers(struct text *text, const uint32_t *numbers, size_t count)
{
    char *out = text_reserve(text, (count + 1) * MAX_NUMBER_SIZE);
    *out++ = '[';
    for (size_t i = 0; i < count; i++) {
        out = write_number(out, numbers[i]);
        *out++ = ',';
    }
    out -= count > 0;
    *out++ = ']';
    text->length = (size_t)(out - text->bytes);
}

static void add_string(struct text *list, const char *string)
{
    if (!string) {
        text_add(list, "null");
        return;
    }
    text_add(list, "\"");
    for (; *string; string++) {
        if ((unsigned char)*string < ' ' || *string == '"' || *string == '\\')
            text_format(list, "\\u%04x", *string);
        else
            text_add_bytes(list, string, 1);
    }
    text_add(list, "\"");
}

static bool is_empty(const struct field *field, const void *record)
{
    return field->type == FIELD_TEXT ? !FIELD_IN(record, field, const char *const)
                                     : !field_get_number(field, record);
}

void pack_record(struct text *list, const struct table *table, const void *record)
{
    ASSERT(table->field_count < MAX_FIELDS);
    const struct field *last = table->fields + table->field_count - 1;
    while (last != table->fields && is_empty(last, record))
        last--;
    char *out = text_reserve(list, (size_t)MAX_FIELDS * MAX_NUMBER_SIZE);
    *out++ = list->length ? ',' : '[';
    *out++ = '[';
    for (const struct field *field = table->fields + 1; field <= last; field++) {
        if (field->type == FIELD_TEXT) {
            list->length = (size_t)(out - list->bytes);
            add_string(list, FIELD_IN(record, field, const char *const));
            out = text_reserve(list, (size_t)MAX_FIELDS * MAX_NUMBER_SIZE);
        } else {
            out = write_number(out, field_get_number(field, record));
        }
        *out++ = ',';
    }
    out -= last != table->fields;
    *out++ = ']';
    list->length = (size_t)(out - list->bytes);
}

bool unpack_number(char **next, int64_t *number)
{
    bool negative = **next == '-';
    char *first = *next + negative;
    char *digit = first;
    uint64_t value = 0;
    for (; *digit >= '0' && *digit <= '9'; digit++)
        value = 10 * value + (uint64_t)(*digit - '0');
    *number = (int64_t)(negative ? -value : value);
    *next = digit;
    return digit > first;
}

static bool unpack_string(char **next, const char **string)
{
    if (text_starts_with(*next, "null")) {
        *next += strlen("null");
        return true;
    }
    if (**next != '"')
        return false;
    char *in = *next + 1;
    char *out = in;
    *string = out;
    while (*in != '"') {
        if (text_starts_with(in, "\\u00") && isxdigit((unsigned char)in[4]) &&
            isxdigit((unsigned char)in[5])) {
            *out++ = (char)strtol((char[]){ in[4], in[5], '\0' }, NULL, 16);
            in += strlen("\\u0000");
        } else if (*in && *in != '\\') {
            *out++ = *in++;
        } else {
            return false;
        }
    }
    *out = '\0';
    *next = in + 1;
    return true;
}

bool unpack_record(char **next, const struct table *table, void *record)
{
    if (**next != '[')
        return false;
    ++*next;
    for (const struct field *field = table->fields + 1; **next != ']'; field++) {
        int64_t number;
        if (!field->name)
            return false;
        if (field->type == FIELD_TEXT
                ? !unpack_string(next, &FIELD_IN(record, field, const char *))
                : !unpack_number(next, &number) || !field_set_number(field, record, number))
            return false;
        *next += **next == ',';
    }
    ++*next;
    return true;
}
