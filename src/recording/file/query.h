/* A user's SQL on a recording that was opened from a file. It can only read. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct error;
struct query;
struct recording;

struct query_value {
    enum { QUERY_NULL, QUERY_INTEGER, QUERY_REAL, QUERY_TEXT, QUERY_BLOB } type;
    int64_t integer;
    double real;
    const char *bytes; /* Until the next row. */
    size_t size;
};

struct error *query_start(struct recording *recording, const char *sql, struct query **out);
size_t query_column_count(const struct query *query);
const char *query_column_name(const struct query *query, size_t column);
/* False after the last row, and after a failure, which sets `error`. */
bool query_next(struct query *query, struct error **error);
struct query_value query_value(const struct query *query, size_t column);
void drop_query(struct query **query);
