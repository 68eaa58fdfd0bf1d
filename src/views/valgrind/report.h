/* Valgrind's text log and XML. Tools parse their wording, so it is Valgrind's own. */
#pragma once

#include "analysis/valgrind/verdict.h"
#include "views/format/units.h"
#include "views/view.h"

enum descriptor_listing { DESCRIPTORS_NO, DESCRIPTORS_YES, DESCRIPTORS_ALL };

struct valgrind_settings {
    struct valgrind_policy policy;
    int verbosity; /* 0 is -q, 1 the default. */
    bool shows_vendor, shows_contents;
    unsigned shown_kinds;
    enum descriptor_listing descriptors;
    bool xml; /* Errors go there, and not to the log. */
    bool error_list, generate, demangle, below_main, first_error_only;
    bool expects_value_checks; /* A flag tuned the check of undefined values, which memloupe does not make. */
    bool checks_heap;
    const char *markers;    /* "BEGIN,END", or NULL. */
    struct words path_cuts; /* Of --fullpath-after. */
    const char *xml_comment;
};

struct valgrind_report {
    struct printer *printer;
    struct recording *recording;
    struct rules *rules;
    const struct valgrind_settings *settings;
    /* The bad calls that have been printed, by valgrind_context_of: 1 more than their numbers in XML. */
    struct map *printed;
};

/* Whether --exit-on-first-error applies. A loss record counts if it is both shown and an error. */
bool leak_stops_run(const struct valgrind_settings *settings, const struct leak *leak);
bool stops_at_first_error(const struct valgrind_settings *settings, const struct valgrind_verdict *verdict);

/* `with_parent` is for a log that is not on standard error. */
void log_preamble(const struct valgrind_report *report, const struct process_record *process,
                  bool with_parent);
/* Prints a bad call, unless its like has been printed. */
void log_call(const struct valgrind_report *report, const struct bad_call *call);
/* What the program has printed by a client request. `is_in_line` says whether the last one ended its line. */
void log_message(const struct valgrind_report *report, const char *text, uint32_t stack, int pid,
                 bool *is_in_line);
/* A check that the running program asked for. */
void log_check(const struct valgrind_report *report, const struct valgrind_verdict *verdict);
void log_ending(const struct valgrind_report *report, const struct valgrind_verdict *verdict);

/* What a document keeps between its parts. A zeroed one is new. */
struct xml_document {
    struct suppression_uses uses; /* Of the latest verdict. */
    uint64_t errors;
    VECTOR(uint64_t) counts; /* Of bad calls: pairs of an error's number and how often it happened. */
};

/* `tool` is memloupe's own command line, up to `tool_count` words. */
void xml_start(const struct valgrind_report *report, const struct process_record *process, char *const *tool,
               size_t tool_count);
/* As log_call. Returns the number of the error. */
uint64_t xml_call(const struct valgrind_report *report, struct xml_document *document,
                  const struct bad_call *call);
void xml_message(const struct valgrind_report *report, const char *text, uint32_t stack, uint32_t thread);
/* `last` marks the program as finished, between its bad calls and its leaks. */
void xml_errors(const struct valgrind_report *report, struct xml_document *document,
                const struct valgrind_verdict *verdict, bool last);
/* Also frees what the document holds. */
void xml_finish(const struct valgrind_report *report, struct xml_document *document);

/* "00:00:01:02.345". */
struct figure valgrind_time(uint64_t nanoseconds);
