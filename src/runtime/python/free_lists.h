/* Keeps tuples, lists, dictionaries and floats off Python's free lists.
 *
 * An object from such a list passes no allocator. So in a loop that drops one tuple and keeps another, all
 * that is kept would be charged to the line that drops. Python lists only objects of exactly those types, and
 * hands those of a subclass to the allocator. So a dying object is given a copy of its type. */
#pragma once

/* Once for each interpreter, before it has made an object. */
void free_lists_bypass(void);
