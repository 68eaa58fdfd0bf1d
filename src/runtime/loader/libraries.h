/* Hands the supervisor the file of each library that it might not be able to open by name: one that is about
 * to be deleted, a memory file, or any in another mount namespace. */
#pragma once

/* Hands over those that are loaded now, and each later one while its name still leads to its file. */
void libraries_start(void);
