/* The types of blocks, and their layouts. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Why a block is taken to have its type. */
enum type_evidence {
    EVIDENCE_NONE,
    EVIDENCE_NAMED, /* By the program, through memloupe.h. */
    EVIDENCE_LIBRARY,
    EVIDENCE_CONSTRUCTOR,
    EVIDENCE_VTABLE,
    EVIDENCE_VARIABLE,
    EVIDENCE_GLOBAL,
    EVIDENCE_FIELD,
    EVIDENCE_PARAMETER,
    EVIDENCE_RETURN,
    EVIDENCE_OBJECT,  /* An object of Python's points to its type. */
    EVIDENCE_POINTER, /* The pointers to its live blocks are declared so. */
};

struct type_record {
    uint32_t id;
    const char *name;
    uint32_t element; /* Of an array or a container. */
    uint64_t size;    /* Of one object; 0 if that is not known. */
    uint32_t alignment;
    bool is_sequence; /* Elements fill its blocks. Any other type has one object or element in a block. */
    bool is_union;
};

/* A type has either all of its members or none. */
struct type_member_record {
    uint32_t type;
    const char *name, *type_name; /* A base class has no name. */
    uint64_t bit_offset, bit_size;
    uint32_t alignment;
    bool is_fixed; /* A base, a vtable pointer or a flexible array, which cannot be moved. */
};
