/* A layout says which words of an object may be pointers, what the programmer calls them, and what they lead
 * to.
 *
 * It is flat: nested records, base classes and unions have been taken apart into parts, each with the steps
 * that name it, such as ".audit" and ".head". The parts of a union overlap. A standard container is one part,
 * whose target is the layout of the container's own blocks, so its insides never get a name. A word that no
 * part covers is no pointer.
 *
 * Layouts are made when first asked for, kept in the cache, and last until their file is closed. */
#pragma once

#include "base/vector.h"

#include <stdbool.h>
#include <stdint.h>

struct layouts;
struct symbol_file;

enum word_kind {
    WORD_NUMBER, /* A 64-bit integer, which may be the address of device memory. */
    WORD_WEAK,   /* A weak pointer, an iterator or a view. */
    /* These three own nothing either. They point to a container's first element in use, past its last, or to
     * its last; what lies outside is stale. */
    WORD_FIRST,
    WORD_END,
    WORD_LAST,
    WORD_BYTES,   /* Storage for anything. */
    WORD_POINTER, /* A plain pointer or a reference. */
    WORD_UNIQUE,  /* A container's, a unique_ptr or a Box. */
    WORD_COUNTED, /* A shared_ptr, an Rc or an Arc. */
    WORD_CLOSURE, /* The storage of a std::function. */
    WORD_LINK,    /* From a container's node to another. */
    WORD_NESTED,  /* An array or a variable. Its target lies in the part itself, and repeats to its end. */
};

struct layout_step {
    const char *text; /* ".member", "[]" or "[key]"; or a variable's name. */
    const char *type; /* As declared. */
};

struct layout_part {
    uint64_t start, end; /* The end of a flexible array is UINT64_MAX. */
    enum word_kind kind;
    bool is_array;        /* The target is known to be a series of objects. */
    uint64_t target_mark; /* Tells types of one name apart. */
    const char *member;   /* "Folder.files", or "". For a variable of a frame, its function. */
    VECTOR(struct layout_step) steps;
    /* A variable of a frame is at `start` from a base, or is the value of that base. The base is a register,
     * as DWARF numbers them, or REGISTER_FRAME_ADDRESS. The part may be only a piece, from so far into it. */
    uint32_t base;
    bool is_value;
    bool is_pointer; /* The variable is one, or a reference. */
    bool is_lent;    /* If so: it is a parameter, a reference or the compiler's own. */
    uint64_t piece;
};

enum layout_form {
    LAYOUT_OBJECT,
    LAYOUT_TEXT,     /* What a `char *` leads to, which may be anything. */
    LAYOUT_NODE,     /* These three are a container's blocks, and have its name. */
    LAYOUT_ELEMENTS, /* They repeat from the start of the block. */
    LAYOUT_TABLE,    /* They end where the pointer to the block points. */
};

struct layout {
    uint64_t key; /* A hash of all the rest. */
    struct symbol_file *file;
    const char *name;
    enum layout_form form;
    uint64_t size;
    bool is_record, is_rusts;
    bool is_partial; /* Words that no part covers may be pointers. */
    bool is_open;    /* It ends in an array that may run on. */
    VECTOR(struct layout_part) parts;
};

/* Each of these gives NULL if the debug information does not say. Those of the C and C++ libraries is never
 * read, which would take longer than most runs. */

/* A variable that starts at this offset of the file, or of its thread-local variables. */
const struct layout *layout_of_variable(struct symbol_file *file, uint64_t offset, bool is_thread_local,
                                        bool is_in_function);
/* Its parts are the variables at a return address. */
const struct layout *layout_of_frame(struct symbol_file *file, uint64_t offset);
/* By its normal spelling. */
const struct layout *layout_of_name(struct symbol_file *file, const char *name);
/* The closure that a std::function allocates, in a call that returns to this offset. */
const struct layout *layout_of_closure(struct symbol_file *file, uint64_t offset);
const struct layout *layout_of_target(const struct layout *layout, const struct layout_part *part);

void layouts_free(struct layouts *layouts);
