/* Turns a ledger's ticks and touches into the recording's samples. */
#pragma once

#include "supervisor/image/image.h"

/* Readers of the ledger's records. */
bool heat_read_tick(struct process_image *image, const void *bytes, size_t size);
bool heat_read_touch(struct process_image *image, const void *bytes, size_t size);
bool heat_read_exact(struct process_image *image, const void *bytes, size_t size);
void heat_end_batch(struct process_image *image);

void heat_write(struct process_image *image);
void heat_free(struct image_heat *heat);
