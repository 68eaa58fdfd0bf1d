/* What every view of a recording is given, and the views that are tables or lists.
 *
 * An analysis works out figures and prints nothing. A view calls analyses, and words or formats their
 * results. While it prints, it notes the modules that it had to show without source lines, so that its
 * closing notices name only those that the reader has seen. */
#pragma once

#include "analysis/leaks/leaks.h"
#include "analysis/profile/filter.h"
#include "analysis/profile/top.h"
#include "views/format/table.h"

/* It decides the advice on how to get source lines. */
enum builder { BUILT_BY_ANY = 1 << 0, BUILT_BY_RUSTC = 1 << 1 };

struct view {
    struct printer *printer;
    struct own_code code; /* It has the recording. */
    struct rules *rules;
    struct filter *filter; /* NULL if the user gave none. */
    enum format format;
    size_t limit;        /* The most rows to show; 0 for all. */
    bool shows_contents; /* The first bytes of lost blocks, which may be secrets. */
    size_t errors;       /* Found by view_leaks or view_summary: the leaks that are errors, and bad calls. */
    struct map poor_names;    /* To builders, the modules whose frames were shown without a source line. */
    struct map shown_modules; /* Those of the places that were shown. */
};

/* Works with SCOPED. */
void drop_view(struct view *view);
/* The place of an allocation in the program's own code. Notes its module if that has no source lines. */
const struct stack_frame *view_place(struct view *view, uint32_t stack);
/* What top_find needs for the metric "leaked". */
struct leak_list view_lost_blocks(struct view *view);
/* How many of `count` rows the limit lets through. */
size_t view_shown(const struct view *view, size_t count);

struct leaks_options {
    uint32_t scan;  /* 0 for each process's last state. */
    unsigned kinds; /* 0 for the format's default. */
    bool show_hidden;
    bool all_stacks; /* Of each line, and not only its largest. */
    bool as_suppressions;
};

void view_leaks(struct view *view, const struct leaks_options *options);
struct error *view_top(struct view *view, const struct top_query *query);
/* Of each process's end, or of the highest resident memory that has an account. */
struct error *view_maps(struct view *view, bool at_peak);
/* Of one process and one of its scans, or of EVERY_OWNER and 0. */
void view_growth(struct view *view, uint32_t process, uint32_t scan);
struct error *view_query(struct view *view, const char *sql);
/* Lists the entries of the user's suppression files that hid nothing. */
void view_unused_suppressions(struct printer *printer, const struct rules *rules);
/* `path` is the recording's file, or NULL if there is none. */
void view_summary(struct view *view, const char *path);
