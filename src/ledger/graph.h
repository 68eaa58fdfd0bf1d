/* The graph of a heap, as a scan sends it to the supervisor: all blocks, and all pointers to them.
 *
 * It can be far larger than the ledger and is needed only once, so it is a memory file of its own. That is a
 * series of items. An item is one byte, with its type in the lowest three bits and flags in the others,
 * followed by numbers in LEB128. A "difference" is signed, with the sign in its lowest bit.
 *
 * A block is known by its key, which for a block of the heap is its address. Blocks come in order of their
 * keys, except for those on devices. Each is followed by the pointers in it. */
#pragma once

#include "ledger/ledger.h"

#define GRAPH_POOL_KEY (UINT64_C(1) << 62) /* Plus the address. */
#define GRAPH_DEVICE_KEY (UINT64_C(1) << 63)

enum graph_item {
    /* Difference from the last key; unless ALIKE, size and context; with VTABLE, the number of one. */
    GRAPH_BLOCK,
    /* Word of the last block; difference of the target's key from that block's; with INSIDE, the offset. */
    GRAPH_POINTER,
    /* Kind and owner of a place; differences from the last root's address and target; with INSIDE, the
     * offset.
     */
    GRAPH_ROOT,
    /* Number, module and address. It replaces an earlier one of that number. */
    GRAPH_VTABLE,
    /* Thread, module, return address, stack pointer, frame pointer, and the caller's stack pointer. */
    GRAPH_FRAME,
};

enum {
    GRAPH_TYPE_BITS = 7,
    GRAPH_INSIDE = 1 << 3,
    GRAPH_ALIKE = 1 << 3,
    GRAPH_HAS_VTABLE = 1 << 4,
    GRAPH_STATE_SHIFT = 5,
    GRAPH_VTABLES = 1024,
};

enum graph_state {
    GRAPH_HELD,
    GRAPH_EXCUSED, /* No leak even if nothing holds it: the loader's, or ignored by the program. */
    GRAPH_INDIRECT,
    GRAPH_DEFINITE,
};

/* The kinds of root beside those of enum ledger_place_kind. */
enum graph_place_kind {
    /* `owner` is a module, and `address` an offset in its thread-local variables. */
    PLACE_THREAD_LOCAL = PLACE_KERNEL + 1,
    /* `address` is a register, as DWARF numbers them, of the last frame. */
    PLACE_FRAME_REGISTER,
    /* A tagged or unaligned pointer in a block. */
    PLACE_DISGUISED,
};

/* Unless the user asks for it, a graph with more is not made: the supervisor needs 45 bytes a block. */
enum { GRAPH_USUAL_BLOCKS = 20 * 1000 * 1000, GRAPH_POINTERS_PER_BLOCK = 4, GRAPH_MOST_BLOCKS = 1 << 29 };
