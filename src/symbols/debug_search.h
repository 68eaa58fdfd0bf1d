/* Finds the files that describe a module. Each is verified by build id, or failing that by checksum.
 * `sysroot` may be NULL. The caller closes what is returned. */
#pragma once

#include "symbols/elf_image.h"

/* The module itself. If there is none, `changed` tells whether another build was in its place. */
struct elf_image *search_module(const char *path, int descriptor, const char *build_id, const char *sysroot,
                                bool *changed);
/* Its separate debug file. Either `module` or `build_id` may be NULL. */
struct elf_image *search_debug_file(const struct elf_image *module, const char *build_id,
                                    const char *sysroot);
/* The file into which dwz moved what `debug` shares with other debug files. */
struct elf_image *search_shared_debug_file(const struct elf_image *debug, const char *name,
                                           const char *build_id, const char *sysroot);
/* How DWARF 5 links to that file: its id in hex, which the caller frees, or NULL; and its name, which is
 * empty in the shared file itself. */
char *supplement_link(const struct elf_image *image, const char **name);
/* The .dwp file beside a module, which may be NULL, or beside its debug file. Each unit in it has an id of
 * its own, so the file is not verified. */
struct elf_image *search_package(const struct elf_image *module, const struct elf_image *debug);
