/* Loads records and stacks from a recording's database. What is damaged there fails the recording. */
#pragma once

#include "recording/file/database.h"
#include "recording/model.h"

/* Goes through saved records in order of owner. A zeroed one has none. Works with SCOPED(drop_loader). */
struct loader {
    struct recording *recording;
    const struct table *table;
    sqlite3_stmt *select; /* NULL after the last row. */
    bool has_row;
    uint32_t owner;         /* Of the next record, once loader_has_next() has found one. */
    struct text packed;     /* A copy of the row's records, since unpacking writes to them. */
    char *next;             /* There, the bracket or comma before the next record. */
    uint32_t thread, stack; /* Of the next site in a series; see packing.h. */
};

struct loader loader_start(struct recording *recording, enum table_id table, uint32_t owner, bool skips_idle);
bool loader_has_next(struct loader *loader);
/* The record's texts last until the next call. */
bool loader_next(struct loader *loader, void *record);
/* Passes over the next record, and perhaps more of the same owner. */
void loader_skip_row(struct loader *loader);
void drop_loader(struct loader *loader);

/* Puts this stack into the tree, if the file has it, and its neighbours with it. */
void load_stack_nodes(struct recording *recording, uint32_t id);
void load_stack_tip(struct recording *recording, uint32_t id);

/* Fails the recording if its database has failed. */
void load_check(struct recording *recording);
