/* One mapped ELF file, of any class, byte order and processor. Use it under mapping_guard_begin(). */
#pragma once

#include "base/vector.h"
#include "symbols/byte_cursor.h"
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
    VECTOR(void *) buffers; /* What was decompressed for it. */
};

/* Opens `path`, or only records it if `descriptor` is not -1. NULL if it is no readable ELF file. */
struct elf_image *elf_image_open(const char *path, int descriptor);
/* MiniDebugInfo: the file in .gnu_debugdata, which has the symbols that stripping took. NULL if there is
 * none. */
struct elf_image *elf_image_open_embedded(const struct elf_image *outer);
void elf_image_close(struct elf_image *image);

bool elf_image_has_build_id(const struct elf_image *image, const char *build_id);
bool elf_image_has_dwarf(const struct elf_image *image);
/* ".debug_NAME" or ".zdebug_NAME", if it has contents. */
Elf_Scn *elf_image_debug_section(const struct elf_image *image, const char *name);
Elf_Scn *elf_image_section(const struct elf_image *image, const char *name);
/* Decompresses the sections that libelf may not know how to. Returns false if one is damaged, or of an
 * unknown format. Call it before dwarf_begin_elf(), which would pass over them. */
bool elf_image_inflate(struct elf_image *image);
/* Of a debug section, decompressed; empty if there is none. Call elf_image_inflate() first. */
struct byte_cursor elf_image_debug_contents(const struct elf_image *image, const char *name);

static inline bool elf_image_has_code_at(const struct elf_image *image, uint64_t address)
{
    return address >= image->code_start && address < image->code_end;
}

char *build_id_in_hex(const unsigned char *bytes, size_t size);

struct elf_note {
    uint64_t type;
    const char *name;
    struct byte_cursor contents;
};

/* The next of a series of notes. One that is cut short has type 0. */
struct elf_note elf_take_note(struct byte_cursor *notes);
