/* How the records of usage_records.h are stored. */
#include "recording/tables.h"

static const char *const hits[] = { "none", "cpu", "wall", "memory", NULL };

/* clang-format off */
#define RECORD struct usage_record
const struct table usage_table = TABLE("usage", NULL,
    FIELD(run, ID), CHOICE(hit, hits), FIELD(was_stopped, FLAG), FIELD(cpu_limit, WIDE),
    FIELD(wall_limit, WIDE), FIELD(memory_limit, WIDE), FIELD(heap_limit, WIDE), FIELD(cpu, WIDE),
    FIELD(tick_cpu, WIDE), FIELD(wall, WIDE), FIELD(peak_memory, WIDE), FIELD(own_cpu, WIDE),
    FIELD(own_memory, WIDE), FIELD(stolen, WIDE), FIELD(discarded_cpu, WIDE), FIELD(processes, NUMBER),
    FIELD(survivors, NUMBER), FIELD(process, ID));
#undef RECORD
/* clang-format on */
