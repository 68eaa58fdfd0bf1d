/* How to hook the functions of one ELF file that the loader cannot be made to hook.
 *
 * The first five bytes of such a function become a jump to its hook. The instructions that were there move to
 * a trampoline, through which the hook calls the function. The supervisor reads the file and works all that
 * out (supervisor/patches/); the runtime builds the trampolines (runtime/install/patches.c). Addresses are
 * the file's own, without the bias. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { PATCH_SIZE = 5, PATCH_NAME_SIZE = 48, TRAMPOLINE_SIZE = 72, TRAMPOLINE_LINKS = 8 };

/* An executable with one of these functions, or with this section, may need patches. */
#define ALLOCATOR_SIGNS                                                                             \
    "malloc", "je_malloc", "je_mallocx", "_rjem_malloc", "_rjem_mallocx", "tc_malloc", "mi_malloc", \
        "mi_malloc_aligned", "_Znwm"
#define GO_SECTION ".go.buildinfo"

/* The name of an entry, whatever the function's own. */
#define SECONDARY_USABLE_SIZE "usable size"

/* Four bytes of a trampoline that are to hold the distance from `end` to `target`. */
struct trampoline_link {
    uint64_t target;
    uint8_t at, end;
};

struct trampoline {
    uint8_t original[PATCH_SIZE];
    uint8_t moved_to[PATCH_SIZE]; /* For an instruction that starts at that byte; otherwise 0. */
    uint8_t size, link_count;
    uint8_t code[TRAMPOLINE_SIZE];
    struct trampoline_link links[TRAMPOLINE_LINKS];
};

enum hook_action {
    HOOK_ALLOCATES,
    HOOK_RESIZES,
    HOOK_RESIZES_IN_PLACE, /* And returns the size that it has reached. */
    HOOK_FREES,
    HOOK_FREES_POOL,
    HOOK_MEASURES, /* It tells the program that a block is larger than it has asked for. */
    HOOK_OBSERVES, /* The runtime knows it by name, and only looks at its arguments. */
};

/* What a function does, and which of its arguments say what. Those count from 1; 0 is none. */
struct hook_shape {
    uint64_t pool_variable; /* That holds the pool, if no argument does. */
    uint8_t action;
    uint8_t function; /* enum ledger_function */
    uint8_t size, count, block, pool;
    uint8_t result; /* Where it stores the block, in place of returning it. */
    bool has_short_size;
    bool is_zeroing;
    bool is_secondary;
    bool is_pools; /* Its blocks may lie inside others. So are all that the user names. */
    bool is_leaf;  /* It calls nothing unknown, so its callers may know which registers it leaves alone. */
};

enum patch_use {
    PATCH_BY_NAME,  /* To the runtime's hook of that name. */
    PATCH_BY_SHAPE, /* To the general hook. */
    PATCH_GO_EXIT,
    PATCH_ALIAS, /* None: this is another name of an earlier entry. */
    PATCH_NONE,  /* The runtime only needs to know where it is. */
};

struct patch_entry {
    char name[PATCH_NAME_SIZE];
    uint64_t address; /* Of the five bytes; for PATCH_NONE, of the function. */
    uint32_t use;
    struct hook_shape shape;
    struct trampoline trampoline;
};

/* What the module of an allocator would tell, if it had one to itself. */
enum part_kind {
    PART_CODE,    /* Its calls are the allocator's own. */
    PART_DATA,    /* No root. */
    PART_STORAGE, /* The same in each thread, counted from the thread pointer. */
    PART_LOADER,  /* The code of a static glibc that a dynamic one has in its loader. */
    PART_FRAMES,  /* A static program's .eh_frame, which no segment points to. */
    PART_KINDS,
};

struct patch_part {
    uint64_t start, end;
    uint32_t kind;
};

enum patched_allocator {
    PATCHED_NOTHING,
    PATCHED_GLIBC,
    PATCHED_MUSL,
    PATCHED_JEMALLOC,
    PATCHED_TCMALLOC,
    PATCHED_MIMALLOC,
    PATCHED_UNKNOWN, /* The program's own. */
};

/* The entries are followed by the parts. */
struct patch_set {
    uint32_t entry_count, part_count;
    uint32_t primary;     /* The allocator that is the process's malloc, */
    uint32_t secondary;   /* and one that it has besides, or in front of it. */
    uint32_t hooks_found; /* A bit for each that the user has named. */
    uint32_t libc;        /* PATCHED_GLIBC or PATCHED_MUSL, if the file has the process's. */
    bool defines_malloc, defines_new, lacks_symbols;
    bool is_stripped;    /* And has an allocator, whose parts are then not known. */
    uint64_t code_end;   /* Of an executable segment. */
    char refusals[1024]; /* Lines that say what is not hooked, and why. */
    struct patch_entry entries[];
};

/* A patch that is ready to be written. */
struct placed_patch {
    uint64_t address, trampoline;
    uint8_t bytes[PATCH_SIZE];
    struct trampoline moved;
};

static inline const struct patch_part *patch_set_parts(const struct patch_set *set)
{
    return (const struct patch_part *)(set->entries + set->entry_count);
}

static inline size_t patch_set_size(const struct patch_set *set)
{
    return sizeof *set + set->entry_count * sizeof *set->entries +
           set->part_count * sizeof(struct patch_part);
}
