#include "recording/store.h"

/* The SQL that turns the format before into each format, views included. Format 1 is the first.
 * A field added at the end of a packed record needs only its view changed: older records read as 0. */
static const char *const steps[FORMAT_VERSION + 1] = {
    [1] = "",
    /* Samples gain `highest`. The other additions are kinds of record that an older file simply lacks. */
    [2] =
        "DROP VIEW timeline; CREATE VIEW timeline AS SELECT owner AS process,"
        " coalesce(json_extract(value, '$[0]'), 0) AS time, coalesce(json_extract(value, '$[1]'), 0) AS heap,"
        " coalesce(json_extract(value, '$[2]'), 0) AS resident, coalesce(json_extract(value, '$[3]'), 0) AS "
        "device,"
        " json_extract(value, '$[4]') AS highest FROM raw_batches b, json_each(records) WHERE b.kind = "
        "'timeline'",
};

void schema_migrate(struct recording *recording, uint32_t version)
{
    while (version < FORMAT_VERSION) {
        struct text sql = { 0 };
        version++;
        text_format(&sql, "%s; PRAGMA user_version = %u", steps[version], version);
        store_execute(recording, sql.bytes);
        drop_text(&sql);
    }
}
