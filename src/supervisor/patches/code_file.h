/* An ELF file as patching needs it: its symbols by name and by address, and its code. A stripped file has
 * the symbols of its debug file, if that can be found. */
#pragma once

#include "arch/x86_code.h"
#include "base/map.h"
#include "base/vector.h"

struct elf_image;

enum code_symbol_kind { CODE_FUNCTION, CODE_VARIABLE, CODE_THREAD_VARIABLE };

struct code_symbol {
    const char *name;
    uint64_t address, size; /* For a thread's variable, the address is from the thread pointer. */
    uint8_t kind;
    bool is_exported;
};

struct code_segment {
    uint64_t address, size;
    const uint8_t *bytes;
};

struct code_file {
    struct elf_image *image, *debug;
    VECTOR(struct code_symbol) symbols;
    VECTOR(struct code_segment) segments; /* The executable ones. */
    struct map by_name;
    bool is_stripped, is_x86;
};

/* NULL if it is no ELF file. Only with `all_symbols` are those read that it does not
 * export. The descriptor stays the caller's. */
struct code_file *code_file_open(int descriptor, bool all_symbols);
void drop_code_file(struct code_file **file);

/* These give NULL if there is none. Of several with one name, the first gives an exported or global one. */
const struct code_symbol *code_file_symbol(const struct code_file *file, const char *name);
const struct code_symbol *code_file_function(const struct code_file *file, const char *name);
const struct code_symbol *code_file_function_at(const struct code_file *file, uint64_t address);

/* The code from this address on, of which there are `size` bytes; or NULL. */
const uint8_t *code_file_bytes(const struct code_file *file, uint64_t address, size_t *size);
bool code_file_decode(const struct code_file *file, uint64_t address, struct x86_instruction *instruction);
/* The address after an endbr64, if one is there. */
uint64_t code_file_skip_landing(const struct code_file *file, uint64_t address);

/* The name that the loader binds this slot to, or NULL. */
const char *code_file_import_in(const struct code_file *file, uint64_t slot);
bool code_file_imports(const struct code_file *file, const char *name);
/* Empty if there is no such section. */
struct code_segment code_file_section(const struct code_file *file, const char *name);

/* Whether the name fits one of the patterns, which have blanks between them and may have a `*`. */
bool name_is_among(const char *name, const char *patterns);
