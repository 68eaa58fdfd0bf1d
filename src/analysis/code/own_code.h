/* Finds the frame that a user would call the place of an allocation.
 *
 * The innermost frame of a stack is seldom that place: in "malloc < xmalloc < load_user < main", the user
 * wants load_user. So each frame gets a role, from the system's code up to the program's own, and the
 * place is the innermost frame with the best role. Views group and label stacks by it. */
#pragma once

#include "base/map.h"
#include "base/text.h"
#include "base/vector.h"
#include "recording/reader.h"

/* Set `recording`, and zero the rest. Works with SCOPED(drop_own_code). */
struct own_code {
    struct recording *recording;
    const struct words *wrappers; /* Patterns of more functions to pass over; may be NULL. */
    bool by_names_only;           /* Disregards what the code of a wrapper was found to do. */
    struct map roles;
    size_t frames_looked_through; /* In search of a source line behind an installed library. */
    bool has_no_own_line;
    bool conduct_read;
    bool modules_read, has_scripts;
    VECTOR(struct conduct_record) conduct;
    struct map conduct_numbers; /* By frame; from 1. */
};

enum frame_role {
    ROLE_SYSTEM = 1,  /* The allocator, a language's own library, or a system header. */
    ROLE_WRAPPER,     /* Such as xmalloc. */
    ROLE_INSTALLED,   /* A library of the distribution without source lines, or a package of Python's. */
    ROLE_SCRIPT_TEXT, /* Python that was compiled from a string. */
    ROLE_OWN,
};

enum frame_role own_code_role(struct own_code *code, const struct stack_frame *frame);
/* The innermost frame in the program's own code. It looks through an installed library only if that leads to
 * a source line. A stack with no own code gives its best frame, so the result is never NULL. */
const struct stack_frame *own_code_frame(struct own_code *code, uint32_t stack);
/* The same, but it stops in any library that is not the language's own. */
const struct stack_frame *own_code_module_frame(struct own_code *code, uint32_t stack);
/* Whether the function is known not to hand the block to its caller. */
bool own_code_keeps_block(struct own_code *code, const struct stack_frame *frame);
void drop_own_code(struct own_code *code);

/* Whether it is the loader, an allocator or a language's own library. The path may be NULL. */
bool is_system_module(const char *path);
