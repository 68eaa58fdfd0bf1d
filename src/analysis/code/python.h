/* Tells the user's Python from the standard library and from installed packages, by where the files lie. */
#pragma once

#include "recording/reader.h"

/* From the least likely to be the place that a user looks for. */
enum python_origin {
    ORIGIN_NATIVE, /* It is no Python frame. */
    ORIGIN_STANDARD,
    ORIGIN_PACKAGE,
    ORIGIN_TEXT, /* Compiled from a string: `python -c`, but also the methods of a dataclass. */
    ORIGIN_USER,
};

enum python_origin python_origin_of(const struct stack_frame *frame);
/* Whether the stack is that of an `import` at work. With a `caller`, only the frames inside that one count.
 */
bool python_is_importing(struct recording *recording, uint32_t stack, const struct stack_frame *caller);
/* Whether it is a name such as "<string>", which stands for code that had no file. */
bool python_is_pseudo_file(const char *path);
/* Whether any of the process's stacks has a Python frame. */
bool python_runs_in(struct recording *recording, uint32_t process);
/* Whether a file, of Python or native code, belongs to an installed package. */
bool python_is_in_package(const char *path);
/* Whether a native frame is in the interpreter or in a module of its standard library. */
bool python_is_interpreters(const struct stack_frame *frame);
