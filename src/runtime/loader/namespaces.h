/* The loader's lists of objects: the program's, and one for each namespace that dlmopen has made. */
#pragma once

#include <link.h>
#include <stddef.h>

enum { NAMESPACE_LIMIT = 16 };

/* How many there have been. It is 1 before glibc 2.35, which does not list the others. */
size_t namespace_count(void);
/* NULL if it is empty. */
const struct link_map *namespace_first_object(size_t index);
