/* The input is the number of an instruction, and then the line table of a Python code object. */
#include "symbols/python_lines.h"

#include "target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct byte_cursor table = { .next = data, .left = size };
    uint32_t instruction = (uint32_t)cursor_integer(&table, sizeof instruction);
    python_line_in_3_9(table, instruction);
    python_line_in_3_10(table, instruction);
    python_line_in_3_11(table, instruction);
    return 0;
}
