/* Builds a recording in memory, where it can be read at any time, and saves it in one step.
 * The first failure sticks: later additions do nothing, and recording_error() reports it. */
#pragma once

#include "recording/table_list.h"

struct error;
struct recording;

struct error *recording_create(char *const *command, struct recording **out);
void recording_close(struct recording *recording);
/* For SCOPED. */
void drop_recording(struct recording **recording);
/* NULL, or a new error that describes the first failure. */
struct error *recording_error(struct recording *recording);
bool recording_failed(const struct recording *recording);

/* Takes a pointer to any record but a stack. One that has an id replaces an earlier one with the same id. */
#define RECORDING_ADD(recording, ...) recording_add(recording, TABLE_OF(__VA_ARGS__), __VA_ARGS__)

void recording_add(struct recording *recording, enum table_id table, const void *record);
void recording_add_stack(struct recording *recording, const struct stack_record *stack);

/* Removes a frame's locations, so that better ones can be added. */
void recording_forget_locations(struct recording *recording, uint32_t frame);
/* Removes a running process's sites, samples, bad calls and notices, so that newer ones can be added. */
void recording_forget_figures(struct recording *recording, uint32_t process);

/* Writes the recording as it stands, as a complete file. Additions may follow. */
struct error *recording_write(struct recording *recording, int descriptor);
