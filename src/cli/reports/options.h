/* The options of report, export, diff and check. */
#pragma once

#include "analysis/compare/budget.h"
#include "views/export/export.h"

struct report_options {
    bool by_owner;
    const char *page;
    bool without_source;
    const struct export_format *format;
    struct budget budget;
    const char *baseline;
};

/* const struct export_format *. */
struct error *parse_export_format(const char *text, void *field);
/* The whole struct options: either its query gets one key, or it is `by_owner`. */
struct error *parse_diff_key(const char *text, void *field);
/* struct limit. */
struct error *parse_most_bytes(const char *text, void *field);
struct error *parse_most_calls(const char *text, void *field);
/* struct budget. */
struct error *parse_growth(const char *text, void *field);
