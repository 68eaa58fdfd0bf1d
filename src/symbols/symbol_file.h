/* The inside of a symbol_file, for the parts of this layer that answer questions about one. */
#pragma once

#include "base/map.h"
#include "symbols/cache.h"
#include "symbols/symbol_table.h"

/* Both are read on first use. */
struct symbol_tables {
    struct symbol_table *full, *exported;
};

struct symbol_file {
    char *build_id;
    char *sysroot;
    struct elf_image *module; /* NULL if it is missing or another build. */
    bool changed;             /* Another build has taken the module's place. */
    bool unreliable;          /* A file changed while in use, so nothing more is read. */

    bool searched;
    struct elf_image *debug_file;
    struct elf_image *embedded;           /* MiniDebugInfo. */
    struct elf_image *dwarf_image;        /* One of the three above, or NULL; */
    const struct elf_image *symtab_image; /* and so is this. */
    enum debug_gap gap;
    struct symbol_tables functions, variables, thread_locals;
    struct debug_info *debug_info;
    struct cache *cache;
    struct inquiry *inquiry;
    struct layouts *layouts;
    struct folding *folding;
    bool exports_read;
    struct map exports; /* Functions, by the hash of their symbol. */

    byte_list answer;
    location_list locations;
};

/* Returns whether the files may be read. Call symbol_file_end_reading() in either case. */
bool symbol_file_begin_reading(struct symbol_file *file);
/* Returns whether what was read can be trusted. */
bool symbol_file_end_reading(struct symbol_file *file);

/* Only while reading. Both may give NULL. */
struct debug_info *symbol_file_debug_info(struct symbol_file *file);
const struct symbol_names *symbol_file_symbol(struct symbol_file *file, enum symbol_kind kind,
                                              uint64_t offset);
