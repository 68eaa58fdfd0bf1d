/* Saves pages and exports. They never replace a recording or a program, and the path "-" is standard output.
 */
#pragma once

#include "cli/options.h"

/* Says early whether the file could be written. */
struct error *output_check(const char *path);
struct error *output_save(const char *path, struct error *(*write_contents)(void *context, FILE *file),
                          void *context);

/* For `run --html`, before the program starts. Both do nothing without that option. */
struct error *run_page_check(const struct options *options);
/* Afterwards, with a view that has the run's rules. */
struct error *run_page_save(struct view *view, const struct options *options);

/* The page of one view, or of its differences from `old` if that is not NULL. */
struct error *page_save(const char *path, struct view *old, struct view *view, const struct options *options);
