#include "recording/file/packing.h"

#include "base/assertion.h"
#include "base/text.h"

#include <ctype.h>
#include <endian.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_NUMBER_SIZE = 21 /* With its sign and comma. */, MAX_FIELDS = 32 };

enum {
    SERIES_FIELDS = 3, /* A site's first fields are its process, thread and stack. */
    SHORTEST_SERIES = 16,
    WIDEST_GAP = 16,
};

/* The decimal digits of a number below 100,000,000, one in each byte, with the first digit lowest. Each step
 * splits all the parts at once, dividing by multiplying, so no branch depends on the number's length. */
static inline uint64_t spread_digits(uint64_t number)
{
    uint64_t fours = number / 10000 | number % 10000 << 32;
    uint64_t hundreds = (fours * 10486 >> 20) & 0x0000007f0000007fU;
    uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
    uint64_t tens = (twos * 103 >> 10) & 0x000f000f000f000fU;
    return tens | (twos - 10 * tens) << 8;
}

/* May write up to seven bytes past the number's end. */
static inline char *write_number(char *out, int64_t number)
{
    if ((uint64_t)number < 10) {
        *out = (char)('0' + number);
        return out + 1;
    }
    if ((uint64_t)number >= 100000000)
        return out + snprintf(out, MAX_NUMBER_SIZE, "%" PRId64, number);
    uint64_t digits = spread_digits((uint64_t)number);
    unsigned zeros = (unsigned)__builtin_ctzll(digits) / 8;
    uint64_t characters = htole64((digits | 0x3030303030303030U) >> 8 * zeros);
    memcpy(out, &characters, sizeof characters);
    return out + sizeof characters - zeros;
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

static void pack_fields(struct text *list, const struct table *table, const struct field *first,
                        const void *record)
{
    ASSERT(table->field_count < MAX_FIELDS);
    const struct field *last = table->fields + table->field_count - 1;
    while (last >= first && is_empty(last, record))
        last--;
    char *out = text_reserve(list, (size_t)MAX_FIELDS * MAX_NUMBER_SIZE);
    *out++ = '[';
    for (const struct field *field = first; field <= last; field++) {
        if (field->type == FIELD_TEXT) {
            list->length = (size_t)(out - list->bytes);
            add_string(list, FIELD_IN(record, field, const char *const));
            out = text_reserve(list, (size_t)MAX_FIELDS * MAX_NUMBER_SIZE);
        } else {
            out = write_number(out, field_get_number(field, record));
        }
        *out++ = ',';
    }
    out -= last >= first;
    *out++ = ']';
    list->length = (size_t)(out - list->bytes);
}

static bool goes_on_series(const struct site_record *site)
{
    return site_is_idle(site) && site->allocations && site->thread == site[-1].thread &&
           site->stack - site[-1].stack - 1 < WIDEST_GAP;
}

static bool starts_series(const struct site_record *sites, size_t count)
{
    size_t length = count >= SHORTEST_SERIES && site_is_idle(sites) && sites->allocations && sites->stack;
    while (length && length < SHORTEST_SERIES && goes_on_series(&sites[length]))
        length++;
    return length == SHORTEST_SERIES;
}

size_t pack_records(struct text *list, const struct table *table, const void *records, size_t count,
                    size_t room)
{
    const struct site_record *sites = table == &site_table ? records : NULL;
    size_t taken = 0;
    do {
        text_add(list, taken ? "," : "[");
        pack_fields(list, table, table->fields + 1, (const char *)records + taken++ * table->record_size);
    } while (taken < count && list->length < room &&
             !(sites && (site_is_idle(&sites[taken]) != site_is_idle(sites) ||
                         starts_series(&sites[taken], count - taken))));
    text_add(list, "]");
    return taken;
}

static inline char *write_item(char *out, uint64_t number)
{
    *out = ',';
    return write_number(out + 1, (int64_t)number);
}

/* For a site with no rare trait, as nearly all of a million are. It spares looking at each field in turn. */
static inline char *write_plain_site(char *out, const struct site_record *site)
{
    bool has_type = site->type || site->evidence;
    if (site->allocations == 1 && site->temporary <= 1 && !site->sizes_vary && !has_type) {
        *out = '-';
        return write_number(out + site->temporary, (int64_t)site->allocated);
    }
    *out++ = '[';
    out = write_item(write_number(out, (int64_t)site->allocations), site->allocated);
    if (site->sizes_vary || site->temporary || has_type)
        out = write_item(out, site->sizes_vary);
    if (site->temporary || has_type)
        out = write_item(out, site->temporary);
    if (has_type)
        out = write_item(mempcpy(out, ",0,0,0", strlen(",0,0,0")), site->type);
    if (site->evidence)
        out = write_item(out, site->evidence);
    *out++ = ']';
    return out;
}

size_t pack_series(struct text *list, const struct site_record *sites, size_t count, size_t room)
{
    if (!starts_series(sites, count))
        return 0;
    const struct site_record *site = sites;
    do {
        char *out = text_reserve(list, (size_t)(MAX_FIELDS + WIDEST_GAP) * MAX_NUMBER_SIZE);
        *out++ = site == sites ? '[' : ',';
        for (uint32_t stack = site == sites ? site->stack : site[-1].stack + 1; stack != site->stack; stack++)
            out = mempcpy(out, "[],", strlen("[],"));
        bool is_plain = !(site->phase | site->size | site->lifetime | site->space | site->is_vendors) &&
                        (int64_t)site->allocated > 0;
        list->length = (size_t)((is_plain ? write_plain_site(out, site) : out) - list->bytes);
        if (!is_plain)
            pack_fields(list, &site_table, site_table.fields + SERIES_FIELDS, site);
    } while (++site < sites + count && list->length < room && goes_on_series(site));
    text_add(list, "]");
    return (size_t)(site - sites);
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

bool unpack_record(char **next, const struct field *first, void *record)
{
    if (**next != '[')
        return false;
    ++*next;
    for (const struct field *field = first; **next != ']'; field++) {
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

bool unpack_series_site(char **next, uint32_t thread, uint32_t *stack, struct site_record *site)
{
    for (; (*next)[0] == '[' && (*next)[1] == ']' && (*next)[2] == ','; *next += strlen("[],"))
        ++*stack;
    site->thread = thread;
    site->stack = (*stack)++;
    int64_t size;
    if (**next == '[' || !unpack_number(next, &size))
        return unpack_record(next, site_table.fields + SERIES_FIELDS, site);
    site->allocations = 1;
    site->temporary = size < 0;
    site->allocated = size < 0 ? -(uint64_t)size : (uint64_t)size;
    return true;
}
