/* Builds the path of a source file from the pieces that DWARF has. */
#pragma once

/* Each part is relative to the one before it, unless it is absolute; the folders may be NULL. The result,
 * which the caller frees, has no "." or "..", except where a relative one starts with "..". It is worked
 * out from the text alone, since the sources may be on another machine. */
char *source_path_join(const char *build_folder, const char *folder, const char *name);
