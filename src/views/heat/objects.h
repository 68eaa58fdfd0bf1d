/* What `heat` and `place` both say about a measurement and its objects. */
#pragma once

#include "analysis/heat/heat.h"
#include "views/format/units.h"
#include "views/view.h"

/* An error if the recording has no heat. */
struct error *heat_check(const struct view *view, const struct heat *heat);
/* The process, the source of the figures, and how far they can be trusted. */
void print_heat_source(struct view *view, const struct heat *heat);

/* "crc_table (crc.c:12)" or "order[] from load (book.c:40)". The caller frees it. */
char *hot_object_label(struct view *view, const struct hot_object *object);
/* "12.5%". */
struct figure format_percent(double share);

/* The columns from `object` to `share`, and a row's cells for them. */
void declare_object_columns(struct table_view *table);
void add_object_cells(struct view *view, struct table_view *table, const struct hot_object *object,
                      uint64_t bytes, double share);
