/* All that is taken from a subject while it is paused: its chunks, and the words that may point to one.
 *
 * Its memory is read once, in order, and is not copied, since a server that needs inspecting has no room for
 * a second heap. Which words do point to a block is worked out afterwards, while it runs again. */
#pragma once

#include "supervisor/inspect/arenas.h"

struct captured_block {
    uint64_t start;
    uint64_t size : 46;     /* All that the program may use; what it asked for is not known. */
    uint64_t is_unsure : 1; /* It may be in the middle of being allocated or freed. */
    uint64_t is_free : 1;   /* In one of glibc's caches, or such a cache itself. */
    uint64_t is_mapped : 1;
    uint64_t first_word;
};

struct captured_word {
    uint64_t address, value;
};

typedef VECTOR(struct captured_word) word_list;

/* The frames of a thread, from a little below its stack pointer. */
struct captured_stack {
    uint64_t start, size;
    uint64_t *words;
};

/* Works with SCOPED(drop_capture). All its lists are in order of address. */
struct capture {
    struct subject *subject;
    struct arenas arenas;
    VECTOR(struct captured_block) blocks;
    word_list in_blocks, in_roots;
    VECTOR(struct captured_stack) stacks; /* One for each thread. */
};

/* After arenas_find. If `is_unsure`, the only thread may be inside the allocator, which then takes no lock.
 * error_number() is as for arenas_find. */
struct error *capture_take(struct capture *capture, bool is_unsure);
/* Afterwards: removes the blocks that glibc keeps in its caches. */
struct error *capture_drop_cached(struct capture *capture);
void drop_capture(struct capture *capture);

/* The position of the block that an address is in, or SIZE_MAX. `near` is where to look first. */
size_t capture_block_at(const struct capture *capture, uint64_t address, size_t near);
/* The lowest address of a thread's stack that is in use. */
uint64_t thread_stack_start(const struct subject_thread *thread);
