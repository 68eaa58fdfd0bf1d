/* Takes the account of resident memory when that is at its highest so far.
 *
 * Resident memory falls only after the program has let go of some, so the moment to look is when it begins
 * to: before it frees a huge block or unmaps its own memory, and when many small frees add up. The thread
 * that does so takes the census inside that call. It sends no signal and parks nobody, and among threads it
 * keeps its descriptors apart from theirs. The census is repeated only for a clearly higher figure, and that
 * within a small share of the run's time. */
#pragma once

#include <stddef.h>

void high_water_start(void);
void high_water_note_unmapping(size_t size);
/* The program's filter may kill for getrusage or for our kind of clone, which nothing else needs. */
void high_water_before_seccomp(void);

/* A child must not inherit a census that is half done, or its descriptors. */
void high_water_before_fork(void);
void high_water_after_fork(void);
void high_water_reset(void);
