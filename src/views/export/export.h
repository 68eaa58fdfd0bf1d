/* A recording in the formats of other tools. Each writes to `file`, whose errors the caller checks. */
#pragma once

#include "views/view.h"

struct export_options {
    enum metric metric; /* The one that folded stacks carry, and that other readers show first. */
    bool with_contents;
    const struct words *source_map;
    bool with_hidden;
};

struct export_format {
    const char *name;
    bool is_binary;
    struct error *(*write)(struct view *view, const struct export_options *options, FILE *file);
};

/* Ends with one that has no name. */
extern const struct export_format export_formats[];

struct error *export_pprof(struct view *view, const struct export_options *options, FILE *file);
struct error *export_massif(struct view *view, const struct export_options *options, FILE *file);
struct error *export_callgrind(struct view *view, const struct export_options *options, FILE *file);
struct error *export_folded(struct view *view, const struct export_options *options, FILE *file);
struct error *export_perfetto(struct view *view, const struct export_options *options, FILE *file);
struct error *export_sarif(struct view *view, const struct export_options *options, FILE *file);

/* An error if the metric was not measured, since an empty profile would pass for a frugal program. */
struct error *export_require(struct view *view, enum metric metric);
/* For a format that has every metric, and no way to say "unknown". */
void export_note_zeros(struct view *view);
/* Adds printable text in which each of the `reserved` characters is \xNN too. NULL is "???". */
void export_add_name(struct text *line, const char *name, const char *reserved);
void export_write_name(FILE *file, const char *name, const char *reserved);
