/* Turns a ledger's periods into the recording's phases, and gives a running process orders. */
#pragma once

#include "supervisor/image/image.h"

/* Readers of the ledger's records. */
bool periods_read_period(struct process_image *image, const void *bytes, size_t size);
bool periods_read_mark(struct process_image *image, const void *bytes, size_t size);

/* As things stand: a later reset changes both. */
enum phase_state periods_state(const struct process_image *image, uint32_t period);
uint32_t periods_phase(const struct process_image *image, uint32_t period);

void periods_give_order(struct process_image *image, enum ledger_action action, const char *phase);
/* Tells a process that is waiting for the time of --after to look at the clock. */
void periods_open_if_due(struct process_image *image, uint64_t now);
