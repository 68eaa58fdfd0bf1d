/* The wording of leaks that the summary and the list of leaks share. */
#pragma once

#include "analysis/leaks/bad_calls.h"
#include "analysis/profile/overview.h"
#include "views/view.h"

extern const char *const leak_kind_phrases[];

enum style leak_kind_style(enum leak_kind kind);
/* "was still running". */
const char *why_unscanned(const struct process_record *process);
/* A line on what was lost, which claims no more than was checked; nothing, if nothing was. */
void print_leak_verdict(struct printer *printer, struct recording *recording, const struct leak_list *leaks,
                        const struct overview *overview);
/* A line on the possibly lost blocks that are no leaks, if there are any. `advice` ends it. */
void print_doubtful_total(struct printer *printer, const struct leak_list *leaks, const char *advice);
/* What was not checked, and what is hidden. */
void print_leak_caveats(struct printer *printer, struct recording *recording, const struct leak_list *leaks,
                        const struct overview *overview);
