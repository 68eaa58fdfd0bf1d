/* Python's frames, small objects and types, for a process that has CPython in it.
 *
 *   interpreter.h  finds it, and knows its structures
 *   frames.h       reads a thread's frames, which code.h numbers and stacks.h joins with the native ones
 *   allocators.h   counts the blocks of its arenas, free_lists.h sees to it that objects pass there,
 *                  and types.h names them
 *   traits.h       tells the scan which blocks are Python's, and shutdown.h which objects were left on
 * purpose
 *
 * Any other process pays for one lookup of a symbol in each library. */
#pragma once

/* Looks for an interpreter, now and in each library that is loaded later. */
void python_start(void);
/* For a forked child. */
void python_reset(void);
