/* The inside of a recording, for the files of this folder only.
 *
 * A recording is typed records in memory: for each table a shelf, and on it a batch for each owner. The
 * supervisor adds to them and the analyses read the very same ones. Behind them there may be a database, from
 * which what is not in memory is loaded. That is the file that was opened, or for a run a scratch file,
 * in which the records of finished processes have been put away. */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "base/text.h"
#include "base/vector.h"
#include "recording/tables.h"

/* A cursor copies this, so the records of a batch are never moved or overwritten while one is open. */
struct batch {
    uint32_t owner;
    bool is_unsaved;
    bool is_whole; /* Whatever the database has of this owner is out of date, or is here too. */
    size_t count, capacity;
    char *records;
};

struct shelf {
    VECTOR(struct batch) batches;
    struct map numbers; /* Of the batches, by owner; from 1. */
    size_t latest;      /* The number that was last looked up. */
    uint64_t saved_end; /* The database has no owner from this one on. */
};

/* Stacks form one tree. Each grows a tip, which is a few innermost frames, from the outermost `shared` frames
 * of an earlier stack. The base shares fewer than that itself, so every step adds a frame and a walk ends.
 * Very many stacks have few different tips, so each tip is kept once. */
struct stack_node {
    uint32_t base, shared;
    uint32_t tip; /* 0 until the node has been loaded. */
};

struct stack_tip {
    const uint32_t *frames; /* NULL until it has been loaded. */
    size_t count;
};

struct stack_tree {
    VECTOR(struct stack_node) nodes; /* Both are indexed by id, so the first item is unused. */
    VECTOR(struct stack_tip) tips;
    struct map tip_ids; /* By the hash of their frames. */
    size_t saved_nodes, saved_tips;
};

/* In the map of frames, which cannot remove a key: the frame must be put together again. */
enum { FRAME_IS_STALE = 1 };

struct recording {
    struct shelf shelves[TABLE_COUNT];
    struct stack_tree stacks;
    struct map frames; /* By id, the struct stack_frame. */
    /* What describes the code lasts. What describes processes passes, when it is put away. */
    struct arena lasting, passing;
    size_t passing_size;
    unsigned open_cursors;

    struct database *database; /* Or NULL. */
    size_t file_size;          /* 0 unless it was opened from a file. It bounds the ids there. */
    char *scratch_folder;
    bool is_held;
    bool scratch_is_complete; /* It may have been given a name, so further saves need a copy. */
    size_t size_when_full;    /* `passing_size` when there was last no room to put anything away. */
    char *failure;
};

PRINTF_LIKE(2) void model_fail(struct recording *recording, const char *format, ...);
struct recording *model_new(void);

/* NULL if there is none in memory. It may move when another is added. */
struct batch *model_batch(struct recording *recording, enum table_id table, uint32_t owner);
/* All of an owner's records, for a table that has a key. The batch may be empty. */
const struct batch *model_look_up(struct recording *recording, enum table_id table, uint32_t owner);
/* Once all has been saved: takes what does not last off the shelves. Its arena is left to the caller. */
void model_forget_saved(struct recording *recording);
