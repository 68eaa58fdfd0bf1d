/* The SQL tables, and the documented views of them. docs/recording.md describes both. */
#pragma once

#include <stdint.h>

struct database;

/* The statements that turn an empty database into a recording. The caller frees them. */
char *schema_sql(void);
/* Those that make the views alone. */
char *schema_views_sql(void);
/* Brings a database of an older format up to date. */
void schema_migrate(struct database *database, uint32_t version);
