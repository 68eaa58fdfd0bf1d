#include "symbols/package.h"

#include "base/text.h"

enum { ID_SIZE = 8, NUMBER_SIZE = 4, GNU_VERSION = 2 };

static uint64_t number_at(struct byte_cursor table, uint64_t position, size_t size)
{
    cursor_take(&table, position * size);
    return cursor_integer(&table, size);
}

/* From 1; 0 if the unit is not there. */
static uint64_t find_row(struct byte_cursor ids, struct byte_cursor rows, uint64_t slot_count, uint64_t id)
{
    uint64_t mask = slot_count - 1;
    uint64_t stride = (id >> 32 & mask) | 1;
    for (uint64_t tried = 0, slot = id & mask; tried < slot_count; tried++, slot = (slot + stride) & mask) {
        uint64_t row = number_at(rows, slot, NUMBER_SIZE);
        if (!row || number_at(ids, slot, ID_SIZE) == id)
            return row;
    }
    return 0;
}

/* The DW_SECT number of a section, or 0. */
static uint64_t section_number(const char *name, bool is_gnu)
{
    static const char *const gnu[] = { "info.dwo", "types.dwo",       "abbrev.dwo", "line.dwo",
                                       "loc.dwo",  "str_offsets.dwo", NULL };
    static const char *const standard[] = {
        "info.dwo",        "",          "abbrev.dwo",   "line.dwo", "loclists.dwo",
        "str_offsets.dwo", "macro.dwo", "rnglists.dwo", NULL
    };
    int position = text_index(name, strlen(name), is_gnu ? gnu : standard);
    return position < 0 ? 0 : (uint64_t)position + 1;
}

bool package_narrow(struct byte_cursor index, uint64_t unit_id, const char *name,
                    struct byte_cursor *contents)
{
    bool is_gnu = cursor_integer(&index, NUMBER_SIZE) == GNU_VERSION;
    uint64_t column_count = cursor_integer(&index, NUMBER_SIZE);
    uint64_t unit_count = cursor_integer(&index, NUMBER_SIZE);
    uint64_t slot_count = cursor_integer(&index, NUMBER_SIZE);
    struct byte_cursor ids = cursor_take(&index, slot_count * ID_SIZE);
    struct byte_cursor rows = cursor_take(&index, slot_count * NUMBER_SIZE);
    struct byte_cursor columns = cursor_take(&index, column_count * NUMBER_SIZE);
    struct byte_cursor offsets = cursor_take(&index, unit_count * column_count * NUMBER_SIZE);
    uint64_t row = index.failed ? 0 : find_row(ids, rows, slot_count, unit_id);
    if (!row)
        return false;
    struct byte_cursor whole = *contents;
    *contents = (struct byte_cursor){ 0 };
    uint64_t wanted = section_number(name, is_gnu);
    for (uint64_t column = 0; wanted && column < column_count; column++) {
        if (number_at(columns, column, NUMBER_SIZE) == wanted) {
            uint64_t cell = (row - 1) * column_count + column;
            cursor_take(&whole, number_at(offsets, cell, NUMBER_SIZE));
            *contents = cursor_take(&whole, number_at(index, cell, NUMBER_SIZE));
        }
    }
    return true;
}
