#include "recording/store.h"

/* The SQL that turns the format before into each format, views included. Format 1 is the first.
 * A field added at the end of a packed record needs only its view changed: older records read as 0. */
static const char *const steps[FORMAT_VERSION + 1] = {
    [1] = "",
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
