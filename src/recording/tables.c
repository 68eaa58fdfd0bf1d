#include "recording/tables.h"

#define TABLE_ADDRESS(id, name) &name##_table,
const struct table *const tables[TABLE_COUNT] = { EACH_TABLE(TABLE_ADDRESS) };

int64_t field_get_number(const struct field *field, const void *record)
{
    switch (field->type) {
    case FIELD_WIDE:
        return FIELD_IN(record, field, const int64_t);
    case FIELD_SIGNED:
        return FIELD_IN(record, field, const int);
    case FIELD_FLAG:
        return FIELD_IN(record, field, const bool);
    default:
        return FIELD_IN(record, field, const uint32_t);
    }
}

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
