/* Turns a ledger's rows into the figures of sites and of the process. */
#pragma once

#include "supervisor/image/image.h"

/* Adds the site and timeline records, and fills in the totals of the image's process record. */
void figures_write(struct process_image *image);
