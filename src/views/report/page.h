/* The data of a page while it is gathered.
 *
 * The reader chooses a "scope": the whole run, or a "part" of it, which is one rank or one process. Each
 * scope is described by the same code, with the view's filter narrowed to it, so it has the figures that the
 * commands print for --rank or --process. Frames, stacks and source code are shared by all scopes. */
#pragma once

#include "analysis/profile/ranks.h"
#include "views/format/json.h"
#include "views/report/report.h"

struct holdings;

/* A JSON array in which each thing stands once. */
struct page_list {
    json_t *items;
    struct map numbers; /* From 1. */
};

/* Made by page_start(), and freed by page_finish(). */
struct page {
    struct view *view;
    const struct page_options *options;
    json_t *data;
    struct page_list texts, frames, calls, stacks;
    struct map line_numbers;
    VECTOR(const struct stack_frame *) quoted; /* The frames whose source is shown. */

    /* Of the scope that is being described. */
    json_t *scope;
    size_t thrift;            /* What its lists' usual lengths are divided by. */
    struct rank_values ranks; /* To compare; none in a part. */
};

/* page.c */
struct page page_start(struct view *view, const struct page_options *options);
/* Adds a member to the scope, and takes over the value. */
void page_set(struct page *page, const char *name, json_t *value);
/* How many rows of some list the scope has room for. */
size_t page_room(const struct page *page, size_t least, size_t most);
/* {rows, count}. It takes over the rows. */
json_t *page_listing(json_t *rows, size_t count);
json_t *page_metrics(const uint64_t *metrics);
/* Null for NULL. */
json_t *page_spread(const struct spread *spread);
json_t *page_process_label(struct page *page, uint32_t process);
/* Between these two, what the view prints is gathered as a list of lines. */
struct printer *page_start_lines(struct page *page);
json_t *page_take_lines(struct page *page, struct printer *usual);
/* A flag for each row: whether it is among the `most` largest by any metric. The caller frees them. */
bool *page_choose_rows(const void *rows, size_t count, size_t most,
                       uint64_t (*value_of)(const void *rows, size_t row, enum metric));
bool *page_choose_top_rows(const struct top_rows *rows, size_t most);
/* The HTML, which the caller frees. */
char *page_finish(struct page *page);

/* stacks.c. These give positions in the shared lists, or null for NULL and for stack 0. */
json_t *page_text(struct page *page, const char *text);
json_t *page_frame(struct page *page, struct own_code *code, const struct stack_frame *frame);
/* A frame of the page's own view whose source is to be shown. */
json_t *page_quoted_frame(struct page *page, const struct stack_frame *frame);
json_t *page_stack(struct page *page, uint32_t stack);
/* A number that all frames on one source line share, in every scope. */
json_t *page_line_number(struct page *page, const struct stack_frame *frame);

/* leaks.c. The lines that say what holds some blocks. `root` serves if there is no tree of owners. */
json_t *page_holdings(struct page *page, const struct holdings *holdings, const char *root, bool with_lost);
/* timelines.c. A listing of the phases, pauses and resets of a process. */
json_t *page_marks(struct page *page, uint32_t process);

/* Each of these describes one subject of the scope. */
void page_add_leaks(struct page *page, const struct overview *overview);
void page_add_errors(struct page *page);
void page_add_growth(struct page *page);
void page_add_owners(struct page *page);
void page_add_resident(struct page *page);
void page_add_tables(struct page *page, const struct comparison *alone);
void page_add_changes(struct page *page, const struct comparison *comparison);
void page_add_flames(struct page *page, const struct comparison *comparison);
void page_add_timelines(struct page *page, const struct overview *overview);
void page_add_gpu(struct page *page);
void page_add_heat(struct page *page);
void page_add_processes(struct page *page, const struct comparison *alone);
void page_add_ranks(struct page *page, const struct comparison *alone);

/* These two add to the page as a whole. `describe` fills a scope, and the whole run's is complete. */
void page_add_parts(struct page *page, void (*describe)(struct page *));
void page_add_sources(struct page *page);
