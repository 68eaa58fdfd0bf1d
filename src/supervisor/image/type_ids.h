/* Gives each type one id, and writes it to the recording with its layout when it is first used. */
#pragma once

#include "recording/type_records.h"
#include "symbols/types/shape.h"

struct recording;
struct symbol_file;

/* Zeroed but for the recording, it is empty. */
struct type_ids {
    struct recording *recording;
    struct map by_shape, by_name;
    struct map files;                   /* By id, the symbol_file that has its layout. */
    VECTOR(struct type_record) records; /* Without their names. */
};

/* Of a shape from `file`, or of an array of them. */
uint32_t type_ids_get(struct type_ids *ids, struct symbol_file *file, const struct shape *shape,
                      bool is_array);
void type_ids_clear(struct type_ids *ids);
