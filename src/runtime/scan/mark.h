/* The mark phase. Its verdicts are Valgrind's:
 *
 *   reachable  a chain of pointers to blocks' starts leads from a root to it
 *   possible   every chain has a pointer into the middle of a block
 *   indirect   only lost blocks point to it
 *   definite   nothing points to it, or it is the first of a lost ring
 *
 * Marks are kept in the blocks' slots, and verdicts go to findings_add. */
#pragma once

#include "runtime/core/support.h"

/* `others_run` says that a thread may free blocks meanwhile. */
void mark_begin(bool others_run);

/* `root` stands for the range in reports; with 0, the address of each word does. */
void mark_add_root(struct range range, uintptr_t root);
/* What only such a root reaches is possibly lost. */
void mark_add_doubtful_root(struct range range);
/* The same for a block that may hold stale pointers. It is no root. */
void mark_add_unsure(struct range range);
/* Memory whose pointers do not count, even where it is part of a block. Holes must be apart. */
void mark_add_hole(struct range range);
void mark_follow_roots(void);
/* Whether further roots could change nothing. */
bool mark_has_reached_all(void);

/* Judges what the roots did not reach. False if memory ran out at any point. */
bool mark_judge_rest(void);
uint64_t mark_bytes_read(void);
/* Takes the marks off again if the program is going to go on. */
void mark_end(bool restore);
