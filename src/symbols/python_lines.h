/* Decodes the line tables of CPython's code objects, which have had three formats. CPython describes them in
 * Objects/lnotab_notes.txt and, from 3.11, in its notes on locations. */
#pragma once

#include "symbols/byte_cursor.h"

/* How far an instruction's line is from the code's first. Instructions are counted in units of two bytes. One
 * without a line, as the compiler adds for clean-up, gets the line before it. */
typedef int64_t python_line_reader(struct byte_cursor table, uint32_t instruction);

python_line_reader python_line_in_3_9, python_line_in_3_10, python_line_in_3_11;
