/* Suppressions that match a finding, in memloupe and in Valgrind. */
#pragma once

#include "analysis/leaks/bad_calls.h"
#include "analysis/leaks/leaks.h"
#include "views/format/printer.h"

#define ENTRY_NAME "insert_a_suppression_name_here"

/* Works with SCOPED(drop_entry). */
struct entry {
    const char *kind;      /* "Memcheck:Leak". */
    char *extra;           /* The line after the kind, or NULL. */
    VECTOR(char *) frames; /* "fun:main", "obj:/usr/lib/libz.so.1". */
};

struct entry entry_for_leak(struct recording *recording, const struct leak *leak, unsigned callers);
struct entry entry_for_call(struct recording *recording, const struct bad_call_record *call,
                            unsigned callers);
void print_entry(struct printer *printer, const struct entry *entry, const char *name);
void drop_entry(struct entry *entry);

/* The name by which Valgrind knows the function that was given a bad size. */
const char *sized_function(struct recording *recording, uint32_t stack);

/* One entry for each different finding that is not hidden yet. */
void print_suppression_file(struct printer *printer, struct recording *recording,
                            const struct leak_list *leaks, unsigned kinds, const struct bad_call_list *calls);
