/* How each type of record is stored. The schema, the SQL views, the writer and the reader all follow these
 * descriptions, so a new member is one more line in tables/, and perhaps a step in file/migrations.c. */
#pragma once

#include "recording/reader.h"

enum field_type {
    FIELD_ID, /* 32 bits; the views show 0 as NULL. */
    FIELD_NUMBER,
    FIELD_SIGNED,
    FIELD_WIDE, /* 64 bits, stored as signed. */
    FIELD_FLAG,
    FIELD_CHOICE, /* An enum; the views show its name. */
    FIELD_TEXT,
    FIELD_ARGUMENTS, /* A pointer and a size. Stored as a blob. */
    FIELD_COMMAND,   /* The same two members as one line of text, for SQL. Never read back. */
};

struct field {
    const char *name;
    size_t offset;
    enum field_type type;
    const char *const *choices;
};

struct table {
    const char *name; /* Of its view. One that starts with "_" has none, and is not part of the schema. */
    /* The primary key of its own SQL table, raw_NAME. Without one its records are packed into raw_batches,
     * which is many times quicker than a row each. */
    const char *key;
    size_t record_size;
    const struct field *fields; /* The first is the owner, an id. The last has no name. */
    size_t field_count;         /* Without that one. */
};

#define TABLE_DECLARATION(id, name) extern const struct table name##_table;
EACH_TABLE(TABLE_DECLARATION)

extern const struct table *const tables[TABLE_COUNT];

/* For the descriptions, each of which first defines RECORD as its struct. */
/* clang-format off */
#define FIELD(member, type) { #member, offsetof(RECORD, member), FIELD_##type, NULL }
#define CHOICE(member, names) { #member, offsetof(RECORD, member), FIELD_CHOICE, names }
#define INNER(part, member, type, names) { #member, offsetof(RECORD, part.member), FIELD_##type, names }
#define TABLE(name, key, ...) { name, key, sizeof(RECORD), (const struct field[]){ __VA_ARGS__, { 0 } }, \
                                sizeof((const struct field[]){ __VA_ARGS__ }) / sizeof(struct field) }
/* clang-format on */

struct field_bytes {
    const char *bytes;
    size_t size;
};

/* A member of a record, as the type that its field names. */
#define FIELD_IN(record, field, type) (*(type *)((char *)(record) + (field)->offset))

static inline int64_t field_get_number(const struct field *field, const void *record)
{
    switch (field->type) {
    case FIELD_WIDE:
        return FIELD_IN(record, field, const int64_t);
    case FIELD_SIGNED:
        return FIELD_IN(record, field, const int);
    case FIELD_FLAG:
        return FIELD_IN(record, field, const bool);
    default:
        return FIELD_IN(record, field, const uint32_t);
    }
}

/* False if the value is out of range. */
bool field_set_number(const struct field *field, void *record, int64_t value);
