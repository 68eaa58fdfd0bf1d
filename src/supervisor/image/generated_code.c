#include "supervisor/image/generated_code.h"

#include "base/scoped.h"
#include "freestanding/time_units.h"
#include "ledger/message.h"
#include "recording/writer.h"

#include <time.h>

struct perf_map *generated_code_map(const struct process_image *image)
{
    uint64_t age = (run_time(image->run, ledger_now()) - image->record.started) / SECOND;
    return perf_map_open(image->own_pid, (uint64_t)time(NULL) - age - 1);
}

void generated_code_name_frames(struct process_image *image)
{
    SCOPED(drop_perf_map) struct perf_map *map = NULL;
    VECTOR_EACH (frame, &image->frames) {
        if (frame->module || !frame->id)
            continue;
        if (!map && !(map = generated_code_map(image)))
            return;
        const char *name = perf_map_name(map, frame->address - 1);
        if (name)
            RECORDING_ADD(image->run->recording,
                          &(struct location_record){ .frame = frame->id, .function = name });
    }
}
