/* Frames and stacks as text. */
#pragma once

#include "analysis/code/own_code.h"
#include "views/format/printer.h"
#include "views/format/units.h"

/* "load_table (table.c:41)", "inflate (libz.so.1)" or "libz.so.1+0x4a2f". The caller frees it. */
char *frame_label(const struct stack_frame *frame);
/* The same, with the place in colour. */
void print_frame_label(struct printer *printer, const struct stack_frame *frame);
/* The frames up to main, folded as the printer says, with a mark on the first in the program's own code. */
void print_stack(struct printer *printer, struct own_code *code, uint32_t stack);
/* Only so many lines, and the marked one. 0 is no limit. */
void print_top_of_stack(struct printer *printer, struct own_code *code, uint32_t stack, size_t limit);
/* "cc1plus, pid 412". The caller frees it. */
char *process_label(struct recording *recording, uint32_t process);
/* "exited with status 1". */
struct figure format_ending(const struct process_record *process);
/* Stands in a text table for a type that is not known. */
extern const char unknown_label[];
/* "?" if it is unknown. */
const char *type_label(struct recording *recording, uint32_t type);
