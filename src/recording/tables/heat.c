/* How the records of heat_records.h are stored. */
#include "recording/tables.h"

const char *const heat_source_names[] = { "clock", "timer", "hardware", "model", NULL };
const char *const heat_kind_names[] = { "heap", "global", "code", "stack", NULL };

/* clang-format off */
#define RECORD struct heat_record
const struct table heat_table = TABLE("heat", NULL,
    FIELD(process, ID), CHOICE(source, heat_source_names), FIELD(cache, TEXT), FIELD(cache_size, WIDE),
    FIELD(line, WIDE), FIELD(total, WIDE), FIELD(samples, WIDE), FIELD(unplaced, WIDE), FIELD(accesses, WIDE),
    FIELD(first_misses, WIDE), FIELD(misses, WIDE), FIELD(stalls, WIDE), FIELD(code_stalls, WIDE),
    FIELD(latency, WIDE));
#undef RECORD

#define RECORD struct heat_object_record
const struct table heat_object_table = TABLE("heat_objects", NULL,
    FIELD(process, ID), FIELD(number, ID), CHOICE(kind, heat_kind_names), FIELD(bytes, WIDE),
    FIELD(block_size, WIDE), FIELD(accesses, WIDE), FIELD(misses, WIDE), FIELD(stack, ID), FIELD(type, ID),
    FIELD(module, ID), FIELD(offset, WIDE), FIELD(name, TEXT), FIELD(symbol, TEXT), FIELD(file, TEXT),
    FIELD(line, ID));
#undef RECORD

#define RECORD struct heat_sample_record
const struct table heat_sample_table = TABLE("heat_samples", NULL,
    FIELD(process, ID), FIELD(object, ID), FIELD(time, WIDE), FIELD(weight, WIDE), FIELD(offset, WIDE),
    FIELD(address, WIDE), FIELD(is_stream, FLAG), FIELD(is_inferred, FLAG));
#undef RECORD
/* clang-format on */
