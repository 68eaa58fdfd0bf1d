#include "recording/tables.h"

#define TABLE_ADDRESS(id, name) &name##_table,
const struct table *const tables[TABLE_COUNT] = { EACH_TABLE(TABLE_ADDRESS) };

static bool is_choice(const struct field *field, int64_t value)
{
    for (int64_t i = 0; field->choices[i]; i++)
        if (i == value)
            return true;
    return false;
}

bool field_set_number(const struct field *field, void *record, int64_t value)
{
    if (field->type == FIELD_WIDE)
        FIELD_IN(record, field, int64_t) = value;
    else if (field->type == FIELD_FLAG)
        FIELD_IN(record, field, bool) = value != 0;
    else if (field->type == FIELD_CHOICE && !is_choice(field, value))
        return false;
    else
        FIELD_IN(record, field, uint32_t) = (uint32_t)value;
    return true;
}
