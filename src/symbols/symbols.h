/* Turns addresses in ELF files into functions, source lines and variables.
 * An "offset" is a virtual address of the file: the run-time address less the load bias. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct symbol_file;

/* One function at an address. NULL and 0 mean unknown. */
struct source_location {
    const char *function; /* For people: demangled and qualified. */
    const char *symbol; /* As Valgrind names it: the ELF symbol, or an inlined function's plain DWARF name. */
    const char *aliases; /* Other ELF symbols of the same function, separated by blanks. */
    const char *file;
    unsigned line;
    bool inlined; /* Into the next location. */
    /* Several functions share this code, and `function` lists them: "new_user or new_invoice". */
    bool is_folded;
};

struct symbol_file_source {
    const char *path;
    const char *build_id; /* In hex, or NULL. A file that has another one is not used. */
    int descriptor;       /* Of the file itself, which may have left its path, or -1. It is not taken over. */
    const char *sysroot;  /* Where the recorded machine's files are, or NULL. */
};

enum symbol_quality {
    SYMBOLS_FILE_MISSING,
    SYMBOLS_FILE_CHANGED,
    SYMBOLS_EXPORTED_ONLY,
    SYMBOLS_FUNCTIONS,
    SYMBOLS_LINES,
};

/* Cheap, and never fails: a file that cannot be read names nothing. It holds on to the file's contents,
 * without keeping a descriptor, and reads symbols and debug information on first use. */
struct symbol_file *symbol_file_open(const struct symbol_file_source *source);
void symbol_file_close(struct symbol_file *file);
enum symbol_quality symbol_file_quality(struct symbol_file *file);
/* The loader, or the C or C++ library. */
bool symbol_file_is_language_library(const struct symbol_file *file);
/* As ELF numbers it, or 0. */
unsigned symbol_file_machine(struct symbol_file *file);
/* Why what was asked so far found less than the debug information has, as text that follows "The debug
 * information of FILE"; or NULL. */
const char *symbol_file_gap(const struct symbol_file *file);

/* The functions at a code offset, innermost first; 0 if nothing is known. For a return address, pass the
 * offset less one. The result lasts until the next call on this file. */
size_t symbol_file_locate(struct symbol_file *file, uint64_t offset,
                          const struct source_location **locations);

/* The same for one of the functions that share folded code, counting from 1; 0 after the last. */
size_t symbol_file_locate_twin(struct symbol_file *file, uint64_t offset, unsigned twin,
                               const struct source_location **locations);

struct variable_symbol {
    const char *name; /* Demangled; NULL if there is none. */
    const char *symbol;
    uint64_t start, end;
};

/* The variable that covers a data offset, or an offset among the thread-local variables. Its texts last until
 * the file is closed. */
struct variable_symbol symbol_file_variable(struct symbol_file *file, uint64_t offset, bool is_thread_local);
