/* Turns what a ledger holds about GPU contexts and calls into records. */
#pragma once

#include "supervisor/image/image.h"

/* Of an enum ledger_function that has been checked. */
enum memory_space gpu_space_of(unsigned function);

bool gpu_read_context(struct process_image *image, const void *bytes, size_t size);
bool gpu_read_timing(struct process_image *image, const void *bytes, size_t size);
/* What the contexts count as never freed. It is quick, and agrees with the sum of the sites. */
uint64_t gpu_live_bytes(const struct process_image *image);
void gpu_write(struct process_image *image);
