/* The input's first byte chooses a table, and the rest is a record of it as a recording stores it. What is
 * accepted must read the same after it has been stored again. */
#include "base/scoped.h"
#include "base/text.h"
#include "recording/file/packing.h"
#include "target.h"

#include <string.h>

static bool are_alike(const struct field *field, void *first, void *second)
{
    if (field->type != FIELD_TEXT)
        return field_get_number(field, first) == field_get_number(field, second);
    const char *a = FIELD_IN(first, field, const char *);
    const char *b = FIELD_IN(second, field, const char *);
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static void check_round_trip(const struct table *table, void *record)
{
    SCOPED(drop_text) struct text list = { 0 };
    pack_records(&list, table, record, 1, SIZE_MAX);
    SCOPED(drop_memory) void *again = xcalloc(1, table->record_size);
    if (!unpack_record(&(char *){ list.bytes + 1 }, table->fields + 1, again))
        abort();
    for (const struct field *field = table->fields; field->name; field++)
        if (!are_alike(field, record, again))
            abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct table *table = size ? tables[*data % TABLE_COUNT] : NULL;
    if (!table || table->key)
        return 0;
    SCOPED(drop_memory) char *text = xstrndup((const char *)data + 1, size - 1);
    SCOPED(drop_memory) void *record = xcalloc(1, table->record_size);
    bool is_series = table == &site_table && *data >= TABLE_COUNT;
    if (is_series ? unpack_series_site(&(char *){ text }, 1, &(uint32_t){ 1 }, record)
                  : unpack_record(&(char *){ text }, table->fields + 1, record))
        check_round_trip(table, record);
    return 0;
}
