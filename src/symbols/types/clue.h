/* What the frames of a stack say about the type of its blocks.
 *
 * malloc is given no type, so it is inferred in two steps. While the program runs, the code after each
 * call is read to see where the block goes: into a variable, a field or a constructor. Each type that is
 * met on the way is a "lead", and the leads of a stack are its "clue". At the end, when the sizes of the
 * blocks are known, choice.h picks the lead that fits them. */
#pragma once

#include "symbols/types/request.h"

struct symbol_file;

struct clue_frame {
    struct symbol_file *file; /* NULL for generated code. */
    uint64_t offset;
    bool has_dwarf;
    bool has_twins_dwarf; /* The code is folded, and its variables may be those of another function. */
};

/* A type that the block may have. */
struct lead {
    const struct shape *shape;
    struct symbol_file *file; /* It has the shape's element. */
    struct candidate candidate;
    uint64_t header;       /* Bytes that wrappers have put before the object. */
    struct size_form size; /* Of the block less the header, as that frame computed it. */
    unsigned level;
    bool header_varies; /* There are more, of a number that only the running program knew. */
    bool is_weak;       /* Seen in a wrapper. */
    bool is_scratch;    /* The wrapper only works on the bytes, or keeps its own books in them. */
    bool needs_exact;   /* Seen above what may be a pool. */
    bool is_asked_for;  /* Its size was passed to a wrapper, which has rounded it up or added to it. */
    bool has_trailer;   /* The address just past one object is passed on as bytes. */
};

struct clue {
    enum request_kind kind;
    enum role library_role; /* If there is one, the only lead is certain. */
    VECTOR(struct lead) leads;
};

/* Fills a zeroed clue from frames that start at the allocator's caller. Returns how many it depends on,
 * which is one more than `count` if it would have looked further. */
size_t clue_gather(struct clue *clue, struct request request, const struct clue_frame *frames, size_t count);
