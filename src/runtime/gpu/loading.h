/* Notices each library between its being mapped and its being linked, which is when a GPU driver or a
 * plugin's libstdc++ can be hooked. The loader allocates in between, so no hook on dlopen is needed. */
#pragma once

#include "runtime/unwind/walker.h"

/* Looks at the libraries that were loaded at start-up. */
void loading_start(void);
/* Call for each allocation of the loader's, with its stack. */
void loading_notice_allocation(const struct walker *walker);
/* Call with each block of the loader's that is about to be freed. */
void loading_notice_free(uintptr_t block);
