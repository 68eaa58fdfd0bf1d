/* Explains the process's resident memory. The kernel's figure for each mapping is divided
 * among those who have a claim on its pages. */
#pragma once

#include <stdbool.h>

/* Call before the marking, which touches pages. */
void census_log(void);
/* The same outside a scan, while other threads go on. Hold the tables' lock. False if it logged nothing. */
bool census_log_unparked(void);
