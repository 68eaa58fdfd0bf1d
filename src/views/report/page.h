/* The data of a page while it is gathered, and the parts that it is made of. */
#pragma once

#include "analysis/profile/flame.h"
#include "analysis/profile/ranks.h"
#include "views/format/json.h"
#include "views/report/report.h"

/* Made by page_start(), and freed by page_finish(). */
struct page {
    struct view *view;
    const struct page_options *options;
    json_t *data, *frames;
    struct map frame_numbers;
    VECTOR(const struct stack_frame *) quoted; /* The frames whose source is shown. */
};

struct page page_start(struct view *view, const struct page_options *options);
/* Takes over the value. */
void page_set(struct page *page, const char *name, json_t *value);
/* A frame's position among the page's frames. */
json_t *page_frame(struct page *page, struct own_code *code, const struct stack_frame *frame);
/* The same, for a frame of the page's own view whose source is to be shown. */
json_t *page_quoted_frame(struct page *page, const struct stack_frame *frame);
/* {place, frames, depth}, or null for stack 0. */
json_t *page_stack(struct page *page, uint32_t stack);
json_t *page_metrics(const uint64_t *metrics);
/* Null for NULL. */
json_t *page_spread(const struct spread *spread);
/* A printer that gathers lines, and those lines, which it then forgets. */
struct printer page_printer(void);
json_t *page_lines(struct printer *printer);
/* The HTML, which the caller frees. */
char *page_finish(struct page *page);

void page_add_sources(struct page *page);
void page_add_leaks(struct page *page);
void page_add_owners(struct page *page);
void page_add_tables(struct page *page, const struct leak_list *lost);
void page_add_changes(struct page *page, const struct comparison *comparison);
void page_add_flames(struct page *page, const struct comparison *comparison);
void page_add_ranks(struct page *page, const struct leak_list *lost);
void page_add_timelines(struct page *page);
void page_add_gpu(struct page *page);
void page_add_heat(struct page *page);
