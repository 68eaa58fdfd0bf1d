/* Names the frames that are in no module, if the program's runtime has written a map of them. */
#pragma once

#include "supervisor/image/image.h"
#include "symbols/perf_map.h"

/* NULL if there is none. */
struct perf_map *generated_code_map(const struct process_image *image);
void generated_code_name_frames(struct process_image *image);
