/* One HTML page that needs no other file. Its script and styles are in web/; web/data.js describes its data.
 */
#pragma once

#include "views/compare/comparing.h"

struct page_options {
    bool without_source, with_contents;
    const struct words *source_map;
};

/* The caller frees the results. */
char *report_page(struct view *view, const struct page_options *options);
char *report_comparison_page(const struct comparison *comparison, const struct page_options *options);
