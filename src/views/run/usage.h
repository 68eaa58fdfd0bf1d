/* What a run under limits used: its lines in the summary, and the JSON of --result. */
#pragma once

#include "views/view.h"

/* Its `run` is 0 if the run was not measured. Of several ranks, the first that hit a limit, if one did. */
struct usage_record usage_find(struct recording *recording);

/* "was stopped at the CPU limit", or NULL. */
const char *usage_phrase(const struct usage_record *usage);
const char *usage_hit_phrase(struct recording *recording);
void print_usage(struct view *view);
void print_refusals(struct view *view);
void print_usage_warnings(struct view *view);

/* The caller frees it. */
char *usage_json(struct recording *recording, int wait_status);
