/* memloupe query. */
#include "recording/file/query.h"

#include "base/scoped.h"
#include "views/view.h"

static void add_value(struct table_view *table, struct query_value value)
{
    SCOPED(drop_text) struct text digits = { 0 };
    switch (value.type) {
    case QUERY_INTEGER:
        table_integer(table, value.integer);
        break;
    case QUERY_REAL:
        table_real(table, value.real);
        break;
    case QUERY_BLOB:
        for (size_t i = 0; i < value.size; i++)
            text_format(&digits, "%02x", (unsigned char)value.bytes[i]);
        table_text(table, text_string(&digits));
        break;
    default:
        table_text(table, value.bytes);
    }
}

struct error *view_query(struct view *view, const char *sql)
{
    SCOPED(drop_query) struct query *query = NULL;
    struct error *error = query_start(view->code.recording, sql, &query);
    if (error)
        return error;
    struct table_view *table = table_start(view->printer, view->format, NULL);
    for (size_t i = 0; i < query_column_count(query); i++)
        table_column(table, query_column_name(query, i));
    for (size_t row = 1; view_shown(view, row) == row && query_next(query, &error); row++)
        for (size_t i = 0; i < query_column_count(query); i++)
            add_value(table, query_value(query, i));
    table_finish(table);
    return error;
}
