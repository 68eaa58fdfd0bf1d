#include "recording/file/schema.h"

#include "base/memory.h"
#include "base/scoped.h"
#include "base/text.h"
#include "recording/file/database.h"
#include "recording/tables.h"

#include <string.h>

static const char own_tables[] = "CREATE TABLE raw_stacks(id INTEGER PRIMARY KEY, back, shared, tip);"
                                 "CREATE TABLE raw_tips(id INTEGER PRIMARY KEY, frames);"
                                 "CREATE TABLE raw_batches(kind, owner, idle, records, thread, stack);"
                                 "CREATE INDEX raw_batches_by_owner ON raw_batches(kind, owner);";

/* Spells the items of a series out as those of a list; see packing.h. */
static const char site_items[] =
    "(SELECT owner, CASE WHEN b.stack IS NULL THEN value"
    " WHEN type = 'array' THEN printf('[%d,%d,%s', b.thread, b.stack + key, substr(value, 2))"
    " ELSE json_array(b.thread, b.stack + key, 1, abs(value), 0, value < 0) END AS value"
    " FROM raw_batches b, json_each(records) WHERE b.kind = 'sites' AND value != '[]')";

static const struct {
    const char *name, *select;
} own_views[] = {
    /* The recursion is inside a column, so that asking for one stack does not expand them all.
     * Each step needs fewer frames than the last, so even a damaged file has no cycle. */
    { "stacks",
      "SELECT s.id AS id, (WITH RECURSIVE part(base, shared, frames, first) AS ("
      " SELECT s.id - s.back, s.shared, t.frames, 0 FROM raw_tips t WHERE t.id = s.tip UNION ALL"
      " SELECT b.id - b.back, b.shared, t.frames, json_array_length(t.frames) + b.shared - part.shared"
      " FROM part JOIN raw_stacks b ON b.id = part.base AND b.shared < part.shared"
      " JOIN raw_tips t ON t.id = b.tip)"
      " SELECT json_group_array(f.value) FROM part, json_each(part.frames) f WHERE f.key >= first"
      ") AS frames FROM raw_stacks s" },
    { "stack_frames",
      "SELECT s.id AS stack, e.key AS position, coalesce(l.depth, 0) AS depth, l.function,"
      " l.file, nullif(l.line, 0) AS line, coalesce(l.inlined, 0) AS inlined, l.symbol,"
      " m.path AS module, m.build_id, f.offset, f.is_allocator, f.id AS frame,"
      " CASE m.language WHEN 1 THEN 'python' END AS language"
      " FROM stacks s CROSS JOIN json_each(s.frames) e CROSS JOIN raw_frames f ON f.id = e.value"
      " LEFT JOIN raw_locations l ON l.frame = f.id"
      " LEFT JOIN raw_modules m ON m.id = f.module" },
    { "leaks",
      "SELECT p.id AS process, p.pid, b.kind, b.stack, sum(b.bytes) AS bytes, sum(b.blocks) AS blocks,"
      " b.type, b.space, b.is_vendors"
      " FROM processes p JOIN scan_blocks b ON b.scan = p.scan"
      " WHERE NOT b.repeated AND p.ending != 'exec' GROUP BY p.id, b.kind, b.stack, b.type UNION ALL"
      " SELECT p.id, p.pid, 'unscanned', s.stack, sum(s.live), sum(s.live_blocks), s.type, s.space,"
      " s.is_vendors"
      " FROM processes p JOIN sites s ON s.process = p.id"
      " WHERE p.scan IS NULL AND p.ending != 'exec' AND s.live_blocks GROUP BY p.id, s.stack, s.type" },
};

static void add_tables(struct text *sql)
{
    text_add(sql, own_tables);
    for (enum table_id id = 0; id < TABLE_COUNT; id++) {
        const struct table *table = tables[id];
        if (!table->key)
            continue;
        text_format(sql, "CREATE TABLE raw_%s(%s INTEGER", table->name, table->fields->name);
        for (const struct field *field = table->fields + 1; field->name; field++)
            text_format(sql, ", \"%s\"", field->name);
        text_format(sql, ", PRIMARY KEY(%s))%s;", table->key,
                    strchr(table->key, ',') ? " WITHOUT ROWID" : "");
    }
}

static char *stored_value(const struct table *table, const struct field *field)
{
    if (table->key)
        return xasprintf("\"%s\"", field->name);
    if (field == table->fields)
        return xstrdup("owner");
    return xasprintf(field->type == FIELD_TEXT ? "json_extract(value, '$[%td]')"
                                               : "coalesce(json_extract(value, '$[%td]'), 0)",
                     field - table->fields - 1);
}

static char *select_of(const struct table *table)
{
    struct text sql = { 0 };
    for (const struct field *field = table->fields; field->name; field++) {
        SCOPED(drop_memory) char *value = stored_value(table, field);
        text_add(&sql, field == table->fields ? "SELECT " : ", ");
        if (field->type == FIELD_CHOICE) {
            text_format(&sql, "CASE %s", value);
            for (int i = 0; field->choices[i]; i++)
                text_format(&sql, " WHEN %d THEN '%s'", i, field->choices[i]);
            text_add(&sql, " END");
        } else if (table == &sample_table && field->offset == offsetof(struct sample_record, highest)) {
            /* A sample from format 1 has none, which must not read as 0. */
            text_format(&sql, "CASE WHEN %s >= coalesce(json_extract(value, '$[1]'), 0) THEN %s END", value,
                        value);
        } else {
            /* The first column stays bare, so that its index is used. */
            text_format(&sql, field->type == FIELD_ID && field > table->fields ? "nullif(%s, 0)" : "%s",
                        value);
        }
        text_format(&sql, " AS \"%s\"", field->name);
    }
    if (table == &site_table)
        text_format(&sql, " FROM %s", site_items);
    else
        text_format(
            &sql, table->key ? " FROM raw_%s" : " FROM raw_batches b, json_each(records) WHERE b.kind = '%s'",
            table->name);
    return text_take(&sql);
}

char *schema_views_sql(void)
{
    struct text sql = { 0 };
    for (enum table_id id = 0; id < TABLE_COUNT; id++) {
        const struct table *table = tables[id];
        if (*table->name == '_')
            continue;
        SCOPED(drop_memory) char *select = select_of(table);
        text_format(&sql, "CREATE VIEW %s AS %s;", table->name, select);
    }
    for (size_t i = 0; i < COUNT_OF(own_views); i++)
        text_format(&sql, "CREATE VIEW %s AS %s;", own_views[i].name, own_views[i].select);
    return text_take(&sql);
}

char *schema_sql(void)
{
    struct text sql = { 0 };
    text_format(&sql, "PRAGMA application_id = %d; PRAGMA user_version = %d;", APPLICATION_ID,
                FORMAT_VERSION);
    add_tables(&sql);
    SCOPED(drop_memory) char *views = schema_views_sql();
    text_add(&sql, views);
    return text_take(&sql);
}
