/* Finds the wrappers at the inner end of a stack, by following a block outwards.
 *
 * malloc returns a block to xmalloc, which returns it to its own caller, like a baton in a relay. Start at
 * the allocator, and take one step for each frame. A step reads that function's code to learn whether it
 * only passes the block on, and how. The relay ends once the block can be followed no further. */
#pragma once

#include "symbols/types/request.h"

struct symbol_file;

/* Where the block stands after some frames. */
struct wrapper_relay {
    struct request request;         /* How the next frame gets it. It has no handover if that is not known. */
    const struct symbol_file *file; /* Of the last frame, or NULL for the allocator. */
    uint64_t function, symbol;      /* Its function, as in a call_target. */
    bool in_language_library; /* The last frame was one of the C or C++ library's, whose code is not read. */
    bool has_ended;
    uint8_t unread_frames;
};

struct wrapper_relay relay_start(const char *allocator_symbol);
/* Takes the next frame outwards, and says what its functions do; or NULL. `file` may be NULL. */
const struct conduct_facts *relay_step(struct wrapper_relay *relay, struct symbol_file *file, uint64_t offset,
                                       bool is_restored);
