/* Turns what a scan found into records. */
#pragma once

#include "supervisor/image/image.h"

/* Uses up the findings that came before the scan record. */
void verdicts_write_scan(struct process_image *image, const struct ledger_scan *scan);

/* The caller frees the text, which may be NULL. */
char *verdicts_describe_place(const struct process_image *image, struct ledger_place place);
