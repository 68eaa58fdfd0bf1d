/* Says which blocks a view's figures leave out, by the user's own choice. */
#pragma once

#include "views/view.h"

void print_note(struct printer *printer, const char *text);

/* The caller frees these. They are NULL if nothing is left out. */
char *window_note(struct recording *recording, uint32_t process);
char *other_processes_note(struct recording *recording, uint32_t checked);
char *sampling_note(struct recording *recording);
char *filter_note(struct filter *filter);
/* What the heap over time has, though the other figures leave it out. */
char *timeline_note(const struct view *view);
void print_timeline_note(const struct view *view);
