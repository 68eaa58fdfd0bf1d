/* Writes the accounts of resident memory to the recording. */
#pragma once

#include "supervisor/image/image.h"

bool regions_read(struct process_image *image, const void *bytes, size_t size);
/* Those read since the last scan. Returns the kernel's figure, or 0 if there are none. */
uint64_t regions_write(struct process_image *image, uint32_t scan);
/* Those read since the last scan replace the ones of an earlier high of resident memory. */
void regions_keep_as_peak(struct process_image *image, uint64_t moment);
void regions_write_peak(struct process_image *image);
void regions_release(struct process_image *image);
