/* A guarded block has pages to itself, and ends where they do. The page after them is closed, and so are its
 * own once it is freed, so a wrong access faults at the very instruction. What is left of its first and last
 * page, before it and for its alignment, holds a pattern.
 *
 *     | closed | pattern ...... | block | pattern | closed |
 *
 * Such a run of pages is a cell. A freed cell waits in line behind thousands before it is used again. Closing
 * loses the contents, so those of small blocks are saved: after the report of a use after free, the program
 * goes on with what it would have found alone. */
#pragma once

#include "ledger/bad_calls.h"
#include "runtime/modes/guard_area.h"

/* `volume` is how many bytes of freed blocks are to wait, or negative for the default. With a `fill`, which
 * is otherwise negative, a freed block that is opened again holds that. */
bool guarded_start(int64_t volume, int fill);

/* How full the room for live blocks of this size is, from 0 to GUARDED_FULL. */
enum { GUARDED_FULL = 100 };
unsigned guarded_fullness(size_t size);

/* A zeroed block, or NULL. With `at_start` it begins where its pages do, to catch reads before it. */
void *guarded_allocate(size_t size, size_t alignment, bool at_start);
void guarded_free(uintptr_t block, uint32_t freed_by);

/* For a process that has limited its address space: unmaps what live blocks do not need, and guards no more.
 */
void guarded_give_back(void);

bool guarded_cells_cover(uintptr_t address);

HOT_INLINE bool guarded_has(uintptr_t address)
{
    return range_has(guard_area, address) && guarded_cells_cover(address);
}

/* For an address that guarded_has(). */
struct ledger_block guarded_nearest(uintptr_t address);

/* These take a live block. Damage is empty if there is none, or the block has been excused. */
struct range guarded_damage(uintptr_t block);
void guarded_excuse(uintptr_t block);

/* Whether we have closed the page of an address that guarded_has(), or had until a moment ago. */
bool guarded_is_closed(uintptr_t address);
/* Opens that page, or all of a freed block's. `to_close` gets them if they are worth closing again after
 * the access, and is otherwise empty. */
bool guarded_open(uintptr_t address, struct range *to_close);
