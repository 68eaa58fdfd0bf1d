/* Has the owners worked out for the graphs that an image has sent. */
#pragma once

#include "supervisor/image/image.h"

/* For the scan whose record has just been read. */
void graphs_write(struct process_image *image, uint32_t scan);
/* The same for a scan near the peak. Only the last counts, so it waits for graphs_write_peak. */
void graphs_keep_as_peak(struct process_image *image, uint64_t time);
void graphs_write_peak(struct process_image *image);
