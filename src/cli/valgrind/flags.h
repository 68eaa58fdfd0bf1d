/* Valgrind's flags, from its two rc files, VALGRIND_OPTS and the command line. */
#pragma once

#include "cli/options.h"
#include "launch/session.h"
#include "views/valgrind/report.h"

/* Where output goes: a file whose name may hold %p and %q{VARIABLE}, a socket's "ADDRESS[:PORT]", or else a
 * descriptor; -1 is nowhere. */
struct target {
    const char *pattern;
    const char *socket;
    int descriptor;
};

/* Works with SCOPED(drop_valgrind_flags). */
struct valgrind_flags {
    struct valgrind_settings settings;
    struct rule_options rules;
    struct target log, xml;
    struct heap_settings heap;
    bool guards_starts;
    const char *tool, *output;
    const char *skip_programs, *skip_arguments;
    int error_exitcode;
    bool help, version, time_stamps, default_suppressions, allows_partial;
    bool trace_children, silent_children, release_libc, release_cxx;
    char *const *program; /* With its arguments; NULL if there is none. */
    struct arena arena;
};

struct flag_spec {
    const char *name;  /* With its dashes. */
    const char *value; /* What may follow "=", for the help; NULL if nothing does. */
    struct error *(*parse)(const char *text, void *field);
    size_t field;     /* In struct valgrind_flags. */
    const char *help; /* NULL for another spelling, or a flag that is not worth listing. */
};

/* Ends with one that has no name. */
extern const struct flag_spec flag_specs[];
/* The names of flags that are accepted with any value, and change nothing. The list ends in NULL. */
extern const char *const ignored_flags[];

struct error *valgrind_flags_read(char *const *arguments, struct valgrind_flags *flags);
void drop_valgrind_flags(struct valgrind_flags *flags);
void print_valgrind_help(struct printer *printer);
