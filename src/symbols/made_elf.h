/* ELF files made in memory, to show libdw sections that it would not find by itself. */
#pragma once

#include "symbols/elf_image.h"

struct made_section {
    const char *name;            /* What follows ".debug_". */
    struct byte_cursor contents; /* An empty section is left out. */
    bool is_lent; /* It is too large to copy, so the file has a stand-in until made_elf_lend(). */
};

/* The descriptor of a file with the class and byte order of `model`, or -1. */
int made_elf_write(const struct elf_image *model, const struct made_section *sections, size_t count);
/* Points the stand-ins of the opened file at their contents, which must outlive it. */
void made_elf_lend(Elf *elf, const struct made_section *sections, size_t count);
