/* The CPython in this process, if there is one: its functions, and where its structures keep what we read.
 *
 * The runtime is not linked with Python and has none of its headers. It finds the interpreter by its dynamic
 * symbols, so a stripped one will do, and takes the offsets from a table of the releases. */
#pragma once

#include "ledger/python.h"
#include "runtime/core/support.h"

#include <link.h>

/* Offsets in bytes. Those of objects count from the end of the header that all objects have. */
struct python_layout {
    uint8_t minor;
    uint8_t thread_frame; /* In 3.11 and 3.12 it leads to a record on the C stack, which has the frame. */
    uint8_t record_frame, record_previous;
    uint8_t frame_previous, frame_code, frame_instruction, frame_owner;
    uint8_t code_first_line, code_file, code_name, code_lines;
    uint8_t code_first_traceable, code_instructions;
    uint8_t ascii_text, wide_text; /* Of a compact string. */
};

/* The same in all releases. */
enum {
    OBJECT_LENGTH = 0,
    BYTES_TEXT = 16,
    STRING_STATE = 16,
    TYPE_NAME = 8,
    TYPE_BASIC_SIZE = 16,
    TYPE_ITEM_SIZE = 24,
    TYPE_DEALLOCATOR = 32,
    TYPE_FLAGS = 152,
};

/* PyMemAllocatorEx. */
struct python_allocator {
    void *context;
    void *(*malloc)(void *, size_t);
    void *(*calloc)(void *, size_t, size_t);
    void *(*realloc)(void *, void *, size_t);
    void (*free)(void *, void *);
};

/* The types that have free lists. */
enum listed_kind { LISTED_TUPLE, LISTED_LIST, LISTED_DICT, LISTED_FLOAT, LISTED_TYPES };

struct python {
    const struct link_map *object; /* NULL if there is no interpreter that we know. */
    struct range extent, evaluator;
    struct python_layout layout;
    size_t header; /* The size of a PyObject, whose last word is its type. */
    bool is_free_threaded;
    uintptr_t code_type, type_type, listed_types[LISTED_TYPES];
    uintptr_t (*thread_state)(void);
    uintptr_t (*main_interpreter)(void);
    int (*is_initialized)(void);
    int (*is_finalizing)(void);
    void (*get_allocator)(int domain, struct python_allocator *);
    void (*set_allocator)(int domain, struct python_allocator *);
};

INTERNAL struct python python;

enum python_presence { PYTHON_ABSENT, PYTHON_UNKNOWN, PYTHON_KNOWN };

/* Fills in `python` if the object is an interpreter that we know. It need not be linked yet. */
enum python_presence interpreter_find(const struct link_map *object);

typedef void python_deallocator(uintptr_t object);

void interpreter_wrap_deallocator(uintptr_t type, python_deallocator *wrapper, python_deallocator **real);

/* A member of an object, by one of the offsets above. */
static inline uintptr_t python_member(uintptr_t object, size_t offset)
{
    return word_at(object + python.header + offset);
}

static inline int32_t python_int_at(uintptr_t address)
{
    return *(const int32_t __attribute__((may_alias)) *)address;
}

static inline uintptr_t python_type_of(uintptr_t object)
{
    return word_at(object + python.header - sizeof object);
}
