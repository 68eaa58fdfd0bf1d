/* Hands the supervisor the file of each library that it might not be able to open by name: one that is about
 * to be deleted, a memory file, or any in another mount namespace. */
#pragma once

#include <link.h>

/* For the libraries that were loaded at start-up. */
void libraries_offer_all(void);
/* Call it before dlopen returns, while the library's name still leads to its file. */
void libraries_offer(const struct link_map *object);
