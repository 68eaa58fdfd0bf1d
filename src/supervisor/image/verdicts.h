/* Turns what the runtime found, leaks and bad calls, into records. */
#pragma once

#include "supervisor/image/image.h"

/* Uses up the findings that came before the scan record. */
void verdicts_write_scan(struct process_image *image, const struct ledger_scan *scan);
void verdicts_write_bad_calls(struct process_image *image);
