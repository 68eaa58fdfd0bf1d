/* How the records of gpu_records.h are stored. */
#include "recording/tables.h"

const char *const purpose_names[] = { "allocate", "free", "transfer", "kernel", "wait", "other", NULL };

static const char *const measures[] = { "host",        "queue",        "device",        "reallocations",
                                        "single_host", "single_queue", "single_device", NULL };

/* clang-format off */
#define RECORD struct gpu_context_record
const struct table gpu_context_table = TABLE("gpu_contexts", NULL,
    FIELD(process, ID), FIELD(api, TEXT), FIELD(device, SIGNED), FIELD(name, TEXT), FIELD(handle, WIDE),
    CHOICE(space, space_names), FIELD(allocations, WIDE), FIELD(allocated, WIDE), FIELD(peak, WIDE),
    FIELD(live, WIDE), FIELD(taken, WIDE));
#undef RECORD

#define RECORD struct gpu_call_record
const struct table gpu_call_table = TABLE("gpu_calls", NULL,
    FIELD(process, ID), FIELD(thread, ID), FIELD(stack, ID), FIELD(phase, ID), CHOICE(purpose, purpose_names),
    CHOICE(measure, measures), FIELD(calls, WIDE), FIELD(bytes, WIDE), FIELD(pageable, WIDE),
    FIELD(first_at, WIDE), FIELD(first, WIDE), FIELD(total, WIDE));
#undef RECORD

#define RECORD struct gpu_duration_record
const struct table gpu_duration_table = TABLE("gpu_durations", NULL,
    FIELD(process, ID), FIELD(thread, ID), FIELD(stack, ID), FIELD(phase, ID), CHOICE(measure, measures),
    FIELD(nanoseconds, WIDE), FIELD(calls, WIDE));
#undef RECORD
/* clang-format on */
