/* Memory for the hooks that start programs. Their caller's stack may be tiny, so they cannot use that. And a
 * vfork child shares its parent's memory and never returns from a good exec, so it cannot give anything back:
 * its loans are taken back once it is gone. */
#pragma once

#include <stddef.h>

/* Not zeroed. NULL if there is no memory. */
void *loan_take(size_t size);
/* Accepts NULL. */
void loan_return(void *memory);
