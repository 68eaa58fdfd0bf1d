/* Explains the process's resident memory, during a scan. The kernel's figure for each mapping is divided
 * among those who have a claim on its pages. */
#pragma once

/* Call before the marking, which touches pages. */
void census_log(void);
