/* memloupe owners, and the wording of holders and lost cycles that other views share. */
#pragma once

#include "analysis/owners/holders.h"
#include "views/view.h"

struct owner_query view_owner_query(struct view *view, uint32_t scan, bool at_peak);
/* Of one scan, or with 0 of each process's last. A limit of SIZE_MAX leaves the length to the view. */
struct error *view_owners(struct view *view, uint32_t scan, bool at_peak);
/* Why a recording has no tree, as a sentence that says what to do. The caller frees it. */
char *owners_absence(struct recording *recording, const struct owner_lists *all);
/* What follows a row's name: its type, its scope and its holders. The caller frees it. */
char *owner_remark(const struct owner *row);

/* "Held by", and a line for each of the largest with its share. Lost bytes count only `with_lost`. */
void print_holdings(struct printer *printer, const struct holdings *holdings, bool with_lost);
/* The same as a list of {path, bytes}. */
json_t *holdings_json(const struct holdings *holdings);
/* The texts on the lines of one, as a list; null for NULL. */
json_t *lines_json(const char *lines);
/* "Folder.files -> File.folder -> Folder; one of them should be a weak_ptr". The caller frees it. */
char *ring_label(const struct leak *leak);
