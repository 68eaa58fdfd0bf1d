/* Takes traced events out of a ledger's rings, and passes them on in order of time. */
#pragma once

#include "supervisor/image/image.h"

bool events_read_ring(struct process_image *image, const void *bytes, size_t size);
/* Also reads the log. Returns whether there were any. */
bool events_deliver(struct process_image *image, bool stopped);
