/* memloupe's commands and options. The parser and the help both follow these two tables. */
#pragma once

#include "base/vector.h"
#include "cli/limits/options.h"
#include "cli/pagetable/options.h"
#include "cli/reports/options.h"
#include "supervisor/supervisor.h"
#include "views/gpu/gpu.h"
#include "views/heat/heat.h"

enum { EXIT_USAGE = 2, EXIT_OWN_FAILURE = 125, EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

enum command_id {
    COMMAND_RUN,
    COMMAND_ATTACH,
    COMMAND_SUMMARY,
    COMMAND_LEAKS,
    COMMAND_TOP,
    COMMAND_OWNERS,
    COMMAND_ANNOTATE,
    COMMAND_TYPE,
    COMMAND_MAPS,
    COMMAND_HEAT,
    COMMAND_PLACE,
    COMMAND_CFLAGS,
    COMMAND_GROWTH,
    COMMAND_GPU,
    COMMAND_REPORT,
    COMMAND_EXPORT,
    COMMAND_DIFF,
    COMMAND_CHECK,
    COMMAND_QUERY,
    COMMAND_CTL,
    COMMAND_WATCH,
    COMMAND_INSPECT,
    COMMAND_MERGE,
    COMMAND_SYMBOLIZE,
    COMMAND_PAGETABLE,
    COMMAND_HELP,
    COMMAND_COUNT,
};

/* The files that hide findings. */
struct rule_options {
    struct words suppressions;
    const char *baseline, *write_baseline;
    bool show_unused;
    struct vendor_options vendor;
    struct error_kinds errors;
};

struct options {
    bool help, quiet, json, csv, detail, contents, allows_partial, at_peak, checks_heap, all_frames;
    const char *output, *sysroot, *trace;
    uint64_t after, duration, sample_interval;
    int attached_pid;
    enum owners_choice owners;
    bool gpu_timing;
    enum python_view python;
    enum gpu_table gpu_table;
    bool heat;
    const char *cache, *plan, *fast_memory, *emit, *other_build;
    struct place_options place;
    struct filter_query filter;
    struct words wrappers, source_map, hooks;
    int error_exitcode;
    int limit, context; /* -1 if not given. */
    struct rule_options rules;
    struct leaks_options leaks;
    struct top_query top;
    struct limit_options enforced;
    struct pagetable_options pagetable;
    struct report_options report;
    struct words operands;
    char *const *program; /* With its arguments; only for run. */
};

struct command {
    const char *name;
    const char *operands;
    size_t least_operands, most_operands;
    const char *summary;
    const char *details;
    /* Returns the exit status. */
    int (*execute)(const struct options *options);
};

struct option_spec {
    const char *name;
    char letter;
    const char *value; /* Its name in the help; NULL for a switch. */
    unsigned commands; /* A bit for each enum command_id. */
    struct error *(*parse)(const char *text, void *field);
    size_t field; /* In struct options. */
    const char *help;
};

extern const struct command commands[COMMAND_COUNT];
/* What `ctl` can do. The first four are in the order of enum mark_action, and the list ends in NULL. */
extern const char *const ctl_actions[];
/* Ends with one that has no name. */
extern const struct option_spec option_specs[];

/* COMMAND_COUNT if there is none of that name. */
enum command_id command_find(const char *name);
/* Takes over an error about a word that is no command, and adds the command that it resembles, if any. */
struct error *command_suggest(const char *typed, struct error *error);
/* Finds the option in "--name", "--name=value" or "-xvalue"; or NULL. */
const struct option_spec *option_find(enum command_id command, const char *argument);
struct error *options_parse(enum command_id command, char *const *arguments, struct options *options);
void drop_options(struct options *options);

int command_run(const struct options *options);
int command_attach(const struct options *options);
int command_summary(const struct options *options);
int command_leaks(const struct options *options);
int command_top(const struct options *options);
int command_owners(const struct options *options);
int command_annotate(const struct options *options);
int command_maps(const struct options *options);
int command_type(const struct options *options);
int command_heat(const struct options *options);
int command_place(const struct options *options);
int command_cflags(const struct options *options);
int command_growth(const struct options *options);
int command_gpu(const struct options *options);
int command_report(const struct options *options);
int command_export(const struct options *options);
int command_diff(const struct options *options);
int command_check(const struct options *options);
int command_query(const struct options *options);
int command_ctl(const struct options *options);
int command_watch(const struct options *options);
int command_inspect(const struct options *options);
int command_merge(const struct options *options);
int command_symbolize(const struct options *options);
int command_pagetable(const struct options *options);
int command_help(const struct options *options);
/* What `leaks` and `ctl PID leaks` print. */
struct error *show_leaks(struct view *view, const struct options *options);
/* What `owners` and `ctl PID owners` print. */
struct error *show_owners(struct view *view, const struct options *options);
/* Of one command, or of them all for COMMAND_COUNT. */
void print_help(struct printer *printer, enum command_id command);
/* Ends a line of help that names an option. */
void print_description(struct printer *printer, const char *description);
