/* Names of functions and places, as people read them. The caller frees the results. */
#pragma once

#include <stdbool.h>

struct stack_frame;

/* Without return type, template arguments, parameters or the compiler's suffixes: "ns::Table::insert". */
char *function_short_name(const char *function);
/* "libz.so.1+0x4a2f", or the address of generated code. */
char *frame_address_name(const struct stack_frame *frame);
/* The function's short name, or else the address's. */
char *frame_short_name(const struct stack_frame *frame);
/* The same, with the file of a Python function: every file has its "<module>", and many an "__init__". */
char *frame_distinct_name(const struct stack_frame *frame);
/* The end of the path: "parse.c", but "json/__init__.py". */
const char *source_short_name(const char *path);
bool frame_has_line(const struct stack_frame *frame);
bool frame_is_main(const struct stack_frame *frame);
/* By its symbol or, in a stripped file, by the folder that Cargo builds into. */
bool frame_is_rust(const struct stack_frame *frame);
/* "[stack ends early]": the last frame of a stack whose outer frames are unknown. It is no code. */
bool frame_is_cut_mark(const struct stack_frame *frame);
