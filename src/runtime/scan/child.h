/* The last scan of a forked child, without its parent's heap.
 *
 * Only the child's own blocks are judged, and only the pages that it has written are read (own_pages.h). That
 * settles every block but one that an inherited block points to, since the child may have lost that holder.
 * A short search through what was inherited then looks for a chain from a root to the holder. If it finds
 * none, the short cut gives up: it never takes a holder for reachable, nor for lost. */
#pragma once

#include "runtime/heap/modes.h"
#include "runtime/scan/origin.h"

/* Notices when realloc makes an inherited block the child's own, which older pages may point to. */
INTERNAL const struct block_mode child_scan_mode;

/* In each forked child, at once. */
void child_scan_note_birth(void);

/* Needs the mappings, and no other thread running. Logs the findings; or returns false and leaves all as it
 * was, if the whole heap has to be scanned. */
bool child_scan(const struct origin *origin);
