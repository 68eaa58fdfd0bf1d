/* One mapped ELF file, of any class, byte order and processor. Use it under mapping_guard_begin(). */
#pragma once

#include "symbols/mapping.h"

#include <gelf.h>

struct elf_image {
    struct mapping mapping;
    char *path;
    Elf *elf;
    char *build_id; /* In hex, or NULL. */
    bool big_endian;
    Elf_Scn *symtab, *dynsym;
    /* The span of the code. Linkers give discarded functions addresses outside it. */
    uint64_t code_start, code_end;
};

/* Opens `path`, or only records it if `descriptor` is not -1. NULL if it is no readable ELF file. */
struct elf_image *elf_image_open(const char *path, int descriptor);
void elf_image_close(struct elf_image *image);

bool elf_image_has_build_id(const struct elf_image *image, const char *build_id);
bool elf_image_has_dwarf(const struct elf_image *image);
/* ".debug_NAME" or ".zdebug_NAME", if it has contents. */
Elf_Scn *elf_image_debug_section(const struct elf_image *image, const char *name);

static inline bool elf_image_has_code_at(const struct elf_image *image, uint64_t address)
{
    return address >= image->code_start && address < image->code_end;
}

char *build_id_in_hex(const unsigned char *bytes, size_t size);
