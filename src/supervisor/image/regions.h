/* Writes a scan's account of resident memory to the recording. */
#pragma once

#include "supervisor/image/image.h"

bool regions_read(struct process_image *image, const void *bytes, size_t size);
/* Those read since the last scan. Returns the kernel's figure, or 0 if there are none. */
uint64_t regions_write(struct process_image *image, uint32_t scan);
void regions_forget(struct process_image *image);
