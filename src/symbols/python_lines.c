#include "symbols/python_lines.h"

/* Pairs of a distance in bytes and the change of line that holds after it. */
int64_t python_line_in_3_9(struct byte_cursor table, uint32_t instruction)
{
    int64_t line = 0;
    for (uint64_t start = 0; table.left && (start += cursor_integer(&table, 1)) / 2 <= instruction;)
        line += (int8_t)cursor_integer(&table, 1);
    return line;
}

/* Pairs of a length in bytes and the change of line that holds for it. */
int64_t python_line_in_3_10(struct byte_cursor table, uint32_t instruction)
{
    enum { NO_LINE = -128 };
    int64_t line = 0;
    for (uint64_t end = 0; table.left && end / 2 <= instruction;) {
        end += cursor_integer(&table, 1);
        int8_t change = (int8_t)cursor_integer(&table, 1);
        line += change == NO_LINE ? 0 : change;
    }
    return line;
}

/* Six bits in each byte, the lowest first, and the sign in the lowest of all. */
static int64_t take_signed(struct byte_cursor *table)
{
    enum { MORE = 0x40, BITS = 6, MOST_BITS = 36 };
    uint64_t value = 0;
    for (uint64_t shift = 0, byte = MORE; byte & MORE && shift < MOST_BITS; shift += BITS) {
        byte = cursor_integer(table, 1);
        value |= byte % MORE << shift;
    }
    return value % 2 ? -(int64_t)(value / 2) : (int64_t)(value / 2);
}

/* Only an entry's first byte has its top bit set. It gives the entry's form, and its length less one. */
int64_t python_line_in_3_11(struct byte_cursor table, uint32_t instruction)
{
    enum { STARTS_ENTRY = 0x80, SAME_LINE = 10, NO_COLUMNS = 13, LONG_FORM = 14 };
    int64_t line = 0;
    for (uint64_t end = 0; table.left && end <= instruction;) {
        uint64_t first = cursor_integer(&table, 1);
        if (!(first & STARTS_ENTRY))
            continue;
        int form = (int)(first >> 3 & 0xf);
        end += (first & 7) + 1;
        if (form == NO_COLUMNS || form == LONG_FORM)
            line += take_signed(&table);
        else if (form > SAME_LINE && form < NO_COLUMNS)
            line += form - SAME_LINE;
    }
    return line;
}
