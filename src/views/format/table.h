/* One table as aligned text, CSV or JSON. Declare the columns, then give the cells, row after row. */
#pragma once

#include "analysis/profile/top.h"
#include "views/format/json.h"
#include "views/format/printer.h"

enum format { FORMAT_TEXT, FORMAT_CSV, FORMAT_JSON };

struct table_view;

/* `code` is needed only for stacks. */
struct table_view *table_start(struct printer *printer, enum format format, struct own_code *code);
void table_column(struct table_view *table, const char *name);

/* NULL is unknown. */
void table_text(struct table_view *table, const char *text);
void table_integer(struct table_view *table, int64_t number);
void table_real(struct table_view *table, double number);
/* As text, these two get separators and units. */
void table_count(struct table_view *table, uint64_t count);
void table_size(struct table_view *table, uint64_t bytes);
/* A count or a size, as the metric is. NULL is unknown. */
void table_metric(struct table_view *table, enum metric metric, const uint64_t *value);
/* Text that is aligned like a number. */
void table_figure(struct table_view *table, const char *text);
/* In nanoseconds. */
void table_interval(struct table_view *table, uint64_t nanoseconds);
/* Takes over a JSON array, or null. CSV has its text. */
void table_list(struct table_view *table, json_t *list);
/* As text, the frames come under the row. */
void table_stack(struct table_view *table, uint32_t stack);
/* A list of stacks, which only JSON shows in full. */
void table_stacks(struct table_view *table, const uint32_t *stacks, size_t count);

/* Prints what is left, and frees the table. */
void table_finish(struct table_view *table);
